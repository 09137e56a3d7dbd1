"""Pitviper finds drones in thermal video: `for result in Detector().track("flight.mp4")`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitviper.errors import InputError
    from pitviper.library import Detector, FootageWarning, Result
    from pitviper.remote.client import Client

__version__ = "0.3.0"
__all__ = ["Client", "Detector", "FootageWarning", "InputError", "Result"]

#: Each is imported when it is first asked for, since every entry point imports this package.
_HOMES = {
    "Client": "pitviper.remote.client",
    "Detector": "pitviper.library",
    "FootageWarning": "pitviper.library",
    "InputError": "pitviper.errors",
    "Result": "pitviper.library",
}

# Libraries read these when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
