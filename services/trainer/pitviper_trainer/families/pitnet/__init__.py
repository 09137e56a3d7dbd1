"""Pitviper's own detector: a small heat-map network that trains on crops and runs at the camera's resolution."""

from pitviper_trainer.families.pitnet.training import train

__all__ = ["train"]
