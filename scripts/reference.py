"""Writes docs/reference from the command line, the specs and the docstrings: `python -m scripts.reference`."""

import ast
import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
import yaml
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from typer.main import get_command

from pitviper import Detector
from pitviper.cli import app
from pitviper.specs.base import Range, Spec, meanings_of
from pitviper.specs.classifier import ClassifierTraining
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec, RenderTracksSpec
from pitviper.specs.serve import ServeSpec
from pitviper.specs.tracking import TrackSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.kinds import KINDS
from scripts.reference_topics import TOPICS

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs/reference"
ALERTS = "deploy/helm/pitviper/monitoring/alerts.yaml"
NOTICE = "<!-- Written by `make reference`. Edit the help texts and docstrings that it comes from. -->"

#: A flag that this many commands have, with the same help, is explained once.
SHARED_BY = 4
SETTINGS_FILES: dict[str, type[Spec]] = {
    "`serve --config`": ServeSpec,
    "`--track-settings`": TrackSpec,
    "The experiment file of `run`": ExperimentSpec,
    "`train --settings`": TrainSpec,
    "`train-classifier --settings`": ClassifierTraining,
    "`render --settings`": RenderSpec,
    "`render --tracks --settings`": RenderTracksSpec,
    "`render --profile`": Profile,
}
TYPE_NAMES = {bool: "true or false", int: "integer", float: "number", Range: "range"}
BOUND_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def page(title: str, *blocks: str) -> str:
    return "\n\n".join(block for block in (f"# {title}", NOTICE, *blocks) if block) + "\n"


def leaf_commands(command: click.Command, name: str = "pitviper") -> Iterator[tuple[str, click.Command]]:
    if not isinstance(command, click.Group):
        yield name, command
        return
    for child_name in command.commands:
        child = command.get_command(click.Context(command), child_name)
        if child and not child.hidden:
            yield from leaf_commands(child, f"{name} {child_name}")


def is_shown_flag(parameter: click.Parameter) -> bool:
    return parameter.param_type_name == "option" and not getattr(parameter, "hidden", False)


def usage(name: str, command: click.Command) -> str:
    words = [name]
    for argument in command.params:
        if argument.param_type_name == "argument":
            written = argument.metavar or str(argument.name).upper()
            words.append(written if argument.required else f"[{written}]")
    return f"`{' '.join(words)} [FLAGS]`"


def flag_row(parameter: click.Parameter) -> tuple[str, str]:
    """How the flag is written, and what it means."""
    meaning = getattr(parameter, "help", None) or ""
    written = " / ".join((*parameter.opts, *parameter.secondary_opts))
    if not getattr(parameter, "is_flag", False):
        written += f" {parameter.metavar or parameter.type.name.upper()}"
    if parameter.required:
        meaning += " Required."
    elif isinstance(parameter.default, str | int | float | Path) and parameter.default not in (False, ""):
        meaning += f" Default: `{parameter.default}`."
    if parameter.envvar:
        meaning += f" Variable: `{parameter.envvar}`."
    return f"`{written}`", meaning


def commands_page() -> str:
    commands = dict(leaf_commands(get_command(app)))
    rows_by_command = {
        name: [flag_row(flag) for flag in command.params if is_shown_flag(flag)] for name, command in commands.items()
    }
    uses = Counter(row for rows in rows_by_command.values() for row in rows)
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    blocks = [
        "Exit codes are 0 for done, 2 for bad input and 1 for anything else. `pitviper --version` prints the version.",
        "## Shared flags",
        table(("Flag", "Meaning"), sorted(shared)),
    ]
    for name, rows in rows_by_command.items():
        own = [row for row in rows if row not in shared]
        others = ", ".join(row[0] for row in rows if row in shared)
        blocks += [
            f"## {name}",
            usage(name, commands[name]),
            inspect.cleandoc(commands[name].help or ""),
            table(("Flag", "Meaning"), own) if own else "",
            f"[Shared flags](#shared-flags): {others}." if others else "",
        ]
    return page("Commands", *blocks)


def link_to(spec: type[Spec]) -> str:
    return f"[{spec.__name__}](#{spec.__name__.lower()})"


def is_section(annotation: Any) -> bool:
    return get_origin(annotation) is None and inspect.isclass(annotation) and issubclass(annotation, Spec)


def type_in_words(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_in_words(parts[0])
    if origin in (Union, UnionType):
        return " or ".join(type_in_words(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in parts)
    if origin is tuple:
        return f"list of {type_in_words(parts[0])}"
    if origin is dict:
        return f"names, each with {type_in_words(parts[1])}"
    return TYPE_NAMES.get(annotation) or (link_to(annotation) if is_section(annotation) else "text")


def bounds_in_words(field: FieldInfo) -> str:
    return "".join(
        f", {sign} {getattr(rule, name)}"
        for rule in field.metadata
        for name, sign in BOUND_SIGNS.items()
        if getattr(rule, name, None) is not None
    )


def default_in_words(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Range):
        default = [default.low, default.high]
    elif isinstance(default, Spec):
        default = default.model_dump(exclude_defaults=True)
    if default in (None, {}, (), ""):
        return ""
    return "`" + json.dumps(to_jsonable_python(default)).replace('"', "") + "`"


def specs_within(annotation: Any, found: list[type[Spec]]) -> None:
    """Add every spec that the annotation leads to, each after the first one that holds it."""
    if is_section(annotation) and annotation is not Range and annotation not in found:
        found.append(annotation)
        for field in annotation.model_fields.values():
            specs_within(field.annotation, found)
    for part in get_args(annotation):
        specs_within(part, found)


def settings_page() -> str:
    specs: list[type[Spec]] = []
    for spec in (*SETTINGS_FILES.values(), *(kind.spec_type for kind in KINDS.values())):
        specs_within(spec, specs)
    blocks = [
        "Settings files are YAML. An unknown key is an error, and flags override the file. A range is `[low, high]`, "
        "or one number for both. `None` is YAML's `null`. The gRPC API has the same keys, and Python has these classes "
        "in `pitviper.specs`.",
        table(("File", "Keys"), ((use, link_to(spec)) for use, spec in SETTINGS_FILES.items())),
    ]
    for spec in specs:
        meanings = meanings_of(spec)
        rows = [
            (
                f"`{name}`",
                type_in_words(field.annotation) + bounds_in_words(field),
                default_in_words(field),
                meanings.get(name, ""),
            )
            for name, field in spec.model_fields.items()
        ]
        blocks += [f"## {spec.__name__}", inspect.cleandoc(spec.__doc__ or "")]
        blocks.append(table(("Key", "Takes", "Default", "Meaning"), rows))
    return page("Settings", *blocks)


def docstring_body(module: str) -> str:
    """The source is read and not imported, since some modules need Blender or PyTorch."""
    package, *inner = module.split(".")
    path = Path(*find_spec(package).submodule_search_locations, *inner)
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.get_docstring(ast.parse(file.read_bytes())).split("\n\n", 1)[1]


def detector_section() -> list[str]:
    blocks = ["## Detector", "`from pitviper import Detector`"]
    for name, member in (("Detector", Detector), ("detect", Detector.detect), ("track", Detector.track)):
        arguments = ", ".join(argument for argument in inspect.signature(member).parameters if argument != "self")
        blocks += [f"`{name}({arguments})`", f"```text\n{inspect.getdoc(member)}\n```"]
    return blocks


def alerts_section() -> list[str]:
    rows = []
    for group in yaml.safe_load((ROOT / ALERTS).read_bytes())["groups"]:
        for rule in group["rules"]:
            meaning = "{summary} {description}".format(**rule["annotations"])
            meaning = re.sub(r"{{ \$(?:labels\.)?(\w+).*?}}", lambda match: match[1].upper(), meaning)
            rows.append((f"`{rule['alert']}`", rule["labels"]["severity"], rule.get("for", ""), meaning))
    return [
        "## Alerts",
        f"[alerts.yaml](../../{ALERTS}) has their conditions. "
        "After you remove a service or a camera on purpose, silence its alert for a day or an hour.",
        table(("Alert", "Severity", "After", "Meaning"), rows),
    ]


def pages() -> dict[Path, str]:
    texts = {"Commands": commands_page(), "Settings": settings_page()}
    openings, endings = {"Python": detector_section()}, {"Services": alerts_section()}
    for title, sections in TOPICS.items():
        blocks = []
        for heading, modules in sections.items():
            blocks += [f"## {heading}", *map(docstring_body, modules)]
        texts[title] = page(title, *openings.get(title, []), *blocks, *endings.get(title, []))
    return {FOLDER / f"{title.lower()}.md": text for title, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
