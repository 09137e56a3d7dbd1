"""The live service: frames in, and tracked detections out. `server` puts the parts together."""
