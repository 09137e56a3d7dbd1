"""A service's state folder as a dataset: the clips and the tracks that operators have given a verdict."""

import weakref
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pitviper.data.clip_labels import CLIP_LABEL, CLIP_LABELS, EMPTY
from pitviper.data.dataset import DRONE, Dataset
from pitviper.data.folder import FolderDataset
from pitviper.data.layouts.base import Entry as FrameEntry
from pitviper.data.layouts.base import Part, Reader
from pitviper.data.tree import Tree
from pitviper.errors import InputError
from pitviper.history import NOT_DRONE, Entry, History
from pitviper.history.database import clip_path, holding_clips, snapshot
from pitviper.history.reading import attachment, reviewed_entries, tracks_of
from pitviper.specs.data import ReadOptions
from pitviper.tracklets import NO_DRONE, LabelledTracklet
from pitviper.tracklets.files import tracks_from_bytes

LAYOUT = "state"
#: A clip goes on for up to this long after its alarm.
_TAIL_S = 2.0


class ReviewedClip(NamedTuple):
    path: Path
    #: One of `CLIP_LABELS`.
    word: str
    recording: str


def reviewed_tracklets(folder: Path) -> list[LabelledTracklet]:
    """Every stored tracklet that a verdict tells the class of, oldest first, as of one moment.

    A false alarm's verdict holds for all its tracks. A drone's holds for the track in its picture, since a bird may
    have joined the alarm.
    """
    tracklets = []
    with snapshot(folder) as database:
        for entry in reviewed_entries(database):
            tracks = tracks_of(database, entry) if entry.kind == "alarm" else [entry]
            if entry.verdict == DRONE:
                tracks = [track for track in tracks if track.track_id == entry.track_id]
            labels = NO_DRONE if entry.verdict == NOT_DRONE else (str(entry.verdict),)
            for track in tracks:
                if data := attachment(database, track, "tracklet"):
                    (stored,) = tracks_from_bytes(data, f"{folder}, track {track.id}")
                    tracklets.append(LabelledTracklet(stored.tracklet, labels, entry.recording))
    return tracklets


def reviewed_clips(folder: Path) -> list[ReviewedClip]:
    """Those of the reviewed alarms that have ended, oldest first. They stay while `holding_clips(folder)` lasts.

    A false alarm's clip is left out if a drone was reviewed in the same seconds, since it would pass for one without.
    """
    reviewed = History(folder).reviewed()
    drones = [entry for entry in reviewed if entry.verdict == DRONE]
    clips = []
    for alarm in reviewed:
        path, word = clip_path(folder, alarm.id), str(alarm.verdict) if alarm.verdict in CLIP_LABELS else EMPTY
        is_whole = alarm.ended_s is not None and path.is_file()
        if is_whole and (word == DRONE or not any(_shows(alarm, drone) for drone in drones)):
            clips.append(ReviewedClip(path, word, alarm.recording))
    return clips


def open_state(folder: Path, options: ReadOptions) -> Dataset:
    """The reviewed clips, each with one word, as in a folder of sorted clips. Retention spares them meanwhile."""
    # They were stored as the detector saw them, whatever the camera gave.
    options = options.model_copy(update={"black_hot": False, "palette": ReadOptions().palette})
    with ExitStack() as stack:
        stack.enter_context(holding_clips(folder))
        clips = {clip.path.relative_to(folder).as_posix(): clip for clip in reviewed_clips(folder)}
        if not clips:
            raise InputError(f"{folder}: no alarm with a clip has ended and got a verdict; give some on the page")
        parts = [Part(None, partial(_frames, name, clip)) for name, clip in clips.items()]
        dataset = FolderDataset(folder, options, Reader(Tree(folder, clips), options), LAYOUT, parts)
        dataset.white_hot = True
        weakref.finalize(dataset, stack.pop_all().close)
    return dataset


def _frames(name: str, clip: ReviewedClip, reader: Reader) -> list[FrameEntry]:
    """As for any sorted clip, the word counts only for commands that read footage, since it gives no boxes."""
    is_footage = reader.options.unlabelled == "footage"
    meta, site = {CLIP_LABEL: clip.word} if is_footage else {}, clip.recording.rpartition("/")[0]
    frames = reader.video(name)
    return [replace(frame, labelled=is_footage, meta=meta, sequence=clip.recording, site=site) for frame in frames]


def _shows(alarm: Entry, other: Entry) -> bool:
    """Whether an alarm's clip covers some of another entry's time."""
    (start_s, end_s), (other_start_s, other_end_s) = _span_s(alarm), _span_s(other)
    overlaps = start_s - (alarm.clip_lead_s or 0) <= other_end_s and other_start_s <= end_s + _TAIL_S
    return alarm.source == other.source and overlaps


def _span_s(entry: Entry) -> tuple[float, float]:
    start_s = entry.started_s if entry.file is None else entry.clock_s
    return start_s, start_s + entry.duration_s
