"""Recorders' containers: whole, cut off and damaged."""

import io
import struct
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest

from pitviper.data.findings import Findings
from pitviper.data.sources import read_sources
from pitviper.specs.data import ReadOptions
from tests.data.helpers import put, read, refusal, scene, write_video

FRAMES = [scene(number, [("drone", number, 20, 6, 4)], view=1, noise=4) for number in range(60)]
_CODEC_OPTIONS = {
    "libx264": {"g": "15", "preset": "veryfast", "crf": "16"},
    "libx265": {"x265-params": "log-level=none:keyint=15:pools=none", "preset": "ultrafast", "crf": "12"},
    "libvpx": {"g": "15", "deadline": "realtime"},
}


class Pipe:
    """A writer cannot go back in it to state sizes or a duration, as when it records live."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data
        return len(data)


def encoded(form, codec="libx264", *, ticks=range(60), audio_s=0, live=False, rate=25, **options):
    """The frames at these multiples of the frame period."""
    file = Pipe() if live else io.BytesIO()
    with av.open(file, "w", form, container_options=options) as container:
        video = container.add_stream(codec, rate=rate, options=_CODEC_OPTIONS.get(codec, {}))
        video.height, video.width = FRAMES[0].shape
        video.pix_fmt, video.thread_count = {"mjpeg": "yuvj420p", "ffv1": "gray"}.get(codec, "yuv420p"), 1
        if codec not in _CODEC_OPTIONS:
            video.bit_rate, video.codec_context.qmax = 2_000_000, 3
        audio = container.add_stream("aac" if form in ("mp4", "flv") else "mp2", rate=48_000) if audio_s else None
        for pixels, tick in zip(FRAMES, ticks, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "gray")
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000 * audio_s), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
    return bytes(file.data) if live else file.getvalue()


def dahua():
    """Dahua's DHAV: each frame between a header, with its time and format, and a trailer that repeats its length."""
    with av.open(io.BytesIO(encoded("h264"))) as container:
        packets = [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]
    data = b""
    for number, (payload, is_key) in enumerate(packets):
        about = bytes([0x80, 0, 96 // 8, 64 // 8, 0x81, 0, 8, 25])
        length, date = 24 + len(about) + len(payload) + 8, 24 << 26 | 1 << 22 | 1 << 17 | number // 25
        kind = 0xFD if is_key else 0xFC
        data += struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, 40 * number, len(about))
        data += about + payload + struct.pack("<4sI", b"dhav", length)
    return data


RECORDINGS = {
    "a.mp4": lambda: encoded("mp4", movflags="frag_keyframe+empty_moov"),
    "a.mkv": lambda: encoded("matroska"),
    "live.mkv": lambda: encoded("matroska", live=True),
    "lossless.mkv": lambda: encoded("matroska", "ffv1"),
    "a.webm": lambda: encoded("webm", "libvpx"),
    "a.avi": lambda: encoded("avi", "mpeg4"),
    "mjpeg.avi": lambda: encoded("avi", "mjpeg"),
    "live.avi": lambda: encoded("avi", "mjpeg", live=True),
    "a.ts": lambda: encoded("mpegts"),
    "a.m2ts": lambda: encoded("mpegts", mpegts_m2ts_mode="1"),
    "a.mpg": lambda: encoded("mpeg", "mpeg2video"),
    "hikvision.mp4": lambda: b"IMKH" + bytes(36) + encoded("vob"),
    "a.flv": lambda: encoded("flv"),
    "a.asf": lambda: encoded("asf", "wmv2"),
    "a.mxf": lambda: encoded("mxf", "mpeg2video"),
    "a.dav": dahua,
    "a.h264": lambda: encoded("h264"),
    "a.265": lambda: encoded("hevc", "libx265"),
    "a.mjpeg": lambda: encoded("mjpeg", "mjpeg"),
}


def searched(path):
    frames = list(read_sources([path], ReadOptions(), findings := Findings()))
    return frames, " ".join(findings.failures())


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_whole_recording_is_read_and_a_broken_one_is_searched_and_reported(tmp_path, name):
    whole = RECORDINGS[name]()
    frames, failure = searched(path := put(tmp_path / name, whole))
    assert (len(frames), failure) == (60, "")
    assert np.abs(frames[40].pixels.astype(int) - FRAMES[40]).mean() < 6
    np.testing.assert_array_equal(read(path).pixels(59), frames[59].pixels)

    middle = len(whole) * 6 // 10 + 7
    zeroed = whole[:middle] + bytes(len(whole) // 10) + whole[middle + len(whole) // 10 :]
    for data, cause in [(whole[:middle], "cut off"), (zeroed, "damaged")]:
        frames, failure = searched(put(path, data))
        assert len(frames) >= 10
        assert failure.startswith(f"{path}: {cause}")
        assert refusal(path).startswith(str(path))


def test_a_cut_within_a_frames_header_is_reported(tmp_path):
    whole = dahua()
    header = whole.index(b"DHAV", len(whole) // 2)
    for kept in range(1, 33):
        _, failure = searched(path := put(tmp_path / "a.dav", whole[: header + kept]))
        assert failure.startswith(f"{path}: cut off"), kept


UNEVEN = [*range(30), *range(100, 187, 3), 900]
SOUND = {
    "uneven.mkv": lambda: encoded("matroska", ticks=UNEVEN),
    "uneven.flv": lambda: encoded("flv", ticks=UNEVEN),
    "uneven.ts": lambda: encoded("mpegts", ticks=UNEVEN),
    "skipped.avi": lambda: encoded("avi", "mjpeg", ticks=UNEVEN),
    "skipped-live.avi": lambda: encoded("avi", "mjpeg", ticks=UNEVEN, live=True),
    "audio.mkv": lambda: encoded("matroska", audio_s=6),
    "audio.mp4": lambda: encoded("mp4", audio_s=6),
    "audio.avi": lambda: encoded("avi", "mpeg4", audio_s=6),
    "audio.mpg": lambda: encoded("mpeg", "mpeg2video", audio_s=6),
    "late.mp4": lambda: encoded("mp4", ticks=range(50, 110)),
    "streamed.mkv": lambda: encoded("matroska", live=True, audio_s=4),
    "streamed.flv": lambda: encoded("flv", live=True),
    "streamed.asf": lambda: encoded("asf", "wmv2", live=True),
    "trailer.mp4": lambda: encoded("mp4") + b"the maker's own data" * 9,
    "trailer.mkv": lambda: encoded("matroska") + b"the maker's own data" * 9,
    "padded.avi": lambda: encoded("avi", "mpeg4") + bytes(5000),
    "padded.ts": lambda: encoded("mpegts") + bytes(5000),
    "padded.h264": lambda: encoded("h264") + bytes(5000),
    "padded.dav": lambda: dahua() + bytes(5000),
}


@pytest.mark.parametrize("name", SOUND)
def test_unusual_but_sound_recordings_are_not_reported(tmp_path, name):
    frames, failure = searched(path := put(tmp_path / name, SOUND[name]()))
    assert (len(frames), len(read(path)), failure) == (60, 60, "")


def test_trimmed_joined_and_late_started_recordings_are_not_reported(tmp_path):
    frames, failure = searched(put(tmp_path / "trimmed.mp4", encoded("mp4", ticks=range(-10, 50))))
    assert (len(frames), failure) == (50, "")
    stream = encoded("mpegts")
    frames, failure = searched(put(tmp_path / "joined.ts", stream * 2))
    assert (len(frames), failure) == (120, "")
    frames, failure = searched(path := put(tmp_path / "late.ts", stream[len(stream) // 188 // 8 * 188 :]))
    assert (len(frames), len(read(path)), failure) == (45, 45, "")


def test_a_transport_stream_that_lost_packets_is_reported(tmp_path):
    stream = encoded("mpegts", "libx265")
    gap = len(stream) // 188 * 4 // 10 * 188
    assert "damaged" in searched(put(tmp_path / "a.ts", stream[:gap] + stream[gap + 5 * 188 :]))[1]


def test_flat_frames_that_compress_to_zeros_are_no_damage(tmp_path):
    flat = [np.full((512, 640), 128, np.uint8)] * 2
    frames, failure = searched(path := write_video(tmp_path / "a.avi", flat, "mjpeg", "yuvj444p"))
    assert bytes(2000) in path.read_bytes().rpartition(b"\xff\xda")[2]
    assert (len(frames), failure) == (2, "")


def test_a_bare_stream_has_the_rate_that_its_codec_states(tmp_path):
    assert searched(put(tmp_path / "a.264", encoded("h264", rate=9)))[0][0].frame_rate == 9
    frame = searched(put(tmp_path / "a.mjpg", encoded("mjpeg", "mjpeg", rate=9)))[0][5]
    assert (frame.frame_rate, frame.time_s, frame.is_video) == (None, None, True)


def test_a_recording_that_lost_its_index_says_so(tmp_path):
    assert "its index is missing" in searched(put(tmp_path / "a.mp4", encoded("mp4")[:9000]))[1]


def test_recordings_in_an_archive_are_checked_too(tmp_path):
    whole = encoded("matroska")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cut.mkv", whole[: len(whole) // 2])
        archive.writestr("whole.mkv", whole)
        archive.writestr("flir.seq", b"FFF\0")
    frames, failure = searched(tmp_path / "a.zip")
    assert sum(frame.source == "whole.mkv" for frame in frames) == 60
    assert "cut.mkv: cut off" in failure
    assert "flir.seq: not read: a radiometric file" in failure
