"""Video through PyAV, one frame in memory at a time."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pitviper.arrays import Array, Boxes, Pixels
from pitviper.data.colour import to_grey
from pitviper.data.images import check_frame_size
from pitviper.data.tree import Tree
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# FFmpeg goes by content, and would follow a playlist named .mp4 to other files and hosts.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf,h264,hevc,m4v,mpegvideo"
#: Decoding this many frames costs about as much as a seek.
_SEEK_FRAMES = 100


@dataclass(frozen=True)
class VideoIndex:
    """What a pass over a video's packets tells, without decoding them."""

    frames: int
    size_wh: tuple[int, int]
    #: Each frame's presentation time in the stream's units; None where the container's cannot be trusted.
    timestamps: tuple[int, ...] | None


@dataclass(frozen=True)
class VideoFrame:
    pixels: Pixels
    frame_rate: float | None
    time_s: float | None


def index_video(tree: Tree, name: str) -> VideoIndex:
    with _opened(tree, name) as container:
        stream = container.streams.video[0]
        packets = [(packet.pts, packet.is_discard) for packet in container.demux(stream) if packet.size]
        _check_whole(container, len(packets), tree.where(name))
        times = [time for time, is_discarded in packets if not is_discarded]
        known = sorted({time for time in times if time is not None})
        exact = len(known) == len(times) and container.format.name.startswith(("mov", "matroska"))
    with _opened(tree, name) as container:
        first = next(container.decode(video=0), None)
    if first is None:
        raise InputError(f"{tree.where(name)}: holds no frames; replace or remove it")
    size_wh = (first.height, first.width) if _quarter_turns(first) % 2 else (first.width, first.height)
    return VideoIndex(len(times), size_wh, tuple(known) if exact else None)


def read_video(tree: Tree, name: str, options: ReadOptions) -> Iterator[VideoFrame]:
    where = tree.where(name)
    with _opened(tree, name) as container:
        stream = container.streams.video[0]
        rate = stream.average_rate or stream.guessed_rate
        packets, start_s = 0, None
        for packet in container.demux(stream):
            packets += bool(packet.size)
            for frame in packet.decode():
                start_s = frame.time if start_s is None else start_s
                time_s = None if frame.time is None else frame.time - start_s
                yield VideoFrame(frame_pixels(frame, options, where), float(rate) if rate else None, time_s)
        _check_whole(container, packets, where)
        if start_s is None and not packets:
            raise InputError(f"{where}: holds no frames; replace or remove it")


class VideoCursor:
    """Any frame of one video by its number. Going forward is cheapest."""

    def __init__(self, tree: Tree, name: str, index: VideoIndex) -> None:
        self.name = name
        self._tree, self._index = tree, index
        self._frames = self._decode_from(0)
        self._number = -1
        self._frame: av.VideoFrame | None = None

    def pixels(self, number: int, options: ReadOptions, targets_xyxy: Boxes) -> Pixels:
        where = self._tree.where(self.name)
        if number < self._number or (self._index.timestamps and number > self._number + _SEEK_FRAMES):
            start = number if self._index.timestamps else 0
            self._frames.close()
            self._frames, self._number = self._decode_from(start), start - 1
        while self._number < number:
            self._frame, self._number = next(self._frames, None), self._number + 1
        times = self._index.timestamps
        if self._frame is None or (times and self._frame.pts != times[number]):
            raise InputError(f"{where}: frame {number} cannot be decoded; copy the video again, or re-encode it")
        return frame_pixels(self._frame, options, where, targets_xyxy)

    def _decode_from(self, number: int) -> "Generator[av.VideoFrame]":
        times = self._index.timestamps
        # A seek can land on a key frame that is shown after the wanted frame; then try from earlier.
        for start in (number, number - _SEEK_FRAMES, 0):
            with _opened(self._tree, self.name) as container:
                if times and start > 0:
                    container.seek(times[start], stream=container.streams.video[0])
                frames = container.decode(video=0)
                if times and number:
                    frame = next((each for each in frames if (each.pts or 0) >= times[number]), None)
                    if frame is None or frame.pts != times[number]:
                        continue
                    yield frame
                yield from frames
                return


@contextmanager
def _opened(tree: Tree, name: str) -> "Iterator[InputContainer]":
    import av

    where = tree.where(name)
    try:
        with (
            tree.open(name) as file,
            av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as video,
        ):
            if not video.streams.video or video.streams.video[0].codec_context is None:
                raise InputError(f"{where}: holds no video that can be decoded; re-encode it as H.264, or remove it")
            check_frame_size(video.streams.video[0].width, video.streams.video[0].height, where)
            yield video
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{where}: not a whole video ({error.strerror}); copy it again, or remove it") from None


def _check_whole(container: "InputContainer", packets: int, where: str) -> None:
    # Only MP4 and MOV list every frame. AVI's count includes frames that the recorder skipped.
    listed = container.streams.video[0].frames
    if container.format.name.startswith("mov") and packets < len(container.streams.video[0].index_entries):
        raise InputError(f"{where}: ends after {packets:,} of its {listed:,} frames; copy it again")


def _quarter_turns(frame: "av.VideoFrame") -> int:
    return round(frame.rotation / 90) % 4


def frame_pixels(frame: "av.VideoFrame", options: ReadOptions, where: str, targets_xyxy: Boxes | None = None) -> Pixels:
    check_frame_size(frame.width, frame.height, where)
    bits = frame.format.components[0].bits
    if not frame.format.name.startswith("gray"):
        # Through RGB, which also widens limited-range video, as players and labelling tools do. A 10- or 12-bit
        # picture has been through gain control already: the tone map would only amplify its compression.
        pixels: Array = frame.to_ndarray(format="rgb48le" if bits > 12 else "rgb24")
    elif bits > 8:
        # FFmpeg scales the counts up to fill 16 bits.
        pixels = frame.to_ndarray(format="gray16le").astype(np.uint16) >> max(16 - bits, 0)
    else:
        pixels = frame.to_ndarray(format="gray")
    return to_grey(np.ascontiguousarray(np.rot90(pixels, _quarter_turns(frame))), options, where, targets_xyxy)
