"""Choosing the frames that are worth labelling."""
