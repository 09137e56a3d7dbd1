"""A model that takes paths and arrays."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pitviper import runtime
from pitviper.conditioning.health import Health
from pitviper.data.sources import SourceFrame
from pitviper.errors import InputError
from pitviper.library.footage import WarningFindings, paths_of, pixels_of, timed_frames
from pitviper.library.result import Result
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.pipeline import Pipeline
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import TrackSpec
from pitviper_inference.detect.detecting import FrameResult, detect_sources

AnyPath = str | os.PathLike[str]
#: What stands for a file's name in messages and results.
_ARRAY = "array"


class Detector:
    """Finds drones in thermal images and video. Several threads may share one.

    Bad input raises `InputError`. A picture in which drones may be missed gives a `FootageWarning`.

    Args:
        model: A model's folder or s3:// location. The default is the shipped detector.
        min_score: The least score of a detection, from 0 to 1. The default is the model's threshold.
        zones: Parts of the view to ignore, each as x0, y0, x1, y1 or a polygon's corners, in fractions of the frame.
        black_hot: Warm is dark in the footage.
        palette: How to read footage in false colour, as with `--palette`.
        threads: The cores that the model may use. The default is all.

    Example:
        >>> for result in Detector().track("flight.mp4"):
        ...     print(result.labels, result.track_ids, result.boxes_xyxy)
    """

    def __init__(
        self,
        model: AnyPath | None = None,
        *,
        min_score: float | None = None,
        zones: Iterable[Sequence[Any]] = (),
        black_hot: bool = False,
        palette: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._spec = DetectSpec.from_flags(min_score=min_score, zones=list(zones))
        self._reading = ReadOptions.from_flags(black_hot=black_hot, palette=palette)
        folder = SHIPPED_MODEL if model is None else model_folder(os.path.expanduser(model))  # noqa: PTH111
        #: The model alone, as `pitviper.pipeline.Pipeline` takes it.
        self.runtime = runtime.Detector(folder, threads)

    def detect(self, image: Any) -> Result:
        """The objects in one still, best first. For video, `track` misses fewer and tells drones from birds.

        Args:
            image: An image file's path, a Pillow image, or an array: grey [H, W] or BGR [H, W, 3], of 8-bit levels,
                16-bit counts or temperatures.
        """
        paths = paths_of(image)
        results = self._search_files(self._spec, paths) if paths else self._search_arrays(self._spec, [(0.0, image)])
        found = list(islice(results, 2))
        if len(found) != 1:
            amount = "several frames; give it to `track`" if found else "no frame"
            raise InputError(f"{', '.join(map(str, paths))}: holds {amount}")
        return found[0]

    def track(
        self, video: Any, *, sensitivity: float | None = None, frame_rate_hz: float | None = None
    ) -> Iterator[Result]:
        """A result for each frame, with the tracks that were seen in it. Frames are read as they are needed.

        Args:
            video: The path of a video, a folder or a dataset, or a list of paths. Or else one camera's frames: an
                array [T, H, W], or any iterable of images, or of pairs of a time in seconds and an image.
            sensitivity: From 0 to 1; higher misses fewer flights, and gives more false alarms. The default is 0.5.
            frame_rate_hz: For frames that have no times. The default is 30.
        """
        spec = self._spec.with_flags(frame_rate_hz=frame_rate_hz, track=TrackSpec.from_flags(sensitivity=sensitivity))
        if paths := paths_of(video):
            return self._search_files(spec, paths)
        return self._search_arrays(spec, timed_frames(video, spec.frame_rate_hz))

    def _search_files(self, spec: DetectSpec, paths: Sequence[Path]) -> Iterator[Result]:
        findings = WarningFindings()
        for found in detect_sources(spec, self.runtime, paths, self._reading, findings):
            yield Result(found, self.runtime.card.classes)
        findings.conclude()

    def _search_arrays(self, spec: DetectSpec, frames: Iterable[tuple[float, Any]]) -> Iterator[Result]:
        """The frames may come from a live camera, so no result waits for the next frame, and no warning for the end."""
        is_video, findings = spec.track is not None, WarningFindings()
        pipeline = Pipeline(self.runtime, spec.min_score, spec.track, spec.zones)
        health = Health(black_hot=self._reading.black_hot, is_tracked=is_video, is_one_camera=is_video)
        for number, (time_s, image) in enumerate(frames):
            remarks: list[str] = []
            pixels = pixels_of(image, self._reading, f"frame {number}" if is_video else "the image", remarks)
            processed = pipeline.process(pixels, time_s) if is_video else pipeline.process_still(pixels, time_s)
            health.see(processed.view.frame, time_s)
            for sentence in (*remarks, *(problem.message for problem in health.problems), *health.corrections):
                findings.remark(_ARRAY, sentence)
            origin = SourceFrame(_ARRAY, number, pixels, is_video=is_video)
            found = FrameResult(origin, processed.detections, processed.tracked, time_s, processed.view, spec.zones)
            yield Result(found, self.runtime.card.classes)
        for sentence in health.summary():
            findings.remark(_ARRAY, sentence)
