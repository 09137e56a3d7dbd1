"""The files that give names to numbered classes: data.yaml, classes.txt and their like."""

import posixpath
from dataclasses import dataclass
from typing import Any

from pitviper.data import limits
from pitviper.data.layouts.base import Reader, parents, whole_number
from pitviper.data.names import is_split_name
from pitviper.data.tree import Tree, folded, suffix_of
from pitviper.errors import InputError

_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


@dataclass(frozen=True)
class ClassList:
    where: str
    names: dict[int, str]
    #: The file's name in the tree, and all of its keys, if it is YAML.
    yaml_file: str = ""
    settings: dict[str, Any] | None = None
    #: False for a plain list, which does not say whether its first line is class 0 or class 1.
    states_ids: bool = True

    def name(self, class_id: int, where: str, first_id: int = 0) -> str:
        if class_id - first_id not in self.names:
            raise InputError(
                f"{where}: class {class_id} is not named in {self.where}; add it there, or correct the line"
            )
        return self.names[class_id - first_id]


def is_class_list(name: str) -> bool:
    return folded(posixpath.basename(name)) in _LISTS or suffix_of(name) == ".names"


class ClassLists:
    """Finds the list that applies to a label file: the one in the nearest folder above it."""

    def __init__(self, reader: Reader) -> None:
        self.by_folder = _by_folder(reader)
        self._outer: ClassList | None = None
        # A split's folder can be given by itself, while the list lies above it.
        root = reader.tree.root.absolute()
        if "" not in self.by_folder and root.is_dir() and is_split_name(root.name):
            above = Tree(root.parent, [path.name for path in root.parent.iterdir() if path.is_file()])
            self._outer = _by_folder(Reader(above, reader.options)).get("")

    def nearest(self, label_file: str) -> ClassList | None:
        found = next(
            (self.by_folder[folder] for folder in parents(label_file) if folder in self.by_folder), self._outer
        )
        return found or (next(iter(self.by_folder.values())) if len(self.by_folder) == 1 else None)


def _by_folder(reader: Reader) -> dict[str, ClassList]:
    lists: dict[str, ClassList] = {}
    yaml_files = [name for name in reader.tree.having(".yaml", ".yml") if not posixpath.basename(name).startswith(".")]
    yaml_files.sort(key=lambda name: name != reader.chosen_file)
    for name in yaml_files + [name for name in reader.tree.names if is_class_list(name)]:
        if (found := _text_list(reader, name) if is_class_list(name) else _yaml_list(reader, name)) is None:
            continue
        first = lists.setdefault(posixpath.dirname(name), found)
        shared = first.names.keys() & found.names.keys()
        if any(folded(first.names[key]) != folded(found.names[key]) for key in shared) and not reader.chosen_file:
            raise InputError(f"{found.where}: numbers the classes otherwise than {first.where}; remove the wrong one")
    return lists


def _text_list(reader: Reader, name: str) -> ClassList | None:
    names = [line.strip("\"'") for _, line in reader.lines(name, limits.MAX_FRAME_LABEL_BYTES)]
    return ClassList(reader.tree.where(name), dict(enumerate(names)), states_ids=False) if names else None


def _yaml_list(reader: Reader, name: str) -> ClassList | None:
    where = reader.tree.where(name)
    data = reader.tree.read(name, limits.MAX_FRAME_LABEL_BYTES)
    if b"names" not in data.replace(b"\0", b""):
        return None
    import yaml

    try:
        # Everything stays text, also a class called `no` or `007`.
        settings = yaml.load(data, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "nested too deeply")
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{where}{line}: not valid YAML ({cause}); correct it and save it as UTF-8") from None
    if not isinstance(settings, dict) or "names" not in settings:
        return None
    reader.known.add(name)
    names = dict(enumerate(settings["names"])) if isinstance(settings["names"], list) else settings["names"]
    if not isinstance(names, dict) or not all(isinstance(name, str) and name.strip() for name in names.values()):
        raise InputError(f"{where}: `names` must list the classes, such as [drone, bird]; correct it")
    return ClassList(where, {whole_number(key, where, "a key of `names`"): names[key] for key in names}, name, settings)
