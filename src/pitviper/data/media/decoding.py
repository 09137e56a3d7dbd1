"""One pass over a video's packets, which goes on past damage and tells of it afterwards."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pitviper.data.media.damage import CUT_OFF, DAMAGED, container_fault
from pitviper.data.tree import Tree
from pitviper.errors import InputError

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

#: Streams without a container, whose frames have no times.
BARE_STREAMS = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg", "jpeg_pipe", "mpjpeg")
#: In these codecs only a start code follows a run of zeros. Failed disks and downloads leave such runs anywhere.
_START_CODE_CODECS = ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4")
_ZEROS = bytes(64)
#: Cameras send a key frame every few seconds.
_LONGEST_GROUP = 1000
#: H.265's parameter sets and leading SEI, after which a picture must come.
_BEFORE_PICTURE = (32, 33, 34, 39)
#: FFmpeg's parsers and decoders hold back this many packets.
_DELAY_PACKETS = 3


class Decoding:
    def __init__(self, container: "InputContainer") -> None:
        self._container, self._stream = container, container.streams.video[0]
        self.codec = self._stream.codec_context.codec.canonical_name
        self._packets = self.decoded = 0
        #: Whether a key frame has come. A recorder may start before one, and that is no damage.
        self.has_begun = False
        #: How many frames came before the first sign of damage.
        self.damaged_at: int | None = None
        self._jumped_at: int | None = None
        #: Of H.265 whose packets have no stated lengths: those from the last key frame on.
        self._last_group: list[bytes] = []

    def packets(self) -> "Iterator[av.Packet[Any]]":
        import av

        try:
            for packet in self._container.demux(self._stream):
                self.has_begun |= packet.is_keyframe
                if packet.size and self._is_broken(packet):
                    self._note_damage(self._packets)
                self._packets += bool(packet.size)
                if packet.size and self.codec == "hevc" and self._container.format.name in ("hevc", "mpegts"):
                    self._keep(packet)
                yield packet
        except (av.InvalidDataError, av.EOFError):
            self._note_damage(self._packets)
            # An empty packet brings out the frames that the decoder still holds.
            last = av.Packet()
            last.stream = self._stream
            yield last

    def frames(self) -> "Iterator[av.VideoFrame]":
        import av

        for packet in self.packets():
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise
                self._note_damage(self.decoded)
                continue
            for frame in frames:
                if frame.is_corrupt:
                    self._note_damage(self.decoded)
                self.decoded += 1
                yield frame

    def check_whole(self, tree: Tree, name: str) -> None:
        demuxer = self._container.format.name
        with tree.open(name) as file:
            fault = container_fault(file, demuxer)
        # These list every frame that they hold. Their headers' counts include frames that the recorder skipped.
        if demuxer.startswith(("mov", "avi")) and self._packets < self._listed_frames():
            fault = fault or (DAMAGED if demuxer == "avi" else CUT_OFF)
        if not fault and _ends_within_frame(self._last_group, self._stream.codec_context.extradata):
            fault = CUT_OFF
        frames = f"{self.decoded or self._packets:,} frames"
        if fault == CUT_OFF:
            raise InputError(f"{tree.where(name)}: cut off after {frames}; copy it again")
        if self.damaged_at is not None and not fault and self.damaged_at >= self._packets - _DELAY_PACKETS:
            raise InputError(f"{tree.where(name)}: cut off or damaged at the end of its {frames}; copy it again")
        if fault or self.damaged_at is not None:
            place = "" if self.damaged_at is None else f" from about frame {self.damaged_at:,}"
            raise InputError(f"{tree.where(name)}: damaged{place}, with {frames} left in all; copy it again")

    def _listed_frames(self) -> int:
        return sum(entry.size > 0 for entry in self._stream.index_entries)

    def _keep(self, packet: "av.Packet[Any]") -> None:
        if packet.is_keyframe:
            self._last_group = [bytes(packet)]
        elif 0 < len(self._last_group) < _LONGEST_GROUP:
            self._last_group.append(bytes(packet))
        else:
            self._last_group = []

    def _is_broken(self, packet: "av.Packet[Any]") -> bool:
        demuxer = self._container.format.name
        if demuxer == "mpegts":
            return self._has_lost_packets(packet) or _has_gap(bytes(packet), self.codec)
        if packet.is_corrupt:
            return True
        if self.codec == "mjpeg":
            pixels = self._stream.width * self._stream.height
            return _is_broken_jpeg(bytes(packet), pixels, must_end=demuxer in BARE_STREAMS)
        return _has_gap(bytes(packet), self.codec)

    def _has_lost_packets(self, packet: "av.Packet[Any]") -> bool:
        """A transport stream's packet counter also jumps where two files were joined, but a key frame follows there."""
        if packet.is_keyframe:
            self._jumped_at = None
        elif packet.is_corrupt and self._jumped_at is None:
            self._jumped_at = self._packets
        return self._jumped_at is not None and self._packets - self._jumped_at >= _DELAY_PACKETS

    def _note_damage(self, frames: int) -> None:
        if self.has_begun and self.damaged_at is None:
            self.damaged_at = frames


def _has_gap(data: bytes, codec: str) -> bool:
    if codec not in _START_CODE_CODECS or _ZEROS not in (data := data.rstrip(b"\0")):
        return False
    return any(run[1] != b"\1" for run in re.finditer(rb"\0{64,}+(.)", data, re.DOTALL))


def _is_broken_jpeg(data: bytes, pixels: int, must_end: bool) -> bool:
    """Cameras pad their own segments, which come first, and whatever follows the picture's end."""
    start = 2
    while re.match(rb"\xff[\xe0-\xef\xfe]", data[start : start + 2]):
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    picture, end_marker, _ = data[start:].partition(b"\xff\xd9")
    if not end_marker:
        return must_end
    # A flat picture can be all zeros, but takes only two bits for each 8x8 block of its three channels.
    return _ZEROS + bytes(pixels * 3 // 256) in picture


def _ends_within_frame(hevc_packets: list[bytes], extradata: bytes | None) -> bool:
    """The H.265 decoder makes up what a frame lacks, without a word. A whole frame is the same whatever follows it."""
    import av

    def checksums(ending: bytes) -> list[int]:
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata, decoder.thread_count = extradata, 1
        sums = []
        for data in (*hevc_packets[:-1], hevc_packets[-1].rstrip(b"\0") + ending, None):
            with suppress(av.InvalidDataError):
                frames = decoder.decode(av.Packet(data) if data else None)
                sums += [zlib.crc32(frame.to_ndarray(format="gray").tobytes()) for frame in frames]
        return sums

    if not hevc_packets:
        return False
    last_unit = hevc_packets[-1].rpartition(b"\0\0\1")[2]
    return not last_unit or last_unit[0] >> 1 in _BEFORE_PICTURE or checksums(b"") != checksums(b"\xa5" * 256)
