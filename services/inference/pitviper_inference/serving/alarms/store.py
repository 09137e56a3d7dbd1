"""Alarm frames as a stored dataset that is whole at every moment, and which of them make room for new ones.

`--alarms DIR` keeps a frame when a drone's track starts, and one every 2 s while it is in view, each with its past. DIR
is a folder or an `s3://` location with one writer, and can be read while the service runs. A frame's `.tar` file may be
deleted by hand. Past the limits, the track with the most frames loses its oldest repeat, so a lasting false track
cannot erase last night's drone. Evicted files stay a little longer for readers, and take up to a tenth more room. While
DIR cannot be written, up to 128 MiB wait in memory.

The frames are model-labelled, so correct them before you train on them:

    pitviper data export alarms --format coco --out to-review
    pitviper train EARLIER_FRAMES to-review --reviewed --init runs/first/model --out tuned
"""

import hashlib
import io
import logging
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from pitviper.arrays import Pixels
from pitviper.data import Sample
from pitviper.data.stored import dataset_fields, shard_writer
from pitviper.errors import ConflictError, PitviperError
from pitviper.rpc.statuses import TooLargeError
from pitviper.specs.serve import AlarmSpec
from pitviper.store import FolderStore, Store
from pitviper.store.lease import lease
from pitviper.store.manifest import FORMAT_VERSION, holds_files, lists_files
from pitviper_inference.serving.monitoring.metrics import Metrics

log = logging.getLogger(__name__)

_MANIFEST = "manifest.json"
_JOB = {"id": "alarms", "step": "alarms"}
_SHARD = re.compile(r"alarm-(\d{9})\.tar")
#: Evicted shards stay until they take this share of the limits, for readers that listed them a moment ago.
_LINGERING_SHARE = 0.1
#: A frame whose entry names no track may be a first one. It outlasts only the repeats past a track's latest ten.
_UNKNOWN_RANK = 10.5
_LOG_INTERVAL_S = 600

Files = dict[str, dict[str, Any]]


class AlarmFrame(NamedTuple):
    #: Its name lacks the number and the suffix, which the store gives it.
    sample: Sample
    pixels: Pixels
    #: The track that it shows again. None for a track's first frame.
    repeat_of: str | None
    #: Frames before it, each with its time on the sample's clock.
    past: tuple[tuple[float, Pixels], ...] = ()

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes + sum(pixels.nbytes for _, pixels in self.past)


def eviction_order(tracks: Sequence[str | None]) -> list[int]:
    """Indices of frames, given oldest first by their `repeat_of`, in the order in which they make room.

    The track with the most repeats loses its oldest. First frames go last, oldest first. "" is an unknown track.
    """
    later: Counter[str] = Counter()
    ranks = [0.0] * len(tracks)
    for index in reversed(range(len(tracks))):
        if (track := tracks[index]) is not None:
            later[track] += 1
            ranks[index] = later[track] if track else _UNKNOWN_RANK
    return sorted(range(len(tracks)), key=lambda index: -ranks[index])


class AlarmStore:
    """Each frame is a shard of its own, so that adding or evicting one rewrites only the manifest."""

    def __init__(self, store: Store, spec: AlarmSpec, metrics: Metrics) -> None:
        self._store, self._spec, self._metrics = store, spec, metrics
        self._leased = ExitStack()
        self._check_lease: Callable[[], None] | None = None
        #: The manifest's files. None until it has been read, and after a failure that leaves it in doubt.
        self._files: Files | None = None
        self._next_number = 0
        #: The keys and bytes of evicted shards that are not yet deleted.
        self._lingering: deque[tuple[str, int]] = deque()
        self._unlogged: Counter[str] = Counter()
        self._next_log_s = 0.0

    def open(self) -> Files:
        """Become the only writer. Raises ConflictError if there is another, or if the files are not alarm frames."""
        if self._files is not None:
            return self._files
        if self._check_lease is None:
            # Not even a lease's file belongs among somebody else's.
            self._listed()
            self._check_lease = self._leased.enter_context(lease(self._store))
        self._hold_lease()
        if isinstance(self._store, FolderStore):
            self._store.discard_partial_files()
        listed, present = self._listed(), set(filter(_SHARD.fullmatch, self._store.keys()))
        files = {key: file for key, file in sorted((listed or {}).items()) if key in present}
        # A reader may remember a number, so none is given twice.
        numbers = [int(match[1]) for key in {*present, *(listed or ())} if (match := _SHARD.fullmatch(key))]
        self._next_number = max(self._next_number, max(numbers, default=-1) + 1)
        # What a killed service had not yet listed, or not yet deleted, would take room for ever.
        self._store.delete_all(present - files.keys() - {key for key, _ in self._lingering})
        # An empty manifest marks an empty location as ours.
        if files != listed:
            self._write_manifest(files)
        self._set_files(files)
        return files

    def add(self, frame: AlarmFrame) -> None:
        """Raises TooLargeError for a frame that can never be stored. After any other error it may be tried again."""
        before, number = self.open(), self._next_number
        key, sample = (
            f"alarm-{number:09d}.tar",
            replace(frame.sample, name=f"{frame.sample.name}-{number}.png", frame=number),
        )
        with shard_writer(buffer := io.BytesIO()) as shard:
            for time_s, pixels in frame.past:
                shard.add_earlier(number, time_s, pixels)
            shard.add(number, sample, frame.pixels)
        data = buffer.getvalue()
        if len(data) > self._spec.max_mb * 1e6:
            if frame.past:
                return self.add(frame._replace(past=()))
            raise TooLargeError(f"one frame takes {len(data) / 1e6:g} MB; raise alarms.max_mb")
        file = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest(), "boxes": shard.summary["boxes"]}
        files = {**before, key: {**file, "repeat_of": frame.repeat_of}}
        evicted = self._make_room(files)
        if files != before:
            self._files = None
            self._hold_lease()
            if key in files:
                self._store.write_bytes(key, data)
            self._write_manifest(files)
            self._set_files(files)
            self._next_number += key in files
        self._note_evicted(evicted)
        self._lingering.extend((old, evicted[old]["bytes"]) for old in evicted if old != key)
        # The frame is saved, and what cannot be deleted now is deleted with the next.
        with suppress(PitviperError, OSError):
            self._delete_lingering(_LINGERING_SHARE)

    def free_space(self) -> None:
        """On a full disk, a new frame matters more than an evicted one."""
        with suppress(PitviperError, OSError):
            self._delete_lingering(0)

    def close(self) -> None:
        self._check_lease = self._files = None
        self._leased.close()

    def _hold_lease(self) -> None:
        assert self._check_lease
        try:
            self._check_lease()
        except ConflictError:
            self._lingering.clear()
            self.close()
            raise

    def _listed(self) -> Files | None:
        manifest = self._store.find_json(_MANIFEST)
        if lists_files(manifest) and manifest.get("job") == _JOB:
            return manifest["files"]
        if holds_files(self._store):
            raise ConflictError(
                f"{self._store.location}: holds files that are not alarm frames; choose an empty or new folder"
            )
        return None

    def _make_room(self, files: Files) -> Files:
        """Takes out of `files` what is over the limits, and returns it."""
        keys, evicted = list(files), {}
        excess_bytes = sum(file["bytes"] for file in files.values()) - self._spec.max_mb * 1e6
        for index in eviction_order([file.get("repeat_of", "") for file in files.values()]):
            if excess_bytes <= 0 and len(files) <= self._spec.max_frames:
                break
            evicted[keys[index]] = file = files.pop(keys[index])
            excess_bytes -= file["bytes"]
        return evicted

    def _note_evicted(self, evicted: Files) -> None:
        self._metrics.alarm_frames.labels("evicted").inc(len(evicted))
        self._unlogged.update("repeats" if file.get("repeat_of") else "others" for file in evicted.values())
        if self._unlogged and time.monotonic() >= self._next_log_s:
            log.warning(
                "the alarm store is full: evicted %d repeats of tracks and %d other frames; "
                "raise alarms.max_mb or alarms.max_frames to keep more",
                self._unlogged["repeats"],
                self._unlogged["others"],
            )
            self._unlogged.clear()
            self._next_log_s = time.monotonic() + _LOG_INTERVAL_S

    def _delete_lingering(self, kept_share: float) -> None:
        excess_bytes = sum(size for _, size in self._lingering) - kept_share * self._spec.max_mb * 1e6
        while excess_bytes > 0 or len(self._lingering) > kept_share * self._spec.max_frames:
            self._store.delete(self._lingering[0][0])
            excess_bytes -= self._lingering.popleft()[1]

    def _set_files(self, files: Files) -> None:
        self._files = files
        self._metrics.alarm_bytes.set(sum(file["bytes"] for file in files.values()))

    def _write_manifest(self, files: Files) -> None:
        fields = dataset_fields({"images": 1, "empty_images": 0, "boxes": file["boxes"]} for file in files.values())
        header = {"format": "pitviper", "format_version": FORMAT_VERSION, "kind": "dataset"}
        origin = {"white_hot": True, "labelled_by": "model", "job": _JOB}
        self._store.write_json(_MANIFEST, {**header, **fields, **origin, "files": files})
