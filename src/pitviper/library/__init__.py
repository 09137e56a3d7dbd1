"""The Python API: `from pitviper import Detector`. It is a thin edge over what `pitviper detect` runs."""

from pitviper.library.detector import Detector
from pitviper.library.footage import FootageWarning
from pitviper.library.result import Result

__all__ = ["Detector", "FootageWarning", "Result"]
