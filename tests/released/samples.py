"""Unpacking the released samples, and comparing what is read today with what was recorded."""

import json
import math
import os
import tarfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")


@contextmanager
def among_samples(folder):
    """Works in a fresh copy of the samples, apart from the user's own cache, server and registry."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder / "samples", filter="data")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PITVIPER_") or name.startswith("PITVIPER_PYTHON_")
    }
    environment |= {"PITVIPER_CACHE": str(folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
    with chdir(folder / "samples"), patch.dict(os.environ, environment, clear=True):
        yield


def read_json(path):
    return json.loads(Path(path).read_bytes())


def differences(recorded, found, tolerance=0.0, where=""):
    """A line for each recorded JSON value that is missing or has changed. Keys that were added do not count.

    Floats may differ by `tolerance`, and whole numbers not at all.
    """
    if isinstance(recorded, dict) and isinstance(found, dict):
        lines = [f"{where}/{key}: is missing" for key in recorded if key not in found]
        for key in filter(found.__contains__, recorded):
            lines += differences(recorded[key], found[key], tolerance, f"{where}/{key}")
        return lines
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        lines = []
        for index, pair in enumerate(zip(recorded, found, strict=True)):
            lines += differences(*pair, tolerance, f"{where}/{index}")
        return lines
    if isinstance(recorded, float) and isinstance(found, int | float):
        is_same = math.isclose(recorded, found, abs_tol=tolerance)
    else:
        is_same = recorded == found
    return [] if is_same else [f"{where}: was {recorded!r:.200}, is {found!r:.200}"]
