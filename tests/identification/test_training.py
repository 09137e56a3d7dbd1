import numpy as np
import pytest
import safetensors.torch
import torch

from pitviper.errors import InputError
from pitviper.identification import TrackClassifier
from pitviper.identification.replay import replay
from pitviper.model import CLASSIFIER_ONNX_FILE
from pitviper.specs.classifier import ClassifierTraining
from pitviper.tracklets import LabelledTracklet
from pitviper_trainer.classifier import classifier_files, fit_classifier
from pitviper_trainer.classifier.balance import example_odds
from pitviper_trainer.classifier.examples import track_odds
from pitviper_trainer.classifier.training import cut_examples, partial_label_loss
from tests.identification.flights import recorded, straight, three_kinds, turning

BRIEF = ClassifierTraining(steps=70, batch_size=32, examples=400, learning_rate=0.005)


def test_it_learns_turns_and_wing_beats_from_random_weights():
    tracks = three_kinds()
    classifier = TrackClassifier(classifier_files(fit_classifier(tracks, [], None, BRIEF))[CLASSIFIER_ONNX_FILE], 0)
    drone, bird, airplane = (replay(classifier, track.tracklet)[-1].least_sensitivity for track in tracks)
    assert drone < 0.5
    assert drone < min(bird, airplane) - 0.05


def test_a_seed_gives_its_own_weights_again():
    tracks, spec = three_kinds(), BRIEF.with_flags(steps=2, examples=20)
    first, again, other = (fit_classifier(tracks, [], None, spec.with_flags(seed=seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_fine_tuned_weights_move_back_towards_those_that_they_started_from():
    tracks, spec = three_kinds(), BRIEF.with_flags(steps=2, examples=20)
    init = fit_classifier(tracks, [], None, spec)
    tuned, blended = (fit_classifier(tracks, [], init, spec.with_flags(init_share=share)) for share in (0, 0.75))
    before, after, between = (safetensors.torch.load(weights)["head.0.weight"] for weights in (init, tuned, blended))
    assert not torch.allclose(before, after)
    assert torch.allclose(between, 0.75 * before + 0.25 * after, atol=1e-6)


def test_no_tracks_are_refused():
    with pytest.raises(InputError, match="no track to learn from"):
        fit_classifier([], [], None, BRIEF)


def test_a_label_of_several_classes_does_not_choose_among_them():
    no_drone = torch.tensor([[False, True, True, True, True]])
    bird, airplane, drone = (partial_label_loss(8 * torch.eye(5)[[column]], no_drone) for column in (1, 2, 0))
    assert bird == airplane < 0.1 < drone


def test_a_recording_with_a_flock_weighs_no_more_than_one_with_a_bird():
    tracklet = recorded(straight, seconds=3.2)
    tracks = [LabelledTracklet(tracklet, ("bird",), name) for name in ["flock"] * 9 + ["alone"]]
    odds = track_odds(tracks)
    assert odds[-1] == pytest.approx(np.sum(odds[:-1]))


def test_the_look_of_a_site_s_dots_is_also_shown_with_the_opposite_answer():
    # These are cold, which marks their look, and synthetic, so that no further noise blurs that mark.
    tracks = [LabelledTracklet(recorded(straight, width_px=0.8, peak=lambda _: -50), ("airplane",), is_synthetic=True)]
    replay = [LabelledTracklet(recorded(turning, width_px=0.8), ("drone",), is_synthetic=True)]
    (looks, _, _), may_be = cut_examples(tracks, replay, BRIEF.with_flags(examples=80))
    is_site_look, is_drone = looks[:, 0, 10, 10] < 0, may_be[:, 0]
    assert (is_site_look & is_drone).sum() == (is_site_look & ~is_drone).sum() == 40


def test_only_other_flyers_count_for_less_and_only_before_rough_ground():
    paths = torch.tensor([[1.0], [1], [1], [0]])
    drone, hidden_bird, clutter, bird = example_odds(paths, torch.eye(5, dtype=torch.bool)[[0, 1, 4, 1]])
    assert hidden_bird < drone == clutter == bird
