"""Fitting a profile to a few real frames, by rendering until the same measurements agree."""
