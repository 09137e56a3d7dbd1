"""The part of a profile that says what moves in a scene without being a target."""

from typing import Annotated

from pydantic import Field

from pitviper.specs.base import Share, Spec


class ClutterProfile(Spec):
    """A share is the part of scenes affected. None of this is labelled."""

    wind_share: Share = 0.6
    """Scenes in which trees sway and clouds change shape. Water always moves."""
    sway_px: Annotated[float, Field(ge=0, le=10)] = 1.5
    """How far leaves move in the strongest wind."""
    shimmer_share: Share = 0.2
    """Scenes in which warm air makes the land tremble, as through a long lens."""
    traffic_share: Share = 0.55
    """Scenes with cars on their roads and people on their open ground."""
    insects_share: Share = 0.08
    """Scenes in which insects pass the lens."""
