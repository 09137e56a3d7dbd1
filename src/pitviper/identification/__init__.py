"""Telling what a track is, from a few seconds of its look, flicker and path."""

from pitviper.identification.classifier import Classifier, TrackClassifier, load_classifier
from pitviper.identification.identifier import Identifier

__all__ = ["Classifier", "Identifier", "TrackClassifier", "load_classifier"]
