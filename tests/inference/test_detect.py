import json
import os
import resource
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.data.findings import Findings
from pitviper.errors import InputError
from pitviper.imaging.drawing import DETECTION_BGR
from pitviper.model import SHIPPED_MODEL
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import TrackSpec
from pitviper_inference.detect.annotating import annotate
from pitviper_inference.detect.detecting import detect_sources
from pitviper_inference.detect.outputs import detect_outputs
from tests.core.helpers import contents
from tests.run.helpers import clip, write_coco


def detect_source(spec, detector, source, reading):
    yield from detect_sources(spec, detector, [source], reading, findings := Findings())
    assert not findings.failures()


def spot(x=30, level=204, size_wh=(65, 49)):
    frame = np.full(size_wh[::-1], 20, np.uint8)
    frame[25, x] = level
    return frame


def write_video(path, frames, times_ms=None):
    """Lossless, so that the brightest pixel stays where it is."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=25)
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt, stream.codec_context.time_base = "gray", Fraction(1, 1000)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format="gray")
            frame.pts, frame.time_base = times_ms[number] if times_ms else 40 * number, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/a.png"), spot())
    cv2.imwrite(str(tmp_path / "in/a.tif"), spot(level=102, size_wh=(130, 60)))
    write_video(tmp_path / "in/b.mkv", [spot(x) for x in (20, 30, 40)], [0, 40, 400])
    return tmp_path / "in"


def test_without_a_model_the_shipped_one_is_used_and_named(cli, tmp_path):
    cv2.imwrite(str(path := tmp_path / "a.png"), frame := spot())
    expected = Detector(SHIPPED_MODEL).detect(frame, 0).to_json()
    for flags in ((), ("--model", "shipped")):
        result = cli("detect", path, "--json", "--min-score", 0, *flags)
        assert json.loads(result.stdout)["detections"][0]["box_xyxy"] == expected[0]["box_xyxy"]
        assert ("using the shipped detector" in result.stderr) == (not flags)


@pytest.fixture
def draw(model):
    def draw(source, out, overwrite=False):
        with detect_outputs([source], out, None, overwrite, DetectSpec()) as (output,):
            for result in detect_source(DetectSpec(), Detector(model), source, ReadOptions()):
                output.add(result)

    return draw


def test_json_has_a_line_for_every_frame(cli, model, folder):
    lines = [json.loads(line) for line in cli("detect", folder, "--model", model, "--json").stdout.splitlines()]
    assert lines[:2] == [
        {
            "source": "a.png",
            "frame": 0,
            "detections": [{"label": "drone", "score": 0.8, "box_xyxy": [25.5, 20.5, 35.5, 30.5]}],
        },
        {"source": "a.tif", "frame": 0, "detections": []},
    ]
    video = [(line["source"], line["frame"], line["detections"][0]["box_xyxy"][0]) for line in lines[2:]]
    assert video == [("b.mkv", 0, 15.5), ("b.mkv", 1, 25.5), ("b.mkv", 2, 35.5)]


def test_min_score_replaces_the_model_s_threshold(cli, model, folder):
    assert cli("detect", folder / "a.tif", "--model", model, "--min-score", "0.3").stdout.startswith(
        "a.tif: drone 0.40"
    )
    assert "min_score" in cli("detect", folder, "--model", model, "--min-score", "30", code=2).stderr


@pytest.mark.parametrize(
    ("pixels", "black_hot"),
    [
        (cv2.cvtColor(spot(), cv2.COLOR_GRAY2BGR), False),
        (cv2.cvtColor(spot(), cv2.COLOR_GRAY2BGRA), False),
        (np.where(spot() > 20, 7760, 7700).astype(np.uint16), False),
        (255 - spot(), True),
    ],
)
def test_every_way_of_saving_a_frame_gives_the_same_box(model, tmp_path, pixels, black_hot):
    cv2.imwrite(str(tmp_path / "a.png"), pixels)
    reading = ReadOptions(black_hot=black_hot)
    (result,) = detect_source(DetectSpec(min_score=0), Detector(model), tmp_path / "a.png", reading)
    assert result.detections.boxes_xyxy.tolist() == [[25.5, 20.5, 35.5, 30.5]]


def test_the_video_suits_browsers_and_keeps_its_times(cli, model, folder, tmp_path):
    cli("detect", folder / "b.mkv", "--model", model, "--out", tmp_path / "out.mp4")
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(tmp_path / "out.mp4")) as container:
        codec, frames = container.streams.video[0].codec_context, list(container.decode(video=0))
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 66, 50)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.4])
    blue, _, red = frames[2].to_ndarray(format="bgr24")[22:30, 35].mean(axis=0)
    assert red > blue + 60
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.mp4"]


def test_frames_of_many_files_and_sizes_make_one_video(draw, folder, tmp_path):
    draw(folder, tmp_path / "all.MP4")
    with av.open(str(tmp_path / "all.MP4")) as container:
        assert [frame.time for frame in container.decode(video=0)] == pytest.approx([0, 0.1, 0.2, 0.24, 0.6])


def test_a_folder_gets_a_file_for_each_and_keeps_the_user_s_own(draw, folder, tmp_path):
    out = tmp_path / "out"
    draw(folder, out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        draw(folder, out)
    draw(folder, out, overwrite=True)
    assert sorted(contents(out)) == ["a.png", "a.tif.png", "b.mkv.mp4", "notes.txt"]
    draw(folder / "a.png", tmp_path / "one.png")
    assert tuple(cv2.imread(str(tmp_path / "one.png"))[25, 25]) == DETECTION_BGR


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("in/a.png", "in/a.png", "would replace"),
        ("in/a.png", "link.png", "would replace"),
        ("in/a.png", "in", "would replace"),
        ("in", "in/drawn", "mix with its frames"),
        ("in/b.mkv", "old.png", "several frames"),
        ("in/b.mkv", "out.avi", "give an .mp4"),
    ],
)
def test_a_refusal_changes_nothing(draw, folder, tmp_path, source, out, message):
    (tmp_path / "link.png").symlink_to(folder / "a.png")
    (tmp_path / "old.png").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        draw(tmp_path / source, tmp_path / out, overwrite=True)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_no_video(cli, model, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (30, 128, 128), np.uint8)
    source = write_video(tmp_path / "in.mkv", list(noise))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = cli("detect", source, "--model", model, "--out", tmp_path / "out.mp4", code=1, preexec_fn=small_disk)
    assert "free some space" in result.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_a_closed_pipe_is_quiet(model, folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "pitviper", "detect", folder, "--model", model, "--json"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert result.stderr == b""


def flight(frames=8):
    return [spot(10 + 12 * number, size_wh=(160, 50)) for number in range(frames)]


def tracked(model, source, **settings):
    return list(detect_source(DetectSpec(track=TrackSpec(), **settings), Detector(model), source, ReadOptions()))


def test_tracks_have_ids_events_and_a_mot_file_that_opens_as_labels(cli, model, tmp_path):
    video = write_video(tmp_path / "flight.mkv", flight())
    arguments = ("detect", video, "--model", model, "--track", "--json", "--mot", tmp_path / "flight.txt")
    result = cli(*arguments, "--out", tmp_path / "out.mp4")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [[detection["track_id"] for detection in line["detections"]] for line in lines] == [[], []] + [[1]] * 6
    assert [(line["frame"], event["kind"]) for line in lines for event in line["events"]] == [
        (2, "started"),
        (7, "ended"),
    ]
    assert "6 of 8 frames, in 1 track" in result.stderr
    for sample, line in zip(open_dataset(video).samples, lines, strict=True):
        assert sample.boxes_of("drone").tolist() == [detection["box_xyxy"] for detection in line["detections"]]
        assert list(sample.track_ids or ()) == [detection["track_id"] for detection in line["detections"]]
    assert "add --overwrite" in cli(*arguments, code=2).stderr


def test_tracks_end_with_their_recording_and_each_gets_a_mot_file(model, tmp_path):
    source = tmp_path / "in"
    (source / "stills").mkdir(parents=True)
    write_video(source / "a.mkv", flight(4))
    write_video(source / "empty.mkv", [spot(level=21)] * 3)
    for number, frame in enumerate(flight(12)):
        cv2.imwrite(str(source / f"stills/{number}.png"), frame)
    results = tracked(model, source)

    def write(out):
        with detect_outputs([source], None, out, False, DetectSpec()) as (output,):
            for result in results:
                output.add(result)

    write(tmp_path / "mot")
    rows = {
        path.name: [row.split(",")[:2] for row in path.read_text().split()] for path in (tmp_path / "mot").glob("*.txt")
    }
    assert rows == {
        "a.txt": [["3", "1"], ["4", "1"]],
        "empty.txt": [],
        "stills.txt": [[str(n), "2"] for n in range(3, 13)],
    }
    with pytest.raises(InputError, match="several recordings"):
        write(tmp_path / "all.txt")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "mot"]


def test_a_dataset_s_sequences_are_tracked_apart(model, tmp_path):
    write_coco(tmp_path / "val", clip(0, frames=4, name="first"), clip(0, frames=4, name="second"))
    results = tracked(model, tmp_path / "val/annotations.json")
    assert [result.tracked.track_ids for result in results] == [(), (), (1,), (1,), (), (), (2,), (2,)]


def test_a_trail_is_drawn_up_to_its_target(model, tmp_path):
    picture = annotate(tracked(model, write_video(tmp_path / "a.mkv", flight()))[-1]).astype(int)
    assert (picture[25, 12:85, 2] > picture[25, 12:85, 0] + 100).all()
    assert picture[25, 94].tolist() == [204] * 3


def test_zones_apply_without_tracking_and_stills_say_why_they_have_no_track(cli, model, folder):
    result = cli("detect", folder / "b.mkv", "--model", model, "--ignore", "0,0,0.4,1", "--ignore", "0.55,0,1,1")
    assert result.stdout == "b.mkv frame 1: drone 0.80 at (30, 26)\n"
    assert "leave --track out" in cli("detect", folder / "a.png", "--model", model, "--track").stderr


def test_evaluate_counts_what_the_model_is_known_to_find(cli, model, tmp_path):
    write_coco(tmp_path / "val", clip(0, frames=3), clip(1, "bird", frames=1))
    scores = json.loads(cli("evaluate", tmp_path / "val", "--model", model, "--json").stdout)
    assert scores["drone_frames"]["at_threshold"]["detection_rate"] == 1
    assert scores["all_frames"]["at_threshold"]["precision"] == 0.75
    assert [mistake["label"] for mistake in scores["false_alarms"]] == ["bird"]
    text = cli("evaluate", tmp_path / "val", "--model", model, "--min-score", "1").stdout
    assert "not available" in text
    assert "The threshold is 1." in text
    assert "model.json" in cli("evaluate", tmp_path / "val", "--model", tmp_path, code=2).stderr
