"""Footage to time, at any size and sharp to the pixel: enlarged video would be shrunk again, and cost less.

A real view of land lies under a sky, through noise, a mast's shake and H.264. A real drone, cut from a Halmstad
clip with its path and flicker, flies in the sky. Every frame thus has a track to follow and land to align.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import HALMSTAD, REAL_DATA
from pitviper.data import open_dataset

RATE_HZ = 25
_PATCH_PX = 24
_NOISE_LEVELS, _SHAKE_PX, _SKY_SHARE = 1.5, 0.2, 0.55


def frames(size_wh: tuple[int, int], count: int, view: int = 0) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Each frame, uint8 [H, W], and the top left corner of the drone's patch in it. `view` chooses the land."""
    rng, scene, flight = np.random.default_rng(view), _scene(size_wh, view), _flight(count)
    noise = rng.normal(0, _NOISE_LEVELS, (scene.shape[0] + 64, scene.shape[1] + 64)).astype(np.float32)
    for number in range(count):
        # To and fro, so that the flight has no jump however long it is.
        patch, (x, y) = flight[abs((number + len(flight) - 1) % (2 * len(flight) - 2) - len(flight) + 1)]
        shake = np.column_stack([np.eye(2), _SHAKE_PX * np.sin([0.9 * number, 1.7 * number])])
        picture = cv2.warpAffine(scene, shake, size_wh, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        y = round(y * _SKY_SHARE * 0.8)
        picture[y : y + _PATCH_PX, x : x + _PATCH_PX] += patch
        top, left = rng.integers(64, size=2)
        picture += noise[top : top + size_wh[1], left : left + size_wh[0]]
        yield picture.clip(0, 255).astype(np.uint8), (x, y)


def write_clip(path: Path, size_wh: tuple[int, int], count: int, view: int = 0) -> Path:
    """As a camera encodes: no B frames, and a key frame every two seconds. MOT labels go beside it."""
    rows = []
    with av.open(str(path), "w") as container:
        options = {"crf": "23", "preset": "superfast", "tune": "zerolatency", "g": str(2 * RATE_HZ)}
        stream = container.add_stream("libx264", rate=RATE_HZ, options=options)
        (stream.width, stream.height), stream.pix_fmt, stream.thread_count = size_wh, "yuv420p", 1
        for number, (picture, (x, y)) in enumerate(frames(size_wh, count, view), 1):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            rows.append(f"{number},1,{x + 6},{y + 6},{_PATCH_PX - 12},{_PATCH_PX - 12},1,1,1\n")
        container.mux(stream.encode())
    path.with_suffix(".csv").write_text("".join(rows))
    path.with_name("labels.txt").write_text("drone\n")
    return path


def _scene(size_wh: tuple[int, int], view: int) -> np.ndarray:
    width, height = size_wh
    paths = sorted((REAL_DATA / "land" / "images").glob("*.jpg"))
    if not paths:
        raise SystemExit(f"{REAL_DATA / 'land'}: no frames; set PITVIPER_TEST_DATA")
    land = cv2.imread(str(paths[(5 + 17 * view) % len(paths)]), cv2.IMREAD_GRAYSCALE)
    land = np.pad(land, ((0, height), (0, width)), "symmetric")[:height, :width]
    heights = np.linspace(0, 1, height)[:, None]
    land_shares = np.clip((heights - _SKY_SHARE) * height / 2, 0, 1)
    return (land_shares * land + (1 - land_shares) * (40 + 60 * heights)).astype(np.float32)


def _flight(count: int) -> list[tuple[np.ndarray, tuple[int, int]]]:
    """The drone's rise over its sky in each of up to `count` frames, and its corner in a frame of 320x256."""
    clip, flight = open_dataset(HALMSTAD / "videos" / "val" / "IR_DRONE_141.mp4"), []
    fading = cv2.createHanningWindow((_PATCH_PX, _PATCH_PX), cv2.CV_32F) ** 0.5
    for index, sample in enumerate(islice(clip.samples, max(count, 2))):
        centre_xy = sample.boxes_xyxy[0].reshape(2, 2).mean(axis=0)
        x, y = (np.rint(centre_xy).astype(int) - _PATCH_PX // 2).clip(0, (320 - _PATCH_PX, 256 - _PATCH_PX)).tolist()
        patch = clip.pixels(index)[y : y + _PATCH_PX, x : x + _PATCH_PX].astype(np.float32)
        flight.append((fading * (patch - np.median(patch)), (x, y)))
    return flight
