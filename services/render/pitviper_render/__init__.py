"""Synthetic thermal frames: scenes, Blender, the camera model and its calibration."""
