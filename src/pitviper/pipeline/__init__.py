"""One camera's way from pixels to tracks, which `detect`, `evaluate` and `serve` share.

To push frames in yourself, keep one `Pipeline` for each camera. It takes a `pitviper.runtime.Detector`, which is also
`Detector().runtime`.

    from pathlib import Path

    from pitviper.pipeline import Pipeline
    from pitviper.runtime import Detector
    from pitviper.specs.tracking import TrackSpec

    detector = Detector(Path("runs/first/model"))
    pipeline = Pipeline(detector, track=TrackSpec())
    for time_s, pixels in camera:  # uint8 or uint16 [H, W]
        tracked = pipeline.process(pixels, time_s).tracked
        print(tracked.track_ids, tracked.detections.boxes_xyxy, tracked.events)
    ends = pipeline.finish()

`Processed.candidates` holds only what the searched parts show, and `pipeline.all_candidates(processed)` gives the whole
frame's. `detector.detect(frame)` gives a still's `boxes_xyxy`, `scores` and `labels`.
"""

from pitviper.pipeline.aligning import Aligned, AlignStage, Searched
from pitviper.pipeline.following import Follower
from pitviper.pipeline.pipeline import Pipeline, Processed
from pitviper.pipeline.searching import search_whole

__all__ = ["AlignStage", "Aligned", "Follower", "Pipeline", "Processed", "Searched", "search_whole"]
