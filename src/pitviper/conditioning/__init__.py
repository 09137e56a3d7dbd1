"""From what a camera or recorder puts out to the sensor's white-hot picture, for every command and for `serve`."""

from pitviper.conditioning.stage import Conditioned, Conditioner, condition

__all__ = ["Conditioned", "Conditioner", "condition"]
