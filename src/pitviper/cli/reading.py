"""The flags of every command that takes a DATASET or a SOURCE.

@app.command()
@reads_data
def evaluate(dataset: Path, reading: ReadOptions, as_json: Json = False) -> None:
    frames = open_and_report(dataset, reading)
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from pitviper.cli.output import TerminalProgress
from pitviper.data import Dataset, open_dataset
from pitviper.errors import InputError
from pitviper.specs.data import Column, Palette, ReadOptions, VocCorners


def _option(flag: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=description, metavar=metavar, rich_help_panel="Reading your data")


_FLAGS: dict[str, Any] = {
    "black_hot": Annotated[bool | None, _option("--black-hot", "Warm is dark in these files.")],
    "class_map": Annotated[
        list[str] | None,
        _option("--class-map", "Rename a class, such as mavic=drone; NAME=ignore drops it. Repeatable.", "OLD=NEW"),
    ],
    "palette": Annotated[
        str | None, _option("--palette", f"How to read colour frames: {', '.join(get_args(Palette)[1:])}.", "NAME")
    ],
    "split": Annotated[
        str | None,
        _option("--split", "The split to read. The path FOLDER/SPLIT does the same for one dataset.", "NAME"),
    ],
    "voc_corners": Annotated[
        str | None,
        _option("--voc-corners", f"How Pascal VOC files count: {', '.join(get_args(VocCorners)[1:])}.", "NAME"),
    ],
    "mot_frames": Annotated[
        str | None, _option("--mot-frames", "How a label table counts frames: from-0, from-1, in-order.", "NAME")
    ],
    "columns": Annotated[
        str | None,
        _option("--columns", f"The columns of label rows, in order, from: {', '.join(get_args(Column))}.", "A,B,..."),
    ],
    "unlabelled": Annotated[
        str | None,
        _option(
            "--unlabelled",
            "Frames that no label mentions: skip them (the default), take them as empty, keep all without labels, "
            "or keep whole footage, as evaluate --track does.",
            "NAME",
        ),
    ],
    "reviewed": Annotated[bool | None, _option("--reviewed", "A person has checked the labels that a model made.")],
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Put the reading flags in place of the command's `reading: ReadOptions` parameter.

    `reading.model_dump(exclude_unset=True)` holds only the flags that were given.
    """

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _FLAGS}
        flags["class_map"] = _class_map(flags["class_map"])
        if flags["columns"] is not None:
            flags["columns"] = flags["columns"].lower().replace(",", " ").split()
        command(**arguments, reading=ReadOptions.from_flags(**flags))

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _FLAGS.items()
    ]
    # Typer reads both.
    with_reading.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_reading


def open_and_report(location: Path, reading: ReadOptions) -> Dataset:
    """Open a dataset, and tell the user on stderr what was dropped, clipped or renamed."""
    dataset = open_dataset(location, reading)
    for note in dataset.notes:
        TerminalProgress().say(f"{location}: {note}")
    return dataset


def _class_map(pairs: list[str] | None) -> dict[str, str] | None:
    mapping: dict[str, str] = {}
    for pair in pairs or ():
        for renaming in pair.split(",") if pair.count("=") > 1 else [pair]:
            old, _, new = (word.strip() for word in renaming.rpartition("="))
            if not old or not new or mapping.setdefault(old, new) != new:
                raise InputError(
                    f"--class-map: expected OLD=NEW, once for each class, such as mavic=drone (got {renaming!r})"
                )
    return mapping or None
