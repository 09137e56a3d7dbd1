"""Pictures of the tracks that a model got wrong, each a row of its patches from first to last."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.experiment.nodes.footage import FoundTracks
from pitviper.imaging.drawing import contact_sheet, to_picture
from pitviper.report.page import picture_uri
from pitviper.tracklets import Tracklet
from pitviper.tracklets.files import read_tracks

_PATCHES, _ZOOM = 8, 3
#: A track with less contrast than this is not stretched further, or noise would look like a target.
_LEAST_SPAN_LEVELS = 40


def worst_tracks(found: FoundTracks, count: int) -> dict[str, list[dict[str, Any]]]:
    """The longest missed flights and false alarms. Each recording shows its worst before any shows a second."""
    rows, tracks = found.manifest["tracks"], read_tracks(found.folder)
    tracklets = {(row["recording"], row["track_id"]): track.tracklet for row, track in zip(rows, tracks, strict=True)}
    faults: dict[str, list[list[dict[str, Any]]]] = defaultdict(list)
    for place, recording in enumerate(found.manifest["recordings"]):
        missed = [flight for flight in recording["flights"] if not flight["alarmed"]]
        for kind, entries in (("missed", missed), ("false", recording["false_tracks"])):
            cases = [
                {**entry, "name": recording["name"], "tracklet": tracklets.get((place, entry["track_id"]))}
                for entry in entries
            ]
            faults[kind].append(sorted(cases, key=_length, reverse=True))
    return {kind: [_shown(case) for case in islice(_in_turns(faults[kind]), count)] for kind in ("missed", "false")}


def strip(tracklet: Tracklet) -> Array:
    """Evenly spaced patches, with one stretch of contrast for all, so that flicker still shows."""
    patches = tracklet.patches[np.linspace(0, len(tracklet) - 1, _PATCHES).round().astype(int)]
    darkest = int(patches.min())
    gain = 255 / max(int(patches.max()) - darkest, _LEAST_SPAN_LEVELS)
    stretched = (cv2.convertScaleAbs(patch - darkest, alpha=gain) for patch in patches)
    return contact_sheet([to_picture(patch, _ZOOM) for patch in stretched], _PATCHES, gap_px=2)


def _length(case: dict[str, Any]) -> int:
    """A flight's own frames, or else the track's."""
    return int(case.get("frames") or len(case["tracklet"] or ()))


def _in_turns(by_recording: list[list[dict[str, Any]]]) -> Iterator[dict[str, Any]]:
    for turn in zip_longest(*by_recording):
        yield from sorted(filter(None, turn), key=_length, reverse=True)


def _shown(case: dict[str, Any]) -> dict[str, Any]:
    tracklet = case["tracklet"]
    return {
        "name": case["name"],
        "started_s": case["started_s"],
        "on": case.get("on"),
        "duration_s": tracklet and tracklet.duration_s,
        "uri": tracklet and picture_uri(strip(tracklet)),
    }
