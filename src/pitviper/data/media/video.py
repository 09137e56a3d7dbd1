"""Video through PyAV, and stacks of frames in .npy files; one frame in memory at a time."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from pitviper.arrays import Array, Boxes, Pixels
from pitviper.data.media import npy
from pitviper.data.media.colour import to_grey
from pitviper.data.media.counts import Scale
from pitviper.data.media.decoding import BARE_STREAMS, Decoding
from pitviper.data.media.images import check_frame_size
from pitviper.data.media.luma import grey_from_luma
from pitviper.data.tree import Tree, suffix_of
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# FFmpeg goes by content, and would follow a playlist named .mp4 to other files and hosts.
_CONTAINERS = ",".join(("mov", "avi", "matroska", "mpeg", "mpegts", "asf", "dhav", "flv", "mxf", *BARE_STREAMS))
_SEVERAL_STREAMS = "only the first of its video streams was searched; save the others as files of their own"
#: Decoding this many frames costs about as much as a seek.
_SEEK_FRAMES = 100


@dataclass(frozen=True)
class VideoIndex:
    """What a pass over a video's packets tells, without decoding them."""

    frames: int
    size_wh: tuple[int, int]
    #: Each frame's presentation time in the stream's units; None where the container's cannot be trusted.
    timestamps: tuple[int, ...] | None
    #: Of a .npy stack: how its numbers become pixels.
    scale: Scale | None = None
    #: Each frame's time after the first; None where the file states neither times nor a rate.
    times_s: tuple[float, ...] | None = None


@dataclass(frozen=True)
class VideoFrame:
    pixels: Pixels
    #: None where the file does not state them.
    frame_rate: float | None
    time_s: float | None
    #: What the user should hear of how it was read.
    remarks: tuple[str, ...] = ()


def index_video(tree: Tree, name: str) -> VideoIndex:
    """A file that is cut off or damaged is refused, since labels go to frames by their numbers."""
    if suffix_of(name) == npy.NPY_SUFFIX:
        return _index_stack(tree, name)
    with _opened(tree, name) as container:
        reading = Decoding(container)
        packets = [(packet.pts, reading.has_begun) for packet in reading.packets() if _is_shown(packet)]
        reading.check_whole(tree, name)
        # Where a recording begins between two key frames, these decoders give nothing until the next.
        skips_start = reading.has_begun and reading.codec in ("h264", "hevc")
        times = [time for time, has_begun in packets if has_begun or not skips_start]
        known = sorted({time for time in times if time is not None})
        exact = len(known) == len(times) and container.format.name.startswith(("mov", "matroska"))
        times_s = _times_s(container, known, len(times))
    with _opened(tree, name) as container:
        first = next(Decoding(container).frames(), None)
    if first is None:
        raise _no_frames(tree.where(name))
    size_wh = (first.height, first.width) if _quarter_turns(first) % 2 else (first.width, first.height)
    return VideoIndex(len(times), size_wh, tuple(known) if exact else None, times_s=times_s)


def _times_s(container: "InputContainer", stamps: list[int], frames: int) -> tuple[float, ...] | None:
    """From the frames' sorted stamps where each has its own, and else from the rate."""
    tick_s = container.streams.video[0].time_base
    if tick_s and len(stamps) == frames and container.format.name not in BARE_STREAMS:
        return tuple(float((stamp - stamps[0]) * tick_s) for stamp in stamps)
    rate_hz = _frame_rate(container)
    return tuple(number / rate_hz for number in range(frames)) if rate_hz else None


def read_video(
    tree: Tree, name: str, options: ReadOptions, check_size: Callable[[int, int], None] = lambda width, height: None
) -> Generator[VideoFrame]:
    """Every frame that can be decoded, before and after any damage. The InputError for that comes last.

    `check_size` may refuse a video by its width and height, before its frames are decoded.
    """
    if suffix_of(name) == npy.NPY_SUFFIX:
        yield from _read_stack(tree, name, options)
        return
    where = tree.where(name)
    with _opened(tree, name) as container:
        stream, reading = container.streams.video[0], Decoding(container)
        check_size(stream.width, stream.height)
        is_bare = container.format.name in BARE_STREAMS
        rate_hz = _frame_rate(container)
        has_others = any(
            not other.disposition & other.disposition.attached_pic for other in container.streams.video[1:]
        )
        start_s = None
        for frame in reading.frames():
            check_size(frame.width, frame.height)
            start_s = frame.time if start_s is None else start_s
            time_s = None if is_bare or frame.time is None else frame.time - start_s
            remarks = [_SEVERAL_STREAMS] if has_others else []
            pixels = frame_pixels(frame, options, where, remarks=remarks)
            yield VideoFrame(pixels, rate_hz, time_s, tuple(remarks))
        reading.check_whole(tree, name)
        if not reading.decoded:
            raise _no_frames(where)


def _frame_rate(container: "InputContainer") -> float | None:
    if container.format.name in BARE_STREAMS:
        return _stated_rate(container)
    rate = container.streams.video[0].average_rate or container.streams.video[0].guessed_rate
    return float(rate) if rate else None


def _stated_rate(container: "InputContainer") -> float | None:
    """Of a bare stream, whose demuxer says 25 frames a second whatever the codec's own header does."""
    rate = container.streams.video[0].codec_context.framerate
    return float(rate) if rate and container.format.name in ("h264", "hevc", "m4v", "mpegvideo") else None


def _is_shown(packet: "av.Packet[Any]") -> bool:
    return bool(packet.size) and not packet.is_discard


def _no_frames(where: str) -> InputError:
    return InputError(f"{where}: holds no frames that can be decoded; replace or remove it")


def _index_stack(tree: Tree, name: str) -> VideoIndex:
    where = tree.where(name)
    with tree.open(name) as file:
        layout = npy.read_layout(file, where)
        check_frame_size(*layout.size_wh, where)
        if (frames := npy.whole_frames(file, layout)) < layout.frames:
            raise npy.cut_off(where, frames, layout)
        return VideoIndex(frames, layout.size_wh, None, npy.read_scale(file, layout, where))


def _read_stack(tree: Tree, name: str, options: ReadOptions) -> Iterator[VideoFrame]:
    where = tree.where(name)
    with tree.open(name) as file:
        layout = npy.read_layout(file, where)
        check_frame_size(*layout.size_wh, where)
        scale = npy.read_scale(file, layout, where)
        for frame in npy.stored_frames(file, layout, where):
            remarks = [scale.remark] if scale.remark else []
            pixels = to_grey(npy.as_picture(frame, scale, where), options, where, remarks=remarks)
            yield VideoFrame(pixels, None, None, tuple(remarks))


class VideoCursor:
    """Any frame of one video by its number. Going forward is cheapest."""

    def __init__(self, tree: Tree, name: str, index: VideoIndex) -> None:
        self.name = name
        self._tree, self._index = tree, index
        self._frames = self._frames_from(0)
        self._number = -1
        self._frame: av.VideoFrame | Array | None = None

    def pixels(self, number: int, options: ReadOptions, targets_xyxy: Boxes) -> Pixels:
        where, times, scale = self._tree.where(self.name), self._index.timestamps, self._index.scale
        can_seek = bool(times or scale)
        if number < self._number or (can_seek and number > self._number + _SEEK_FRAMES):
            start = number if can_seek else 0
            self._frames.close()
            self._frames, self._number = self._frames_from(start), start - 1
        while self._number < number:
            self._frame, self._number = next(self._frames, None), self._number + 1
        if isinstance(self._frame, np.ndarray):
            return to_grey(self._frame, options, where, targets_xyxy)
        if self._frame is None or (times and self._frame.pts != times[number]):
            raise self._undecodable(number)
        return frame_pixels(self._frame, options, where, targets_xyxy)

    def _undecodable(self, number: int) -> InputError:
        where = self._tree.where(self.name)
        return InputError(f"{where}: frame {number} is damaged; copy the video again, or re-encode it")

    def _frames_from(self, number: int) -> "Generator[av.VideoFrame | Array]":
        if not (scale := self._index.scale):
            yield from self._decode_from(number)
            return
        where = self._tree.where(self.name)
        with self._tree.open(self.name) as file:
            for frame in npy.stored_frames(file, npy.read_layout(file, where), where, number):
                yield npy.as_picture(frame, scale, where)

    def _decode_from(self, number: int) -> "Iterator[av.VideoFrame]":
        times = self._index.timestamps
        # A seek can land on a key frame that is shown after the wanted frame; then try from earlier.
        for start in (number, number - _SEEK_FRAMES, 0):
            with _opened(self._tree, self.name) as container:
                if times and start > 0:
                    container.seek(times[start], stream=container.streams.video[0])
                reading = Decoding(container)
                frames = reading.frames()
                if times and number:
                    first = next((frame for frame in frames if (frame.pts or 0) >= times[number]), None)
                    if first is None or first.pts != times[number]:
                        continue
                    frames = chain([first], frames)
                for current, frame in enumerate(frames, number):
                    # Without times, a frame that the decoder dropped would shift all later ones against their labels.
                    if frame.is_corrupt or (not times and reading.damaged_at is not None):
                        raise self._undecodable(current)
                    yield frame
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
        raise InputError(f"{where}: {_why_unopened(tree, name, error.strerror)}") from None


def _why_unopened(tree: Tree, name: str, reason: str | None) -> str:
    with tree.open(name) as file:
        start = file.read(8)
    if start[4:] == b"ftyp":
        return "not a whole video: its index is missing or damaged, as when a recording is cut off; copy it again"
    if suffix_of(name) == ".dav" and start:
        return "not a whole video, or an encrypted one; export it again from the recorder, unencrypted or as MP4"
    return f"not a whole video ({reason if start else 'the file is empty'}); copy it again, or remove it"


def _quarter_turns(frame: "av.VideoFrame") -> int:
    return round(frame.rotation / 90) % 4


def frame_pixels(
    frame: "av.VideoFrame",
    options: ReadOptions,
    where: str,
    targets_xyxy: Boxes | None = None,
    remarks: list[str] | None = None,
) -> Pixels:
    check_frame_size(frame.width, frame.height, where)
    bits = frame.format.components[0].bits
    if (luma := grey_from_luma(frame)) is not None:
        pixels: Array = luma
    elif not frame.format.name.startswith("gray"):
        # Through RGB, which also widens limited-range video, as players and labelling tools do. A 10- or 12-bit
        # picture has been through gain control already: the tone map would only amplify its compression.
        pixels = frame.to_ndarray(format="rgb48le" if bits > 12 else "rgb24")
    elif bits > 8:
        # FFmpeg scales the counts up to fill 16 bits.
        pixels = frame.to_ndarray(format="gray16le").astype(np.uint16) >> max(16 - bits, 0)
    else:
        pixels = frame.to_ndarray(format="gray")
    return to_grey(np.ascontiguousarray(np.rot90(pixels, _quarter_turns(frame))), options, where, targets_xyxy, remarks)
