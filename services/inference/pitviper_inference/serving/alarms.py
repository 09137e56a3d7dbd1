"""Frames with a confirmed drone, kept as a stored dataset that is whole at every moment. The model labels them."""

import hashlib
import io
import logging
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pitviper.boxes import centres_xy
from pitviper.data import Sample
from pitviper.data.stored import dataset_fields, shard_writer
from pitviper.detections import Detections
from pitviper.errors import InputError, explain
from pitviper.manifest import FORMAT_VERSION, lists_files
from pitviper.registry import holds_nothing
from pitviper.specs.serve import AlarmSpec
from pitviper.store import FolderStore, open_store
from pitviper.store.lease import exclusive
from pitviper_inference.serving.answers import Answer
from pitviper_inference.serving.metrics import Metrics

log = logging.getLogger(__name__)

_MANIFEST = "manifest.json"
_JOB = {"id": "alarms", "step": "alarms"}
_SHARD = re.compile(r"alarm-(\d{9})\.tar")
#: Frames that may wait for a slow disk. Further ones are lost, and counted, so that detection never waits.
_BACKLOG = 32


class AlarmKeeper:
    """Each frame is a shard of its own, so that adding or evicting one rewrites only the manifest."""

    def __init__(self, spec: AlarmSpec, metrics: Metrics) -> None:
        assert spec.out
        self._spec, self._metrics = spec, metrics
        self._store = open_store(spec.out, patience_s=5)
        self._files: dict[str, dict[str, Any]] | None = None
        self._room = threading.Semaphore(_BACKLOG)
        self._is_failing = False
        self._held = ExitStack()
        # A bucket may be down just now, which is no reason not to detect.
        if isinstance(self._store, FolderStore):
            self._listed()
            self._held.enter_context(exclusive(self._store.root, self._store.path(".lock")))
            self._store.discard_partial_files()
            self._files = self._open()
        self._writer = ThreadPoolExecutor(1, "alarms")

    def keep(self, answer: Answer, found: Detections) -> None:
        """`found` are the frame's detections above the threshold, whether or not their tracks are confirmed."""
        if self._room.acquire(blocking=False):
            self._writer.submit(self._write, answer, found)
        else:
            self._metrics.alarm_frames.labels("failed").inc()

    def close(self) -> None:
        # Each frame that waits would try a store that is down for seconds.
        self._writer.shutdown(cancel_futures=self._is_failing)
        self._held.close()

    def _listed(self) -> dict[str, dict[str, Any]]:
        """The manifest's files. An empty location gets an empty manifest, which marks it as ours."""
        store = self._store
        manifest = store.find_json(_MANIFEST)
        if not (lists_files(manifest) and manifest.get("job") == _JOB) and not holds_nothing(store):
            raise InputError(f"{store.location}: holds files that are not alarm frames; choose an empty or new folder")
        if manifest is None:
            self._write_manifest({})
        return manifest["files"] if manifest else {}

    def _open(self) -> dict[str, dict[str, Any]]:
        listed, present = self._listed(), set(self._store.keys())
        # A shard that a killed service had not yet listed would take room for ever.
        self._store.delete_all(key for key in present - set(listed) if _SHARD.fullmatch(key))
        files = {key: file for key, file in sorted(listed.items()) if key in present and _SHARD.fullmatch(key)}
        self._write_manifest(files)
        return files

    def _write(self, answer: Answer, found: Detections) -> None:
        try:
            self._files = self._add(self._open() if self._files is None else self._files, answer, found)
            self._metrics.alarm_frames.labels("saved").inc()
            self._is_failing = False
        except Exception as error:
            self._files = None
            self._metrics.alarm_frames.labels("failed").inc()
            if not self._is_failing:
                log.warning("cannot save alarm frames: %s", explain(error) or repr(error))
            self._is_failing = True
        finally:
            self._room.release()

    def _add(self, before: dict[str, dict[str, Any]], answer: Answer, found: Detections) -> dict[str, dict[str, Any]]:
        number = int(max(before)[6:15]) + 1 if before else 0
        with shard_writer(buffer := io.BytesIO()) as shard:
            shard.add(number, _sample(number, answer, found), answer.seen.pixels)
        key, data = f"alarm-{number:09d}.tar", buffer.getvalue()
        if len(data) > self._spec.max_mb * 1e6:
            raise InputError(f"one frame takes {len(data) / 1e6:g} MB; raise alarms.max_mb")
        file = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest(), "boxes": shard.summary["boxes"]}
        files, evicted = {**before, key: file}, []
        excess_bytes = sum(each["bytes"] for each in files.values()) - self._spec.max_mb * 1e6
        while excess_bytes > 0 or len(files) > self._spec.max_frames:
            evicted.append(next(iter(files)))
            excess_bytes -= files.pop(evicted[-1])["bytes"]
        # A bucket has no lock.
        if self._store.exists(key):
            raise InputError(f"{self._store.location}: another service saves its frames here; give each its own")
        self._store.write_bytes(key, data)
        self._write_manifest(files)
        for each in evicted:
            self._store.delete(each)
            self._metrics.alarm_frames.labels("evicted").inc()
        return files

    def _write_manifest(self, files: dict[str, dict[str, Any]]) -> None:
        fields = dataset_fields({"images": 1, "empty_images": 0, "boxes": each["boxes"]} for each in files.values())
        header = {"format": "pitviper", "format_version": FORMAT_VERSION, "kind": "dataset"}
        origin = {"white_hot": True, "labelled_by": "model", "job": _JOB}
        self._store.write_json(_MANIFEST, {**header, **fields, **origin, "files": files})
        self._metrics.alarm_bytes.set(sum(each["bytes"] for each in files.values()))


def _sample(number: int, answer: Answer, found: Detections) -> Sample:
    """A target that is not yet confirmed gets its label too, since training would take it for background."""
    tracked, incoming = answer.detections, answer.seen.incoming
    centres = centres_xy(found.boxes_xyxy)[:, None]
    is_tracked = ((tracked.boxes_xyxy[:, :2] <= centres) & (centres <= tracked.boxes_xyxy[:, 2:])).all(2).any(1)
    others = found.where(~is_tracked)
    saved = datetime.now(UTC)
    return Sample(
        name=f"{incoming.source}-{saved:%Y%m%dT%H%M%S}-{number}.png",
        size_wh=answer.seen.size_wh,
        boxes_xyxy=np.concatenate([tracked.boxes_xyxy, others.boxes_xyxy]).clip(0, answer.seen.size_wh * 2),
        labels=(*tracked.labels, *others.labels),
        # Frames of one camera and hour show one scene, and must not be split between training and validation.
        sequence=f"{incoming.source}-{saved:%Y%m%dT%H}",
        frame=number,
        site=incoming.source,
        meta={
            "labelled_by": "model",
            "model": answer.seen.model.version.name,
            "timestamp_s": incoming.timestamp_s,
            "scores": np.concatenate([tracked.scores, others.scores]).round(3).tolist(),
        },
    )
