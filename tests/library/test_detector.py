"""`from pitviper import Detector`. The model finds the brightest spot, unless a test takes the shipped one."""

import json
import subprocess
import sys
from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pitviper import Detector, FootageWarning, InputError
from pitviper.cli import app
from pitviper.conditioning import Conditioner
from pitviper.pipeline import Pipeline
from pitviper.specs.tracking import TrackSpec
from pitviper.tracking import Tracker
from tests.inference.test_detect import write_video
from tests.serving.helpers import flight, make_model, sky

pytestmark = pytest.mark.filterwarnings("ignore::pitviper.FootageWarning")

STILL = sky((30, 20))
FRAMES = list(flight(14))
BGR = cv2.cvtColor(STILL, cv2.COLOR_GRAY2BGR)
COUNTS = STILL.astype(np.uint16) * 4 + 7000


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def detector(model):
    return Detector(str(model), threads=1)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "flight é.mkv"
    write_video(path, FRAMES)
    return path


def assert_finds_the_spot(result):
    assert result.labels == ("drone",)
    np.testing.assert_allclose(result.boxes_xyxy.reshape(2, 2).mean(0), (30.5, 20.5), atol=2)


def test_importing_the_package_loads_no_library():
    code = "import sys, pitviper; print(*sys.modules); assert 'Detector' in dir(pitviper)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("pitviper.", "pitviper_", "numpy", "cv2", "pydantic"))] == []


@pytest.mark.parametrize(
    "image",
    [
        STILL,
        STILL[..., None],
        np.asfortranarray(STILL),
        STILL.astype(np.int64),
        STILL.astype(np.float32),
        STILL / 255,
        STILL.astype(np.uint16) * 257,
        STILL.tolist(),
        BGR,
        cv2.cvtColor(STILL, cv2.COLOR_GRAY2BGRA),
        Image.fromarray(STILL),
        Image.fromarray(STILL).convert("P"),
        Image.fromarray(STILL).convert("LA"),
        Image.fromarray(STILL).convert("RGBA"),
    ],
)
def test_every_form_of_a_picture_gives_one_result(detector, image):
    result = detector.detect(image)
    assert_finds_the_spot(result)
    assert result.to_json() == detector.detect(STILL).to_json()


@pytest.mark.parametrize(
    "image",
    [COUNTS, COUNTS.astype(">u2"), COUNTS.astype(np.int32), COUNTS / 100 - 60, Image.fromarray(COUNTS)],
    ids=["counts", "big-endian", "int32", "celsius", "pillow"],
)
def test_deep_arrays_give_what_their_files_give(model, tmp_path, image):
    detector = Detector(model, min_score=0.1)
    np.save(tmp_path / "frame.npy", np.asarray(image))
    from_array, from_file = detector.detect(image), detector.detect(tmp_path / "frame.npy")
    assert_finds_the_spot(from_array)
    np.testing.assert_array_equal(from_array.frame, from_file.frame)


def test_paths_may_be_strings_and_begin_at_home(detector, tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "sky.png"), STILL)
    monkeypatch.setenv("HOME", str(tmp_path))
    for path in (tmp_path / "sky.png", str(tmp_path / "sky.png"), "~/sky.png"):
        result = detector.detect(path)
        assert_finds_the_spot(result)
        assert (result.source, result.track_ids) == ("sky.png", ())


def test_arrays_are_bgr_and_pillow_images_rgb(model, detector):
    inferno = cv2.applyColorMap(STILL, cv2.COLORMAP_INFERNO)
    with pytest.raises(InputError, match="looks like the inferno palette"):
        detector.detect(inferno)
    for image in (inferno, Image.fromarray(inferno[..., ::-1])):
        assert_finds_the_spot(Detector(model, palette="inferno").detect(image))


def test_the_options_reach_the_pipeline(model):
    assert_finds_the_spot(Detector(model, black_hot=True).detect(255 - STILL))
    assert len(Detector(model, min_score=1).detect(STILL // 2)) == 0
    assert len(Detector(model, zones=[(0, 0, 0.9, 0.9)]).detect(STILL)) == 0
    with pytest.raises(InputError, match="min_score"):
        Detector(model, min_score=50)
    with pytest.raises(InputError, match="sensitivity"):
        Detector(model).track(FRAMES, sensitivity=2)


def test_a_video_gives_what_the_command_prints(model, detector, video):
    printed = CliRunner().invoke(app, ["detect", str(video), "--model", str(model), "--track", "--json"]).stdout
    results = list(detector.track(str(video)))
    assert json.loads(json.dumps([result.to_json() for result in results])) == [*map(json.loads, printed.splitlines())]
    assert [result.frame_number for result in results] == list(range(len(FRAMES)))
    assert (results[-1].labels, results[-1].track_ids) == (("drone",), (1,))


def reused_buffer():
    buffer = np.empty_like(FRAMES[0])
    for frame in FRAMES:
        buffer[:] = frame
        yield buffer


@pytest.mark.parametrize(
    "frames",
    [
        lambda: FRAMES,
        lambda: np.stack(FRAMES),
        lambda: np.stack([FRAMES] * 3, axis=-1),
        lambda: ((np.float32(number / 30), frame) for number, frame in enumerate(FRAMES)),
        reused_buffer,
    ],
    ids=["list", "stack", "colour stack", "pairs", "one buffer"],
)
def test_arrays_are_tracked_as_their_video_is(detector, video, frames):
    for result, expected in zip(list(detector.track(frames())), detector.track(video), strict=True):
        assert result.track_ids == expected.track_ids
        np.testing.assert_allclose(result.boxes_xyxy, expected.boxes_xyxy, atol=0.5)
        np.testing.assert_allclose(result.frame, expected.frame, atol=2)


def test_a_live_camera_is_answered_frame_by_frame_and_hears_of_its_faults(detector):
    taken = []

    def capped_camera():
        while True:
            taken.append(len(taken) / 2)
            yield taken[-1], np.full_like(STILL, 90)

    with pytest.warns(FootageWarning, match="the picture is flat"):
        assert [len(taken) for _ in islice(detector.track(capped_camera()), 20)] == list(range(1, 21))


def test_a_broken_file_is_raised_after_the_whole_ones(detector, video, tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"no video")
    (tmp_path / "b.mkv").write_bytes(video.read_bytes())
    results = detector.track(tmp_path)
    assert {result.source for result in islice(results, len(FRAMES))} == {"b.mkv"}
    with pytest.raises(InputError, match=r"a\.mp4"):
        next(results)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "what OpenCV gives"),
        ("absent.png", "absent.png"),
        ("", "the path is empty"),
        ("rtsp://viewer:hunter2@127.0.0.1/1", "^an address is no file"),
        (b"\x89PNG", "give numbers"),
        ([], r"shape \(0,\)"),
        (STILL > 100, "bool values"),
        (np.stack(FRAMES), "several frames to `track`"),
        (np.zeros((0, 64), np.uint8), r"shape \(0, 64\)"),
        (np.full((48, 64), np.nan), "no finite number"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_image_is_refused_by_its_cause(detector, image, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        detector.detect(image)
    assert "hunter2" not in str(refusal.value)


def test_stills_and_videos_are_not_mixed_up(detector, video):
    with pytest.raises(InputError, match="give it to `track`"):
        detector.detect(video)
    for image in (STILL, BGR, Image.fromarray(STILL), 0):
        with pytest.raises(InputError, match="give a single image to `detect`"):
            next(detector.track(image))
    for series, cause in (([], "holds no frame"), (video.parent.glob("*"), "give paths as one list")):
        with pytest.raises(InputError, match=cause):
            next(detector.track(series))
    for pair in ((True, STILL), (STILL, 0.1), (float("nan"), STILL)):
        with pytest.raises(InputError, match="its time in seconds"):
            next(detector.track([pair]))


def test_a_result_draws_itself(detector, tmp_path):
    result = detector.detect(STILL)
    picture = result.plot()
    assert (picture.shape, picture.dtype) == (BGR.shape, np.uint8)
    x0, y0 = np.rint(result.boxes_xyxy[0, :2]).astype(int)
    assert picture[y0, x0 - 1].tolist() == [0, 140, 255]
    result.save(str(tmp_path / "found.PNG"))
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "found.PNG")), picture)
    assert result._repr_png_() == (tmp_path / "found.PNG").read_bytes()
    assert repr(result).startswith("<Result array: drone ")
    with pytest.raises(InputError, match=r"give a \.png"):
        result.save(tmp_path / "found.mp4")


def test_the_shipped_detector_follows_a_real_flight(real_data):
    clip = real_data / "halmstad/clips/IR_DRONE_146"
    rows = np.loadtxt(clip.with_suffix(".csv"), delimiter=",")
    *_, result = islice(Detector().track(f"{clip}.mp4"), 30)
    labelled_xywh = rows[rows[:, 0] == 30, 2:6]
    offsets_xy = result.boxes_xyxy.reshape(-1, 1, 2, 2).mean(2) - labelled_xywh[:, :2]
    assert ((offsets_xy > 0) & (offsets_xy < labelled_xywh[:, 2:])).all(axis=2).any()
    assert result.time_s == pytest.approx(29 / 30, abs=0.01)


def test_the_stages_can_still_be_run_by_hand(detector):
    """As the manual of 0.2.0 shows them."""
    model, conditioner = detector.runtime, Conditioner()
    pipeline, tracker = Pipeline(model, track=TrackSpec()), Tracker(model.card.threshold)
    for number, frame in enumerate(FRAMES):
        by_pipeline = pipeline.process(frame, number / 30).tracked
        by_tracker = tracker.update(model.detect(frame, tracker.min_score), number / 30, frame)
        assert len(model.detect(conditioner.condition(frame)).boxes_xyxy) == 1
    assert by_pipeline.track_ids == by_tracker.track_ids == (1,)
    assert [event.kind for event in (*pipeline.finish(), *tracker.finish())] == ["ended", "ended"]
