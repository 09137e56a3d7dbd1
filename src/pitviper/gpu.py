"""Which devices a step runs on. The core has no PyTorch, so callers hand in their `torch.cuda`."""

import os
import re
import warnings
from collections.abc import Callable
from typing import Any

from pitviper.errors import InputError
from pitviper.specs.train import DEVICE_VARIABLE

_SOURCE = f"--device or {DEVICE_VARIABLE}"


def wanted_devices() -> str:
    return os.environ.get(DEVICE_VARIABLE, "").strip() or "auto"


def device_names(cuda: Any, say: Callable[[str], None] = lambda line: None) -> list[str]:
    """The devices that the user named, or else one GPU that PyTorch can use, or else the CPU."""
    text = wanted_devices()
    named = [name.strip() for name in text.split(",")]
    if set(named) == {"cpu"}:
        return named
    faults = _faults(cuda)
    gpus = [name for name, fault in faults.items() if fault is None]
    if text == "auto":
        if faults and not gpus:
            say(f"using the CPU, as {faults['cuda:0']}")
        return gpus[:1] or ["cpu"]
    short = {"cuda": gpus[:1], "cuda:all": gpus} if gpus else {}
    names = short.get(text, named)
    for name in names:
        if fault := faults.get("cuda:0" if name in ("cuda", "cuda:all") else name):
            raise InputError(f"{_SOURCE}: {name!r} cannot be used, as {fault}")
        if name not in ("cpu", *gpus):
            choices = ", ".join(["auto", "cpu", *short, *gpus])
            raise InputError(f"{_SOURCE}: there is no {name!r} here; choose from {choices}")
    if len(set(names) - {"cpu"}) != len(names):
        raise InputError(f"{_SOURCE}: {text!r} repeats a GPU, or mixes GPUs with the CPU; list them as cuda:0,cuda:1")
    return names


def _faults(cuda: Any) -> dict[str, str | None]:
    """For each card, why PyTorch cannot use it, or None. It counts cards through the driver, however old either is."""
    # Its own warnings of both faults run to several paragraphs.
    with warnings.catch_warnings(action="ignore"):
        names = [f"cuda:{index}" for index in range(cuda.device_count())]
        if names and not cuda.is_available():
            fault = "PyTorch cannot start CUDA with this NVIDIA driver; its build for CUDA 13 needs driver 580 or later"
            return dict.fromkeys(names, fault)
        return {name: _kernel_fault(cuda.get_device_capability(name), cuda.get_arch_list()) for name in names}


def _kernel_fault(capability: tuple[int, int], architectures: list[str]) -> str | None:
    """A binary, such as sm_80, runs on later cards of its own generation, and PTX, such as compute_80, on any later."""
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures))
    for kind, major, minor in builds:
        if (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0]):
            return None
    # PyTorch for ROCm names its architectures in another way.
    if not builds:
        return None
    return (
        f"this PyTorch has no kernels for the GPU, whose compute capability is {capability[0]}.{capability[1]}; "
        "install a build of PyTorch that has"
    )
