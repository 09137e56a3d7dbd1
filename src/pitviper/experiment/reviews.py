"""A service's verdicts as they stand when a run starts. The service goes on adding to them, and deleting old clips."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pitviper.data.reviews import reviewed_clips, reviewed_tracklets
from pitviper.errors import InputError
from pitviper.history.database import holding_clips
from pitviper.tracklets import LabelledTracklet


@dataclass(frozen=True)
class Reviews:
    #: Each names its recording SOURCE/ID.
    tracks: Sequence[LabelledTracklet]
    #: A copy of the clips, as WORD/ID.mp4. None if there is no clip.
    clips: Path | None


def read_reviews(state: Path, scratch: Path) -> Reviews:
    with holding_clips(state):
        tracks, clips = reviewed_tracklets(state), reviewed_clips(state)
        for path, word, recording in clips:
            (scratch / word).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, scratch / word / f"{alarm_id(recording)}{path.suffix}")
    if not (tracks or clips):
        raise InputError(f"{state}: no alarm or track has a verdict yet; give some on the service's page")
    return Reviews(tracks, scratch if clips else None)


def alarm_id(recording: str) -> str:
    """Of a track's recording, or of a clip's copy."""
    return recording.rpartition("/")[2]
