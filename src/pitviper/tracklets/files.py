"""A track set: a job's output of the kind `tracks`, whose shards are NumPy archives of labelled tracklets."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pitviper.arrays import Array
from pitviper.errors import InputError
from pitviper.store.manifest import read_manifest
from pitviper.tracklets.labelled import TRACK_CLASSES, LabelledTracklet
from pitviper.tracklets.tracklet import ARRAY_NAMES, Tracklet

TRACKS_KIND = "tracks"
SHARD_SUFFIX = ".npz"


def shard_name(index: int) -> str:
    return f"tracks-{index:05d}{SHARD_SUFFIX}"


def tracks_to_bytes(tracks: Sequence[LabelledTracklet]) -> bytes:
    """One shard. The same tracks always give the same bytes."""
    arrays: dict[str, Array] = {
        "lengths": np.array([len(track.tracklet) for track in tracks], np.int64),
        "labels": np.array([[name in track.labels for name in TRACK_CLASSES] for track in tracks], bool),
        "recordings": np.array([track.recording for track in tracks], str),
        "is_synthetic": np.array([track.is_synthetic for track in tracks], bool),
    }
    for name in ARRAY_NAMES if tracks else ():
        arrays[name] = np.concatenate([getattr(track.tracklet, name) for track in tracks])
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def tracks_from_bytes(data: bytes, source: str) -> list[LabelledTracklet]:
    """The tracks of one shard. `source` names it in an error."""
    try:
        with np.load(io.BytesIO(data)) as archive:
            arrays = dict(archive)
        ends = np.cumsum(arrays["lengths"])
        return [
            LabelledTracklet(
                Tracklet(*(arrays[name][end - length : end] for name in ARRAY_NAMES)),
                tuple(name for name, may_be in zip(TRACK_CLASSES, arrays["labels"][row], strict=True) if may_be),
                str(arrays["recordings"][row]),
                bool(arrays["is_synthetic"][row]),
            )
            for row, (end, length) in enumerate(zip(ends, arrays["lengths"], strict=True))
        ]
    except (ValueError, KeyError, IndexError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{source}: these tracks are damaged; copy them or make them again") from None


def read_tracks(folder: Path) -> list[LabelledTracklet]:
    """All tracks of a track set, in the order of its shards."""
    names = sorted(name for name in read_manifest(folder, TRACKS_KIND)["files"] if name.endswith(SHARD_SUFFIX))
    return [track for name in names for track in tracks_from_bytes((folder / name).read_bytes(), str(folder / name))]
