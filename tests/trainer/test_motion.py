"""pitnet's past: how it reaches a crop, what is made up for it, and how the network takes it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitviper.boxes import as_boxes, centres_xy
from pitviper.data import Sample
from pitviper.model import load_model
from pitviper.specs.train import Augmentation, Loss, Network
from pitviper_trainer.families.pitnet.augment import vary_tones
from pitviper_trainer.families.pitnet.crops import Sampler
from pitviper_trainer.families.pitnet.loss import detection_loss
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.optimizer import MuonAdamEma
from pitviper_trainer.families.pitnet.pasting import cut_out, paste_flight
from pitviper_trainer.families.pitnet.staging import IGNORED, Crop, stage
from tests.trainer.helpers import Fixed, store_dataset, tiny_spec
from tests.trainer.test_crops import CPU, batch_of, frame_with, pool_of

SEEDS = st.integers(0, 2**32)
#: Nothing is drawn into a crop, and its past is not disturbed.
PLAIN = Augmentation(still_share=0, ground_share=0, pasted_share=0, overlay_share=0, noise_levels=0, misalignment_px=0)
SIDE_64 = {"side_px": 64, "weight": 1}
DOT_XYXY = np.array([30.0, 30, 33, 33])


def with_dot(picture, levels=40):
    picture = picture.copy()
    picture[30:33, 30:33] += levels
    return picture


def sky():
    return np.full((64, 64), 100, np.uint8)


def land():
    return np.random.default_rng(0).integers(70, 130, (64, 64), dtype=np.uint8)


def dot_crop(*pictures):
    return Crop(np.stack(pictures), as_boxes([DOT_XYXY]), np.array([0]), np.array([True]))


def staged(crop, spec, seed, synthetic=True):
    drone = cut_out(with_dot(sky()), DOT_XYXY), 0
    return stage(crop, lambda: drone, spec, np.random.default_rng(seed), synthetic=synthetic)


def share_asked_for(crop, spec):
    return np.mean([staged(crop, spec, seed).classes[0] != IGNORED for seed in range(60)])


def test_a_frame_of_video_is_cached_with_its_aligned_past_and_a_still_alone(tmp_path):
    ground = cv2.GaussianBlur(np.random.default_rng(0).normal(100, 90, (160, 260)), (0, 0), 2).clip(0, 200)
    pairs = []
    for number, time_s in enumerate((0, 1.0, 1.3)):
        pixels = ground[:, 4 * number : 4 * number + 200].astype(np.uint8)
        left = 40 + 30 * number
        pixels[50:54, left : left + 4] = 255
        box = as_boxes([[left, 50, left + 4, 54]])
        pairs.append((Sample(f"{number}", (200, 160), box, ("drone",), sequence="a", time_s=time_s), pixels))
    first, _, last = pool_of(store_dataset(tmp_path, pairs)).loaded.values()
    assert (first.pixels.shape, last.pixels.shape) == ((1, 160, 200), (3, 160, 200))
    changes = last.pixels[0].astype(int) - last.pixels[1:]
    assert (changes[:, 50:54, 100:104] > 50).all()
    assert np.abs(changes[:, 70:]).mean() < 1


def test_an_ignored_target_is_no_anchor_and_costs_nothing_whether_found_or_not(tmp_path):
    sample, pixels = frame_with([20, 40, 22, 42], shape=(64, 64))
    both = replace(sample, boxes_xyxy=as_boxes([[20, 40, 22, 42], [50, 8, 56, 12]]), labels=("drone", "drone"))
    cache = pool_of(store_dataset(tmp_path, [(both.ignoring([True, False]), pixels)]))
    assert cache.objects.centres_xy.tolist() == [[53, 10]]
    assert cache.loaded[0].classes.tolist() == [0, IGNORED]
    assert not cache.blob_contrasts.any()

    batch = replace(batch_of([[19, 39, 21, 41]]), classes=torch.tensor([[IGNORED]]))
    assert [detection_loss(*Fixed(*peaks)(None), batch, Loss()).sum() for peaks in ([], [(0, 10, 5, 5.0)])] == [0, 0]


def test_the_renderer_says_which_targets_need_their_past(tmp_path):
    targets = [{"track_id": 7, "seen_by": "motion"}, {"track_id": 8, "seen_by": "appearance"}]
    boxes, meta = as_boxes([[5, 5, 9, 9], [30, 30, 34, 34]]), {"synthetic": True, "targets": targets}
    sample = Sample("a", (64, 64), boxes, ("drone", "drone"), track_ids=(8, 7), meta=meta)
    cache = pool_of(store_dataset(tmp_path, [(sample, sky())]))
    spec = tiny_spec(augmentation={"still_share": 1, "ground_share": 0, "zoom": 1}, sampling={"sizes": [SIDE_64]})
    assert Sampler(cache, None, spec).batch(np.random.default_rng(0), CPU).classes.tolist() == [[0, IGNORED]] * 8


@pytest.mark.parametrize(
    ("crop", "still_share", "least", "most"),
    [
        (dot_crop(with_dot(sky())), 0.5, 1, 1),
        (dot_crop(with_dot(land())), 0.5, 0, 0),
        (dot_crop(with_dot(land()), land(), land()), 0, 0.7, 0.95),
        (dot_crop(with_dot(land()), land(), land()), 1, 0, 0),
        (dot_crop(with_dot(np.vstack([sky()[:35], land()[35:]]))), 0.5, 1, 1),
    ],
    ids=["hovering in the sky", "hovering before land", "flying before land", "the same as a still", "over a skyline"],
)
def test_a_dot_is_asked_for_only_where_its_look_or_its_motion_shows_it(crop, still_share, least, most):
    assert least <= share_asked_for(crop, PLAIN.changed("test", {"still_share": still_share})) <= most


@given(SEEDS)
def test_a_still_keeps_equal_channels_through_every_change(seed):
    spec = Augmentation(still_share=1, ground_share=0.5, overlay_share=1)
    crop = staged(dot_crop(with_dot(land()), land(), sky()), spec, seed)
    varied = vary_tones(torch.from_numpy(crop.pixels[None]), spec, np.random.default_rng(seed))[0]
    assert torch.equal(varied[1:], varied[:1].expand(2, -1, -1))


def test_channels_share_their_tones_and_not_their_noise():
    crops = torch.full((40, 3, 32, 32), 100, dtype=torch.uint8)
    crops[:, 1:, 0, 0] = 101
    varied = vary_tones(crops, Augmentation(), np.random.default_rng(0))
    assert varied.mean(dim=(1, 2, 3)).std() > 10
    assert varied.mean(dim=(2, 3)).std(dim=1).max() < 0.3
    assert (varied[:, 0] - varied[:, 1]).std(dim=(1, 2)).max() > 3


def test_made_up_ground_is_rough_and_stands_still():
    spec = PLAIN.changed("test", {"ground_share": 1})
    stacks = np.stack([staged(dot_crop(sky()), spec, seed).pixels for seed in range(20)]).astype(float)
    roughness = stacks[:, 0].std(axis=(1, 2))
    assert np.median(roughness) > 15
    assert np.median((stacks[:, 0] - stacks[:, 1]).std(axis=(1, 2)) / roughness) < 0.1


@given(SEEDS)
def test_nothing_is_drawn_into_a_real_frame(seed):
    spec = Augmentation(ground_share=1, pasted_share=1, overlay_share=1, noise_levels=0)
    crop = staged(dot_crop(sky()), spec, seed, synthetic=False)
    assert (crop.classes.tolist(), np.unique(crop.pixels[0]).tolist()) == ([0], [100])


@given(SEEDS, st.integers(3, 20), st.integers(0, 5))
def test_a_pasted_drone_lies_in_its_box_which_keeps_its_margin(seed, width, margin):
    source = sky()
    source[30:33, 20 : 20 + width] = 200
    cutout = cut_out(source, np.array([20.0 - margin, 30 - margin, 20 + width + margin, 33 + margin]))
    stack = np.full((3, 96, 96), 120, np.float32)
    box_xyxy = paste_flight(stack, cutout, np.random.default_rng(seed))
    change = np.abs(stack[0] - 120)
    centre_xy = [change.sum(axis) @ (np.arange(96) + 0.5) / change.sum() for axis in (0, 1)]
    np.testing.assert_allclose(centres_xy(box_xyxy[None])[0], centre_xy, atol=0.5)
    assert 2 * margin + 1 <= round(box_xyxy[3] - box_xyxy[1], 3) <= 2 * margin + 4
    assert not np.array_equal(stack[0], stack[2])


@pytest.mark.parametrize(
    ("frame", "box"),
    [
        (with_dot(land(), 100), DOT_XYXY),
        (with_dot(sky(), 10), DOT_XYXY),
        (with_dot(sky())[29:], DOT_XYXY - [0, 29] * 2),
    ],
    ids=["before land", "faint", "at the edge"],
)
def test_only_a_plain_drone_is_cut_out(frame, box):
    assert cut_out(frame, box) is None


def test_a_network_of_one_frame_gains_a_past_and_answers_as_before():
    torch.manual_seed(0)
    old, new, frames = PitNet(Network(), 1), PitNet(Network(), 1), 255 * torch.rand(2, 3, 64, 64)
    weights = {name: weight for name, weight in old.state_dict().items() if not name.startswith("motion")}
    new.start_from(weights)
    torch.testing.assert_close(new(frames), old(frames[:, :1]))
    new.move_towards(weights, 0.5)
    torch.testing.assert_close(new(frames), old(frames[:, :1]))


def test_without_a_past_the_motion_weights_change_nothing():
    torch.manual_seed(0)
    network, frames = PitNet(Network(), 1), 255 * torch.rand(2, 3, 64, 64)
    torch.nn.init.normal_(network.motion.second.weight)
    alone = network(frames[:, :1])
    torch.testing.assert_close(network(frames[:, :1].expand(-1, 3, -1, -1)), alone)
    assert (network(frames)[0] - alone[0]).abs().max() > 0.1


def test_adam_takes_the_layers_that_read_the_input():
    network = PitNet(Network(), 1)
    optimizer = MuonAdamEma(network, tiny_spec(steps=10, learning_rate=0.01))
    optimizer.step([torch.ones_like(weight) for weight in network.parameters()], 0)
    by_muon = {name.removeprefix("muon/") for name in optimizer.state() if name.startswith("muon/")}
    convolutions = {name for name, weight in network.named_parameters() if weight.ndim == 4}
    assert convolutions - by_muon == {"down.0.0.weight", "motion.first.weight", "head.weight"}


def test_the_card_states_the_past(model):
    assert (load_model(model).input.history, len(load_model(model).input.past_ages_s)) == (3, 6)
