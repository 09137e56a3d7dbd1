"""Limits on input, set well above real use.

- A frame: 40,000,000 pixels, 16,384 a side, and 2,000 boxes.
- An image file: 400 MB.
- A label file: 500 MB for a dataset or a recording, 100 MB unpacked for MATLAB, and 5 MB for a frame or a class list.
- A folder or archive: 3,000,000 files.
- A zip archive, unpacked: 200 GB, and 200 times its size plus 10 MB.

Sizes are checked before anything is decoded. Labels are held in memory, and pixels are read on demand. Archives are
never extracted, and one with a link or a path that leaves it is refused. Links in a folder are followed.
"""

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
