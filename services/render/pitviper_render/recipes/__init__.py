"""The ways to turn a scene into frames."""
