"""What reaches the network, and what it is asked to say."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitviper.boxes import as_boxes, centres_xy, sizes_wh
from pitviper.data import Sample
from pitviper.specs.train import Augmentation, Loss, Network, TrainSpec
from pitviper_trainer.families.pitnet.augment import vary_tones
from pitviper_trainer.families.pitnet.crops import Sampler, collate, cut_crop
from pitviper_trainer.families.pitnet.frame_cache import CachedFrame, FrameCache, find_blobs
from pitviper_trainer.families.pitnet.loss import detection_loss
from pitviper_trainer.families.pitnet.mining import mine_hard_negatives
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.staging import IGNORED, Crop
from pitviper_trainer.frames import split_frames
from tests.trainer.helpers import Fixed, scene, store_dataset, tiny_spec

CPU = torch.device("cpu")
#: Crops then keep their grey levels.
STILLS = {"still_share": 1, "ground_share": 0}


def pool_of(dataset, max_bytes=1e9):
    cache = FrameCache(split_frames([dataset])[0], ("drone", "bird"), max_bytes, np.random.default_rng(0))
    cache.move_to(0)
    return cache


def frame_with(box, level=0, shape=(200, 240)):
    pixels = np.full(shape, level, np.uint8)
    if box:
        pixels[box[1] : box[3], box[0] : box[2]] = 200
    return Sample("a", shape[::-1], as_boxes(box), ("drone",) if box else ()), pixels


def batch_of(boxes, labelled=(True, True)):
    crop = Crop(np.zeros((3, 64, 64), np.uint8), as_boxes(boxes), np.zeros(len(boxes), int), np.array(labelled))
    return collate([crop], CPU)


@given(st.integers(0, 2**32), st.integers(0, 80), st.integers(0, 40), st.integers(2, 150), st.integers(2, 150))
def test_boxes_follow_their_pixels_and_none_is_lost(seed, x, y, width, height):
    sample, pixels = frame_with([x, y, x + width, y + height], shape=(240, 240))
    stack = np.stack([pixels, pixels, 0 * pixels])
    scene = CachedFrame(stack, sample.boxes_xyxy, np.array([0]), np.array([True]), np.zeros((0, 2)), np.zeros(0))
    spec = Augmentation(zoom=2, zoom_share=0.8, upside_down_share=0.5)
    crop = cut_crop(scene, centres_xy(scene.boxes_xyxy)[0], max(width, height), 64, spec, np.random.default_rng(seed))
    batch = collate([crop], CPU)
    assert batch.classes.tolist() == [[0]]
    np.testing.assert_array_equal(crop.pixels[1:], [crop.pixels[0], 0 * crop.pixels[0]])
    warm = crop.pixels[0] / crop.pixels[0].sum()
    centre = [warm.sum(axis) @ (np.arange(64) + 0.5) for axis in (0, 1)]
    np.testing.assert_allclose(centres_xy(batch.boxes_xyxy[0].numpy())[0], centre, atol=0.6)
    assert sizes_wh(crop.boxes_xyxy).prod() == pytest.approx(crop.pixels[0].sum() / 200, rel=0.3, abs=1)


def test_a_box_under_a_pixel_still_teaches():
    logits, codes = torch.full((1, 2, 16, 16), -4.0, requires_grad=True), torch.zeros(1, 4, 16, 16)
    loss = detection_loss(logits, codes, batch_of([[21.9, 42, 22.1, 42]]), Loss())
    loss.sum().backward()
    assert loss.isfinite().all()
    assert np.unravel_index(logits.grad.argmin(), logits.shape) == (0, 0, 10, 5)


def test_empty_frames_and_frames_smaller_than_a_crop_are_trained_on(tmp_path):
    frames = [
        frame_with([5, 5, 7, 7], 10),
        frame_with([5, 5, 9, 8], 20, (20, 30)),
        frame_with([], 30),
        frame_with([], 40),
    ]
    sampler = Sampler(pool_of(store_dataset(tmp_path, frames)), None, tiny_spec(batch_size=64, augmentation=STILLS))
    batches = [sampler.batch(np.random.default_rng(step), CPU) for step in range(20)]
    assert {int(crop.median()) for batch in batches for crop in batch.crops} == {10, 20, 30, 40}


def test_replay_has_its_share_however_large_it_is(tmp_path):
    own = pool_of(store_dataset(tmp_path / "own", [frame_with([5, 5, 9, 9], 10)]))
    replay = pool_of(store_dataset(tmp_path / "replay", [frame_with([5, 5, 9, 9], 20)] * 30))
    sampler = Sampler(own, replay, tiny_spec(batch_size=200, replay_share=0.25, augmentation=STILLS))
    levels = [int(crop.median()) for step in range(8) for crop in sampler.batch(np.random.default_rng(step), CPU).crops]
    assert levels.count(20) / len(levels) == pytest.approx(0.25, abs=0.05)


def test_the_pool_is_bounded_and_passes_through_every_frame(synthetic):
    cache, seen = pool_of(synthetic, max_bytes=30 * 96 * 80), set()
    for tenth in range(10):
        cache.move_to(tenth / 10)
        assert len(cache.loaded) == 30
        assert set(cache.objects.frames) <= set(cache.loaded)
        seen |= set(cache.loaded)
    assert len(seen) == 190


def test_blobs_are_found_and_horizons_are_not():
    pixels = np.full((100, 150), 50, np.uint8)
    pixels[60:], pixels[20:23, 130:133] = 200, 90
    points_xy, contrasts = find_blobs(pixels)
    assert (points_xy[0].tolist(), contrasts[0], contrasts[1:].max()) == ([131.5, 21.5], 40, 0)


def test_mining_keeps_false_alarms_of_labelled_classes_only(tmp_path):
    cache = pool_of(store_dataset(tmp_path, [frame_with([8, 8, 14, 14], shape=(64, 64))]))
    on_the_drone, false, weak, bird = (0, 2, 2, 3.0), (0, 10, 5, 1.0), (0, 13, 13, -5.0), (1, 6, 12, 3.0)
    mine_hard_negatives(Fixed(on_the_drone, false, weak, bird), cache, 1e6, np.random.default_rng(0), CPU)
    assert list(cache.hard_negatives) == [(0, 22.0, 42.0, 12.0)]


def test_a_large_false_alarm_is_shown_in_crops_that_hold_it(tmp_path):
    sample, pixels = frame_with([2, 2, 6, 6], shape=(500, 500))
    pixels[300:330, 300:420] = 90
    cache = pool_of(store_dataset(tmp_path, [(sample, pixels)]))
    cache.hard_negatives.append((0, 360.0, 315.0, 120.0))
    sampling = {"sizes": [{"side_px": 160, "weight": 1}], "target_share": 0, "clutter_share": 0, "mined_share": 1}
    spec = TrainSpec(sampling=sampling, augmentation={"zoom": 1, **STILLS})
    crops = Sampler(cache, None, spec).batch(np.random.default_rng(0), CPU).crops
    assert (crops[:, 0] == 90).sum(dim=(1, 2)).tolist() == [30 * 120] * 5


def test_a_perfect_answer_costs_nothing_at_the_centre():
    logits, codes = torch.full((1, 2, 16, 16), -30.0), torch.zeros(1, 4, 16, 16)
    batch = batch_of([[16, 36, 28, 48]])
    missed = detection_loss(logits, codes, batch, Loss(class_weight=1))
    # The bump is a Gaussian with a deviation of 2.4 px, and a 12 px box's offsets are in units of 7 px.
    logits[0, 0, 10, 5] = 30
    for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        logits[0, 0, 10 + dy, 5 + dx] = torch.tensor(np.exp(-16 / 11.52)).logit()
        codes[0, :2, 10 + dy, 5 + dx] = torch.tensor([dx, dy]) * -4 / 7
    assert (missed > 0.5).all()
    assert (detection_loss(logits, codes, batch, Loss()) < 1e-5).all()


def test_an_object_mostly_outside_the_crop_is_neither_target_nor_background():
    batch, network = batch_of([[56, 20, 86, 40]]), Fixed((0, 7, 15, 5.0))
    assert batch.classes.tolist() == [[IGNORED]]
    assert detection_loss(*network(None), batch, Loss()).sum() == 0
    assert detection_loss(*network(None), batch_of([]), Loss()).sum() > 1


def test_the_background_weight_counts_only_away_from_objects():
    def added(peak, weight):
        losses = (detection_loss(*Fixed(*peaks)(None), batch, Loss(background_weight=weight)) for peaks in ([peak], []))
        return float((next(losses) - next(losses))[0])

    batch, far_off, on_the_drone = batch_of([[16, 36, 28, 48]]), (0, 2, 12, 1.0), (1, 10, 5, 1.0)
    assert added(far_off, 5) == pytest.approx(5 * added(far_off, 1), rel=1e-2)
    assert added(on_the_drone, 5) == pytest.approx(added(on_the_drone, 1))


def test_a_class_that_the_data_never_labels_is_left_alone_except_on_objects():
    batch = batch_of([[16, 36, 28, 48]], labelled=(True, False))
    quiet, elsewhere, on_the_drone = (
        detection_loss(*Fixed(*peaks)(None), batch, Loss())[0] for peaks in ([], [(1, 2, 12, 5.0)], [(1, 10, 5, 5.0)])
    )
    assert quiet == elsewhere < on_the_drone


def test_brightness_does_not_change_the_answer():
    torch.manual_seed(0)
    network, frames = PitNet(Network(), 1), torch.rand(1, 3, 64, 96) * 100
    torch.testing.assert_close(network(frames), network(frames + 150), atol=1e-3, rtol=0)


def test_tones_vary_only_when_asked():
    crops = torch.randint(256, (4, 1, 32, 32), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    plain = vary_tones(crops, Augmentation(gain=1, gamma=1, blur=0, noise_levels=0), np.random.default_rng(0))
    varied = vary_tones(crops, Augmentation(), np.random.default_rng(0))
    assert (plain - crops).abs().max() <= 0.5
    assert (varied - crops).abs().mean() > 5
    assert 0 <= varied.min() <= varied.max() <= 255


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (1, 0.5)])
def test_a_rare_class_can_be_drawn_as_often_as_a_common_one(tmp_path, balance, share):
    rng = np.random.default_rng(0)
    frames = [scene(rng, ["bird" if index < 2 else "drone"]) for index in range(20)]
    only_objects = {"target_share": 1, "clutter_share": 0, "mined_share": 0, "class_balance": balance}
    sampler = Sampler(pool_of(store_dataset(tmp_path / "frames", frames)), None, tiny_spec(sampling=only_objects))
    classes = torch.cat([sampler.batch(rng, CPU).classes.flatten() for _ in range(240)])
    assert classes[classes >= 0].float().mean() == pytest.approx(share, abs=0.06)


def test_the_class_loss_asks_only_which_class_an_object_is():
    def class_loss(*peaks):
        return detection_loss(*Fixed(*peaks)(None), batch_of([[16, 36, 28, 48]]), Loss(class_weight=1))[2]

    assert class_loss((0, 10, 5, -195.0)) < class_loss() < class_loss((1, 10, 5, -195.0))
    assert class_loss((1, 2, 12, 5.0)) == class_loss()
