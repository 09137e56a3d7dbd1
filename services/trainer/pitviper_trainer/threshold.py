"""A model's default threshold, chosen through its ONNX file and without validation data.

The default threshold has the best F1 for drones by centre distance, and is kept between 0.1 and 0.45. It is chosen on
up to 200 synthetic frames that are held out of training, and up to 200 of the real training frames.
"""

from collections.abc import Sequence

from pitviper.data import Sample
from pitviper.detections import Detections
from pitviper.runtime import open_session, run_session
from pitviper.scoring import choose_threshold, score
from pitviper_trainer.frames import FrameRef

#: A model can separate frames that it has learnt by heart at almost any threshold, so the choice has bounds.
LOWEST_THRESHOLD = 0.1
HIGHEST_THRESHOLD = 0.45
#: For a model that finds no drone on those frames, or knows only other classes.
FALLBACK_THRESHOLD = 0.3

_WEAKEST_SCORE = 0.01


def answers_of(
    networks: Sequence[bytes], classes: tuple[str, ...], frames: list[FrameRef], history: int, threads: int
) -> list[list[Detections]]:
    """For each ONNX file, its detections in each frame."""
    sessions = [open_session(network, threads) for network in networks]
    answers: list[list[Detections]] = [[] for _ in sessions]
    for frame in frames:
        stack = frame.read_stack(history)
        for session, found in zip(sessions, answers, strict=True):
            found.append(run_session(session, classes, stack, _WEAKEST_SCORE, history))
    return answers


def default_threshold(samples: list[Sample], detections: list[Detections]) -> tuple[float, dict[str, float]]:
    """The threshold with the best F1 on the samples, and the model's figures there."""
    best = choose_threshold(samples, detections) or FALLBACK_THRESHOLD
    threshold = round(min(max(best, LOWEST_THRESHOLD), HIGHEST_THRESHOLD), 3)
    figures = score(samples, detections, threshold)["all_frames"]
    scores = {
        "frames": figures["frames"],
        "map50": figures["map50"],
        "map50_95": figures["map50_95"],
        "detection_rate": figures["at_threshold"]["detection_rate"],
        "false_alarms_per_frame": figures["at_threshold"]["false_alarms_per_frame"],
    }
    return threshold, {name: value for name, value in scores.items() if value is not None}
