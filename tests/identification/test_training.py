import numpy as np
import pytest
import torch

from pitviper.errors import InputError
from pitviper.identification import TrackClassifier
from pitviper.identification.replay import replay
from pitviper.model import CLASSIFIER_ONNX_FILE
from pitviper.specs.classifier import ClassifierTraining
from pitviper.tracklets import LabelledTracklet
from pitviper_trainer.classifier import classifier_files, fit_classifier
from pitviper_trainer.classifier.examples import track_odds
from pitviper_trainer.classifier.training import partial_label_loss
from tests.identification.flights import recorded, straight, three_kinds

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
