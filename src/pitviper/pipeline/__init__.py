"""One camera's way from pixels to tracks, which `detect`, `evaluate` and `serve` share."""

from pitviper.pipeline.aligning import Aligned, AlignStage, Searched
from pitviper.pipeline.following import Follower
from pitviper.pipeline.pipeline import Pipeline, Processed
from pitviper.pipeline.searching import search_whole

__all__ = ["AlignStage", "Aligned", "Follower", "Pipeline", "Processed", "Searched", "search_whole"]
