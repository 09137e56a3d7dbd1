"""Limits on input, set well above real use. docs/data.md states them."""

MAX_FRAME_SIDE_PX = 16_384
MAX_FRAME_PIXELS = 40_000_000
MAX_IMAGE_BYTES = 400_000_000
#: For a file that labels a whole dataset or video, and for one that labels a single frame.
MAX_LABEL_FILE_BYTES = 500_000_000
MAX_FRAME_LABEL_BYTES = 5_000_000
MAX_MATLAB_BYTES = 100_000_000
MAX_BOXES_PER_FRAME = 2_000
MAX_FILES = 3_000_000
MAX_ARCHIVE_BYTES = 200_000_000_000
#: Unpacked size over packed size. Label text packs about 20 to 1; a zip bomb about 1,000 to 1.
MAX_ARCHIVE_RATIO = 200
