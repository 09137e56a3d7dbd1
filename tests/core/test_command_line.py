import io
import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import cv2
import numpy as np
from rich.console import Console

from pitviper import __version__
from pitviper import cli as package
from pitviper.cli import output
from pitviper.cli.commands import COMMANDS, commands_of

HEAVY = {"av", "bpy", "diffusers", "matplotlib", "onnxruntime", "scipy", "sklearn", "torch", "transformers"}


def loaded_by(code):
    return set(
        subprocess.check_output([sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"], text=True).split()
    )


def test_the_list_of_commands_needs_none_of_them():
    loaded = loaded_by("from pitviper.cli import app; app(['--help'], standalone_mode=False)")
    assert {"train-classifier", "pitviper.cli"} <= loaded
    assert loaded & {"numpy", "pydantic", "pitviper.cli.run"} == set()


def test_every_command_starts_without_heavy_libraries():
    loaded = loaded_by("from pitviper.cli.commands import *; [commands_of(name) for name, _ in COMMANDS.values()]")
    assert "pitviper.cli.run" in loaded
    assert loaded & HEAVY == set()
    assert not [name for name in loaded if name.startswith("pitviper_")]


def test_one_image_is_searched_without_what_only_other_work_needs(tmp_path):
    cv2.imwrite(str(tmp_path / "sky.png"), np.full((64, 64), 40, np.uint8))
    loaded = loaded_by(f"from pitviper.cli import app; app(['detect', '{tmp_path}/sky.png'], standalone_mode=False)")
    assert "onnxruntime" in loaded
    assert loaded & {"av", "filelock", "rich.progress", "rich.table", "scipy", "yaml"} == set()


def test_garbage_is_collected_again_by_the_time_a_command_runs():
    spy = "detect.list_parts = lambda *_, **__: sys.exit(print(gc.isenabled()))"
    code = f"import gc, sys; from pitviper.cli import detect, main; {spy}; main()"
    assert subprocess.check_output([sys.executable, "-c", code, "detect", "sky.png"], text=True) == "True\n"


def test_every_command_is_listed_with_its_module():
    names = [module.name for module in iter_modules(package.__path__)]
    modules = [name for name in names if hasattr(import_module(f"pitviper.cli.{name}"), "app")]
    homes = {command: module for module in modules for command in commands_of(module)}
    assert homes == {command: module for command, (module, _) in COMMANDS.items()}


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
