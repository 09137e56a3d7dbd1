"""Cameras and files that the service reads itself."""
