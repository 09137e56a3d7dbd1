"""The `detect` command: frames of files in, and lines, drawings and MOT files out."""
