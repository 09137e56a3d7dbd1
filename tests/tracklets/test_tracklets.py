import numpy as np
import pytest

from pitviper.errors import InputError
from pitviper.tracklets import NO_DRONE, PATCH_PX, LabelledTracklet, TrackletRecorder
from pitviper.tracklets.files import tracks_from_bytes, tracks_to_bytes
from pitviper.tracklets.tracklet import ARRAY_NAMES

FRAME = np.random.default_rng(0).integers(0, 256, (200, 300), np.uint8)


def recorded(boxes_xyxy, shift_xy=(1.0, 0.0)):
    recorder = TrackletRecorder()
    for number, box_xyxy in enumerate(boxes_xyxy):
        recorder.see(FRAME, np.array(box_xyxy, float), number / 30, np.array(shift_xy))
    return recorder


def test_a_small_target_s_patch_is_the_frame_s_own_pixels():
    tracklet = recorded([[98.2, 48, 102.2, 52]]).tracklet()
    assert np.array_equal(tracklet.patches[0], FRAME[38:62, 88:112])
    assert tracklet.centres_xy.tolist() == [[100, 50]]


@pytest.mark.parametrize("box_xyxy", [[-3, -3, 2, 2], [295, 195, 305, 205], [0, 0, 300, 200], [-90, -90, -80, -80]])
def test_a_box_at_or_over_the_edge_gives_a_whole_patch(box_xyxy):
    assert recorded([box_xyxy]).tracklet().patches.shape == (1, PATCH_PX, PATCH_PX)


def test_the_window_grows_with_the_target_but_not_with_its_wing_beats():
    beating = recorded([[100, 100, 130 + 12 * (number % 2), 120] for number in range(30)]).tracklet()
    nearing = recorded([[100, 100, 110 + 2 * number, 105] for number in range(40)]).tracklet()
    assert len(set(beating.sides_px)) == 1
    assert nearing.sides_px[0] == PATCH_PX
    assert nearing.sides_px[-1] > 88


def test_the_ground_s_motion_is_kept_through_missed_and_skipped_frames():
    recorder = recorded([[10, 10, 14, 14]] * 4)
    recorder.miss(np.array([5.0, 0]))
    recorder.see(FRAME, np.array([10.0, 10, 14, 14]), 1, np.array([1.0, 0]))
    recorder.see(FRAME, np.array([10.0, 10, 14, 14]), 2, None)
    tracklet = recorder.tracklet()
    assert tracklet.ground_shifts_xy[:, 0].tolist() == [1, 1, 1, 1, 6, 0]
    assert tracklet.is_aligned.tolist() == [True] * 5 + [False]
    assert tracklet[::2].ground_shifts_xy[:, 0].tolist() == [1, 2, 7]
    assert recorder.tracklet(latest_s=1).times_s.tolist() == [1, 2]


def test_a_shard_gives_its_tracks_back():
    tracks = [
        LabelledTracklet(recorded([[10, 10, 14, 14]] * 3).tracklet(), ("drone",), "natt/ö.mp4"),
        LabelledTracklet(recorded([[50, 10, 94, 44]] * 5).tracklet(), NO_DRONE, is_synthetic=True),
    ]
    for before, after in zip(tracks, tracks_from_bytes(tracks_to_bytes(tracks), "shard"), strict=True):
        assert vars(before) | {"tracklet": None} == vars(after) | {"tracklet": None}
        assert all(
            np.array_equal(getattr(before.tracklet, name), getattr(after.tracklet, name)) for name in ARRAY_NAMES
        )
    assert tracks_from_bytes(tracks_to_bytes([]), "shard") == []
    with pytest.raises(InputError, match="shard: these tracks are damaged"):
        tracks_from_bytes(tracks_to_bytes(tracks)[:-40], "shard")
