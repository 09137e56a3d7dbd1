import os

from pitviper.jobs import worker_main

# OpenMP's threads wait for each other by spinning for milliseconds. On a machine with other work, that takes the
# core from the very thread that they wait for. The setting is read when PyTorch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

from pitviper_trainer.classifier_step import TRAIN_CLASSIFIER
from pitviper_trainer.export.step import EXPORT
from pitviper_trainer.step import TRAIN

worker_main(TRAIN, TRAIN_CLASSIFIER, EXPORT)
