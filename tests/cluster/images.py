"""Stands in for images: this machine's programs, with only those Python packages in sight that the image pins."""

import functools
import os
import re
import sys
import threading
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from tests.programs import program

REGISTRY = "registry.example.com/team"
PINS = Path(__file__).parents[2] / "deploy" / "images" / "constraints"
#: The images that `make images` builds by default, and the extra of each.
EXTRAS = {name: name for name in ("bggen", "render", "analyzer", "trainer", "inference", "tensorrt")}
EXTRAS["api"] = "cluster"

_installed = functools.cache(packages_distributions)
_one_at_a_time = threading.Lock()


class Image(NamedTuple):
    variables: dict[str, str]
    entry_point: tuple[str, ...] = ()


def pins(path):
    return set(re.findall(r"^([\w.-]+)==(\S+)", path.read_text(), re.MULTILINE))


def pulled(reference, folder):
    """None for an image that the registry would not have."""
    name = reference.partition(":")[0]
    if name == "pgsty/silo":
        return Image(_path_to(program("minio", "minio")), ("minio",))
    if name.endswith("/tritonserver"):
        return Image(_path_to(program("tritonserver", "triton")))
    if extra := EXTRAS.get(name.removeprefix(f"{REGISTRY}/pitviper-")):
        with _one_at_a_time:
            return Image(_path_to(sys.executable) | {"PYTHONPATH": str(_hiding_all_but(extra, folder))})
    return None


def _path_to(executable):
    return {"PATH": f"{Path(executable).parent}:{os.defpath}"}


@functools.cache
def _hiding_all_but(extra, folder):
    """A folder whose start-up module makes the import of any other package fail, as it would in the image."""
    present = {"pitviper", "pip", "setuptools", *dict(pins(PINS / f"{extra}.txt"))}
    hidden = [module for module, owners in _installed().items() if not present & set(map(canonicalize_name, owners))]
    hidden = sorted(set(hidden) - sys.stdlib_module_names)
    folder /= f"image-{extra}"
    folder.mkdir(parents=True)
    (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({hidden}))\n")
    return folder
