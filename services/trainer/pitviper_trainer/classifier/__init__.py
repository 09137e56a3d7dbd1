"""Training the track classifier, which works behind every family."""

from pitviper_trainer.classifier.export import classifier_files
from pitviper_trainer.classifier.training import fit_classifier

__all__ = ["classifier_files", "fit_classifier"]
