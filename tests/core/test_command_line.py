import io
import subprocess
import sys

from rich.console import Console

from pitviper import __version__
from pitviper.cli import output

HEAVY = {"av", "bpy", "diffusers", "matplotlib", "onnxruntime", "scipy", "sklearn", "torch", "transformers"}


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, pitviper.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "pitviper.cli.run" in loaded
    assert loaded & HEAVY == set()
    assert not [name for name in loaded if name.startswith("pitviper_")]


def test_version(cli):
    assert cli("--version").stdout == f"pitviper {__version__}\n"


def test_names_stay_text_on_the_terminal(capsys):
    name = "[red]:smile:\x1b[2J"
    output.show(None, False, name, output.table(["name"], [[name]]))
    assert capsys.readouterr().out.count(r"[red]:smile:\x1b[2J") == 2


def test_bars_may_overlap_and_end_in_any_order(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(output, "stderr", Console(file=screen, force_terminal=True, highlight=False))
    progress = output.TerminalProgress()
    first, second = progress.bar("first", 2), progress.bar("second", 2)
    first.__enter__()
    advance = second.__enter__()
    first.__exit__(None, None, None)
    advance(1)
    second.__exit__(None, None, None)
    text = screen.getvalue()
    assert text.index("first: done") < text.index("second: done")
    hide_cursor, show_cursor = "\x1b[?25l", "\x1b[?25h"
    assert text.rindex(hide_cursor) < text.rindex(show_cursor)
