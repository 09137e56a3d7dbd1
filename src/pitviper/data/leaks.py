"""Refusing validation frames that training has, in effect, already seen."""

from pitviper.data.dataset import Dataset
from pitviper.data.notes import listed
from pitviper.errors import InputError


def refuse_leaks(real: Dataset, val: Dataset) -> None:
    """Raise an InputError that names the pairs, if the two share a frame or a recording."""
    seen = {real.pixels(index).tobytes().__hash__(): sample.name for index, sample in enumerate(real.samples)}
    keys = [val.pixels(index).tobytes().__hash__() for index in range(len(val))]
    if pairs := [f"{seen[key]} = {sample.name}" for key, sample in zip(keys, val.samples, strict=True) if key in seen]:
        raise InputError(f"{real.location} and {val.location} share frames: {listed(pairs)}; remove them from one")
