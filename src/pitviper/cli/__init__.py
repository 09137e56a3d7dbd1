"""The `pitviper` command. Each module here turns flags into a spec, and a result into text."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from pitviper import __version__
from pitviper.cli.commands import LazyCommands
from pitviper.errors import as_user_error

#: These work on one small frame at a time. Threads within OpenCV and OpenBLAS would spin, and gain nothing.
_FRAME_COMMANDS = ("detect", "evaluate", "serve")

app = typer.Typer(cls=LazyCommands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pitviper {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A drone alarm for thermal cameras."""
    # The command's module has been imported by now, so the pause that `main` began is over.
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def _take_any_text() -> None:
    """Accents in class and file names must work in any locale."""
    if sys.getfilesystemencoding() == "ascii":
        # Such a Python cannot even name a file with an accent, and only a new start changes that. Workers inherit it.
        settings = {"PYTHONIOENCODING": "ascii:backslashreplace", **os.environ, "PYTHONUTF8": "1"}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], settings)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main() -> NoReturn:
    """Exit codes: 0 done, 2 bad input, 1 anything else."""
    _take_any_text()
    # Imports make many objects and no garbage. Python would search them as they come, and again before it exits.
    gc.disable()
    atexit.register(gc.freeze)
    # Pydantic would read every installed package's metadata in search of plugins, and Pitviper uses none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if sys.argv[1:] and sys.argv[1] in _FRAME_COMMANDS:
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="pitviper")
    except Exception as error:
        if (known := as_user_error(error)) is None:
            raise
        from pitviper.cli.output import printable

        print(f"error: {printable(str(known))}", file=sys.stderr)
        sys.exit(known.exit_code)
    sys.exit(0)
