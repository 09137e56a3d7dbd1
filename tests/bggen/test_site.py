"""Frames that no person has called empty are searched by the shipped detector, so that no drone becomes scenery."""

import cv2
import numpy as np
import pytest

from pitviper.boxes import as_boxes
from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Step, submit
from pitviper.specs.backgrounds import SiteBackgroundsSpec
from pitviper.specs.data import ReadOptions
from pitviper.steps.backgrounds import site_backgrounds_job
from pitviper_bggen import site
from pitviper_bggen.site import finish_site, fixed_spots, screen_shard
from tests.released.commands import pitviper

LAMP_XY, SKY_LEVEL, FLYING = (120, 30), 70, "frames in which something may fly"


def sky(number, *targets_xy):
    frame = np.full((96, 160), SKY_LEVEL, np.float32)
    for centre in targets_xy:
        cv2.ellipse(frame, centre, (4, 2), 0, 0, 360, 220, cv2.FILLED)
    noise = np.random.default_rng(number).normal(0, 1.5, frame.shape)
    return (cv2.GaussianBlur(frame, (0, 0), 0.8) + noise).astype(np.uint8)


def flight(number):
    return 15 + 11 * number, 70 - 3 * number


def footage(folder, frames):
    (folder / "site").mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / "site" / f"north_{number:03d}.png"), frame)
    return folder / "site"


def backgrounds(site, count=200, **reading):
    frames, out = open_dataset(site, ReadOptions(**reading)), site.with_name("out")
    launcher = InProcessLauncher(Step(SiteBackgroundsSpec, screen_shard, finish_site))
    manifest = submit(site_backgrounds_job(SiteBackgroundsSpec(count=count), frames, out), launcher)
    made = open_dataset(out)
    return manifest, {sample.meta["credit"]: made.pixels(index) for index, sample in enumerate(made.samples)}


@pytest.mark.parametrize("bits", [8, 16])
def test_frames_with_a_drone_are_left_out_and_others_take_their_place(tmp_path, bits):
    frames = [sky(number, flight(number)) if number < 6 else sky(number) for number in range(12)]
    site = footage(tmp_path, frames if bits == 8 else [7000 + 2 * frame.astype(np.uint16) for frame in frames])
    manifest, kept = backgrounds(site, count=6)
    assert list(kept) == [f"north_{number:03d}.png" for number in range(6, 12)]
    assert (manifest["left_out"][FLYING]["count"], manifest["screened"], manifest["painted_over"]) == (6, 12, 0)
    assert np.array_equal(kept["north_006.png"], open_dataset(site).frame(6))


def test_a_lamp_in_every_frame_costs_no_frame_and_hides_no_drone(tmp_path):
    frames = [sky(number, LAMP_XY, *([flight(number)] if number < 4 else [])) for number in range(10)]
    printed = pitviper("backgrounds", "--site", footage(tmp_path, frames), "--out", tmp_path / "out").result
    assert (printed["images"], printed["left_out"][FLYING]["count"], printed["painted_over"]) == (6, 4, 6)
    # It could as well be a drone that hovers.
    first = open_dataset(tmp_path / "out").pixels(0)
    assert first.max() < SKY_LEVEL + 10
    assert np.array_equal(first[:, :100], frames[4][:, :100])


def test_bars_round_the_picture_are_not_stored(tmp_path):
    frames = [sky(number, *([flight(0)] if number == 0 else [])) for number in range(4)]
    _, kept = backgrounds(footage(tmp_path, [np.pad(frame, ((0, 0), (32, 32))) for frame in frames]))
    assert np.array_equal(list(kept.values()), frames[1:])


def test_frames_that_the_user_calls_empty_stay_as_they_are(tmp_path):
    frames = [sky(number, LAMP_XY) for number in range(4)]
    manifest, kept = backgrounds(footage(tmp_path, frames), unlabelled="empty")
    assert np.array_equal(list(kept.values()), frames)
    assert manifest["screened"] == 0


def test_footage_with_a_drone_throughout_is_refused_and_the_advice_works(tmp_path):
    site = footage(tmp_path, [sky(number, flight(number)) for number in range(6)])
    with pytest.raises(InputError, match=r"each of the 6 frames.*--unlabelled empty --overwrite"):
        backgrounds(site)
    advised = "--unlabelled", "empty", "--overwrite"
    assert pitviper("backgrounds", "--site", site, *advised, "--out", tmp_path / "out").result["images"] == 6


def test_a_models_word_that_a_frame_is_empty_is_checked(tmp_path):
    site = footage(tmp_path, [sky(0, flight(0)), sky(1)])
    images = "".join(f'<image id="{number}" name="north_00{number}.png" width="160" height="96"/>' for number in (0, 1))
    (site / "cvat.xml").write_text(
        f"<annotations><version>1.1</version><meta><labelled_by>model</labelled_by></meta>{images}</annotations>"
    )
    assert open_dataset(site).labelled
    assert list(backgrounds(site)[1]) == ["north_001.png"]


def test_many_frames_are_searched_in_shards_and_stored_in_order(tmp_path):
    manifest, kept = backgrounds(footage(tmp_path, [sky(number)[:32, :32] for number in range(204)]), count=51)
    assert list(kept) == [f"north_{number:03d}.png" for number in range(0, 204, 4)]
    assert (manifest["screened"], len(manifest["files"])) == (204, 2)


def test_a_spot_is_fixed_if_it_recurs_even_where_it_flickers():
    lamp = [50, 50, 58, 54]
    suspects = [as_boxes([[5 * number, 9, 5 * number + 8, 13], *[lamp] * (number % 3 == 0)]) for number in range(20)]
    assert fixed_spots(suspects).tolist() == [lamp]
    assert len(fixed_spots(suspects[:4])) == 0


def test_a_cluttered_site_still_gives_backgrounds(real_data, tmp_path):
    (tmp_path / "site").mkdir()
    for path in sorted((real_data / "land").rglob("*.jpg"))[::4]:
        (tmp_path / "site" / path.name).write_bytes(path.read_bytes())
    _, kept = backgrounds(tmp_path / "site")
    assert len(kept) >= 2


def test_where_every_frame_has_suspects_the_faint_ones_are_painted_over():
    boxes = as_boxes([[10 * place, 5, 10 * place + 3, 8] for place in range(5)])
    faint, with_a_clear_one = site.Suspects(boxes, np.zeros(5, bool)), site.Suspects(boxes, np.arange(5) == 2)
    usable = site._empty_frames({0: faint, 1: with_a_clear_one}, dict.fromkeys((0, 1), as_boxes([])))
    assert {index: painted.tolist() for index, painted in usable.items()} == {0: boxes.tolist()}
