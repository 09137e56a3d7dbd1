"""Tracks as patches: only a small window about each target is rendered, so that tens of thousands are cheap.

A rendered track has a 24x24 patch for each frame. Two targets in five are dots of 0.6 to 3.5 px, and most get a
contrast that has nothing to do with their class. Clutter is a class of its own. Boxes jitter and frames are missed, as
with the real tracker. A track does not end at the frame's edge, and nothing hides its target.
"""
