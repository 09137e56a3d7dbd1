"""Tracks as patches: only a small window about each target is rendered, so that tens of thousands are cheap."""
