"""Pictures that are not a camera's frames: drawings, photos and range maps."""
