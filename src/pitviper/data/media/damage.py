"""Whether a video file is whole, by its container's own structure.

FFmpeg reads on past a gap, and takes the end of the file for the end of the video. Durations and frame counts
cannot tell: sound files have skipped frames, longer audio, or no stated length. The sizes of a file's parts can.
"""

import io
import re
import struct
from collections.abc import Callable
from typing import IO

CUT_OFF, DAMAGED = "cut off", "damaged"

#: From the bytes at the start of a part to the distance to the next; None if they begin no part.
_Step = Callable[[bytes], int | None]
_HEAD_BYTES = 32
_BLOCK_BYTES = 1 << 20
#: Matroska's segment and cluster hold the other elements, and a live writer states the size of neither.
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_DAHUA_HEADER_BYTES = 24
_MXF_KEY = b"\x06\x0e\x2b\x34"
_MXF_FOOTER = bytes.fromhex("060e2b34020501010d0102010104")


def container_fault(file: IO[bytes], demuxer: str) -> str | None:
    """CUT_OFF, DAMAGED or None. `demuxer` is FFmpeg's name of the format. A bare stream has no structure to check."""
    check = _CHECKS.get(demuxer.partition(",")[0])
    return check(file, file.seek(0, io.SEEK_END)) if check else None


def _read_at(file: IO[bytes], offset: int, length: int = _HEAD_BYTES) -> bytes:
    file.seek(offset)
    return file.read(length)


def _walk(file: IO[bytes], offset: int, end: int, step: _Step) -> tuple[int, bool]:
    """Goes from part to part. Gives the place where it stopped, and whether no part begins there."""
    block, block_start = b"", offset
    while offset < end:
        # Only forwards, since going back in a zip archive's member unpacks it again.
        if offset + _HEAD_BYTES > block_start + len(block):
            kept = block[offset - block_start :]
            block, block_start = kept + _read_at(file, offset + len(kept), 4096), offset
        head = block[offset - block_start :][:_HEAD_BYTES]
        if not (distance := step(head.ljust(_HEAD_BYTES, b"\0"))):
            return offset, True
        offset += distance
    return offset, False


def _chain_fault(file: IO[bytes], start: int, size: int, step: _Step, resumes: bytes = b"") -> str | None:
    """Recorders pad their files and add data of their own. So, where parts have a signature, `resumes`, something
    else in the chain is damage only if it is long and more parts follow."""
    while True:
        offset, is_lost = _walk(file, start, size, step)
        if not is_lost:
            return CUT_OFF if offset > size else None
        if not resumes:
            return CUT_OFF if size - offset < _HEAD_BYTES else DAMAGED if _find(file, offset, rb"[^\0]") else None
        if (start := _find(file, offset + 1, re.escape(resumes))) == 0:
            # A cut may fall within a part's header. Zeros alone are padding.
            rest = _read_at(file, offset)
            begins_part = any(rest) and resumes.startswith(rest[: len(resumes)])
            return CUT_OFF if begins_part and len(rest) < _HEAD_BYTES else None
        if start - offset > 2 * _HEAD_BYTES:
            return DAMAGED


def _find(file: IO[bytes], offset: int, pattern: bytes) -> int:
    """The next place of a short pattern after the file's start, or 0."""
    file.seek(offset)
    kept, length = b"", 4096
    while block := file.read(length):
        if found := re.search(pattern, kept + block):
            return offset - len(kept) + found.start()
        offset, kept, length = offset + len(block), block[-8:], _BLOCK_BYTES
    return 0


def _ebml_element(head: bytes) -> tuple[bytes, int, int | None] | None:
    """Its id, the length of its header, and that of its content if stated."""
    id_bytes = 9 - head[0].bit_length()
    size_bytes = 9 - head[id_bytes].bit_length()
    if id_bytes > 4 or size_bytes > 8:
        return None
    unknown = (1 << 7 * size_bytes) - 1
    size = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
    return head[:id_bytes], id_bytes + size_bytes, None if size == unknown else size


def _matroska(file: IO[bytes], size: int) -> str | None:
    offset = stated_end = 0
    segment_end = None

    def step(head: bytes) -> int | None:
        nonlocal offset, stated_end, segment_end
        if not (element := _ebml_element(head)) or offset == segment_end:
            return None
        name, header, content = element
        if content:
            stated_end = max(stated_end, offset + header + content)
            segment_end = stated_end if name == _SEGMENT else segment_end
        distance = header if name in (_SEGMENT, _CLUSTER) else header + (content or 0)
        offset += distance
        return distance

    fault = _chain_fault(file, 0, size, step)
    if offset == segment_end and offset <= size:
        return None
    if segment_end and segment_end <= size:
        return DAMAGED
    return CUT_OFF if stated_end > size else DAMAGED if stated_end > offset else fault


def _avi(file: IO[bytes], size: int) -> str | None:
    """Only its length: the caller compares the frames with the index."""

    def step(head: bytes) -> int | None:
        name, length = struct.unpack_from("<4sI", head)
        return 8 + length if name == b"RIFF" else None

    def streamed_step(head: bytes) -> int | None:
        name, length = struct.unpack_from("<4sI", head)
        if not re.fullmatch(rb"[\w ]{4}", name):
            return None
        return 12 if name in (b"RIFF", b"LIST") else 8 + length + length % 2

    # A writer that cannot go back, or has not yet, leaves the length open and writes no index.
    if _read_at(file, 4, 4) in (bytes(4), b"\xff" * 4):
        return _chain_fault(file, 0, size, streamed_step)
    # Some writers count the first eight bytes too.
    return CUT_OFF if _walk(file, 0, size, step)[0] > size + 8 else None


def _mov(file: IO[bytes], size: int) -> str | None:
    """The caller compares the frames with the index, which a fragmented file has only for the fragments found."""
    is_fragmented = False

    def step(head: bytes) -> int | None:
        nonlocal is_fragmented
        length, name, long_length = struct.unpack_from(">I4sQ", head)
        is_fragmented |= name == b"moof"
        # A length of 0 stands for the rest of the file.
        return int(long_length if length == 1 else length) if re.fullmatch(rb"[\w ]{4}", name) else None

    offset, is_lost = _walk(file, 0, size, step)
    if not is_fragmented:
        return None
    if is_lost:
        return DAMAGED if _find(file, offset, b"moof") else CUT_OFF if size - offset < 8 else None
    return CUT_OFF if offset > size else None


def _transport_stream(file: IO[bytes], size: int) -> str | None:
    """Packets of one length, each with a G as its first byte, or after the four that M2TS puts before it."""
    start = _read_at(file, 0, 4096)
    for length in (188, 192, 204):
        if first := re.search(rb"G(?:.{%d}G){4}" % (length - 1), start, re.DOTALL):
            break
    else:
        return None
    file.seek(first.start())
    is_padded = False
    while block := file.read(length * 4096):
        marks = block[::length]
        if b"G" in (marks if is_padded else marks.lstrip(b"G")):
            return DAMAGED
        is_padded = is_padded or bool(marks.lstrip(b"G"))
    before_mark = 4 if length == 192 else 0
    return CUT_OFF if not is_padded and (size - first.start() + before_mark) % length else None


def _program_stream(file: IO[bytes], size: int) -> str | None:
    def step(head: bytes) -> int | None:
        if not head.startswith(b"\0\0\1") or head[3] < 0xB9:
            return None
        if head[3] == 0xBA:
            is_mpeg2 = head[4] >> 6 == 1
            return 14 + (head[13] & 7) if is_mpeg2 else 12
        return 4 if head[3] == 0xB9 else 6 + int.from_bytes(head[4:6])

    # Hikvision's recorders put a header of their own before the first pack.
    return _chain_fault(file, max(_read_at(file, 0, 4096).find(b"\0\0\1\xba"), 0), size, step, b"\0\0\1")


def _dahua(file: IO[bytes], size: int) -> str | None:
    def step(head: bytes) -> int | None:
        length = int.from_bytes(head[12:16], "little")
        return length if head.startswith(b"DHAV") and length >= _DAHUA_HEADER_BYTES else None

    return _chain_fault(file, 0 if _read_at(file, 0, 4) == b"DHAV" else _find(file, 0, b"DHAV"), size, step, b"DHAV")


def _flv(file: IO[bytes], size: int) -> str | None:
    def step(head: bytes) -> int | None:
        is_tag = head[0] & 0x1F in (8, 9, 18) and not any(head[8:11])
        return 15 + int.from_bytes(head[1:4]) if is_tag else None

    start = _read_at(file, 0, 4096)
    stated = re.search(rb"\0\x08filesize\0(.{8})", start, re.DOTALL)
    if stated and struct.unpack(">d", stated[1])[0] > size:
        return CUT_OFF
    return _chain_fault(file, int.from_bytes(start[5:9]) + 4, size, step)


def _asf(file: IO[bytes], size: int) -> str | None:
    start = _read_at(file, 0, 65_536)
    if not 0 <= (at := start.find(_ASF_FILE_PROPERTIES)) <= len(start) - 96:
        return None
    packets, flags, packet_bytes = struct.unpack_from("<Q24xII", start, at + 56)
    first = int.from_bytes(start[16:24], "little") + 50
    is_live = flags & 1
    if is_live or not packet_bytes:
        return None
    if (end := first + packets * packet_bytes) > size:
        return CUT_OFF
    # Nearly all writers begin each packet with the same three bytes, which say that it has no error correction.
    if not (mark := start[first : first + 3]).startswith(b"\x82"):
        return None
    _, is_lost = _walk(file, first, end, lambda head: packet_bytes if head.startswith(mark) else None)
    return DAMAGED if is_lost else None


def _mxf(file: IO[bytes], size: int) -> str | None:
    has_footer = False

    def step(head: bytes) -> int | None:
        nonlocal has_footer
        if not head.startswith(_MXF_KEY):
            return None
        has_footer |= head.startswith(_MXF_FOOTER)
        length_bytes = head[16] - 128
        return 17 + (head[16] if length_bytes < 0 else length_bytes + int.from_bytes(head[17 : 17 + length_bytes]))

    return _chain_fault(file, 0, size, step, _MXF_KEY) or (None if has_footer else CUT_OFF)


_CHECKS: dict[str, Callable[[IO[bytes], int], str | None]] = {
    "asf": _asf,
    "avi": _avi,
    "dhav": _dahua,
    "flv": _flv,
    "matroska": _matroska,
    "mov": _mov,
    "mpeg": _program_stream,
    "mpegts": _transport_stream,
    "mxf": _mxf,
}
