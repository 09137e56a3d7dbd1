"""The gap between datasets, and the choice of frames to label."""
