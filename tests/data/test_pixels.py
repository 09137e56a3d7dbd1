import io
import struct
import zlib

import av
import cv2
import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageOps

from pitviper.data.media.images import decode_image
from pitviper.data.sources import read_source
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions
from pitviper.tonemap import tone_map
from tests.data.helpers import Shot, put, read, refusal, scene, write_coco, write_video

FRAME = scene(0, [("drone", 10, 10, 6, 4)], view=1)
DEEP = FRAME.astype(np.uint16) * 3 + 7700
RAMP = np.tile(np.arange(256, dtype=np.uint8), (32, 1))


def saved(pixels, form, mode=None, **options):
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(buffer, form, **options)
    return buffer.getvalue()


def decoded(data, **options):
    return decode_image(data, ReadOptions(**options), "x")


def coloured(palette, levels=RAMP):
    return mpl.colormaps[palette](levels, bytes=True)[..., :3]


@pytest.mark.parametrize(
    ("form", "mode"),
    [("PNG", mode) for mode in ("L", "LA", "RGB", "RGBA", "P")] + [("TIFF", "RGBA"), ("BMP", "RGB"), ("PPM", "RGB")],
)
def test_grey_in_any_mode(form, mode):
    np.testing.assert_array_equal(decoded(saved(FRAME, form, mode)), FRAME)
    np.testing.assert_array_equal(decoded(saved(255 - FRAME, form, mode), black_hot=True), FRAME)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_sixteen_bits_keep_their_depth(suffix, channels):
    pixels = np.dstack([DEEP] * min(channels, 3) + [np.full_like(DEEP, 65535)] * (channels == 4))
    result = decoded(cv2.imencode(suffix, pixels)[1].tobytes())
    assert result.dtype == np.uint16
    np.testing.assert_array_equal(result, DEEP)


@pytest.mark.parametrize(("dtype", "form"), [(">u2", "TIFF"), ("i4", "TIFF"), ("f4", "TIFF"), ("u2", "PPM")])
def test_counts_in_other_containers(dtype, form):
    np.testing.assert_array_equal(decoded(saved(DEEP.astype(dtype), form)), DEEP)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(FRAME, "PNG", exif=exif))))
    np.testing.assert_array_equal(read(put(tmp_path / f"a.{form}", saved(FRAME, form, exif=exif))).pixels(0), expected)


def test_slight_tint_and_small_overlays_are_still_grey():
    picture = np.dstack([FRAME] * 3) + np.array([5, 0, 9], np.uint8)
    picture[:6, :30] = (255, 40, 0)
    assert np.abs(decoded(saved(picture, "JPEG", quality=90))[16:].astype(int) - FRAME[16:]).mean() < 4


@pytest.mark.parametrize("palette", ["inferno", "jet", "turbo", "viridis"])
def test_false_colour_is_refused_until_its_palette_is_named(palette):
    with pytest.raises(InputError, match=f"false colour.*--palette {palette}"):
        decoded(saved(coloured(palette), "JPEG", quality=90))
    assert np.abs(decoded(saved(coloured(palette), "PNG"), palette=palette).astype(int) - RAMP).mean() < 3
    np.testing.assert_array_equal(decoded(saved(FRAME, "PNG", "RGB"), palette=palette), FRAME)


def test_wrong_or_unknown_palette():
    with pytest.raises(InputError, match="--palette jet"):
        decoded(saved(coloured("jet"), "PNG"), palette="inferno")
    with pytest.raises(InputError, match="--palette luminance"):
        decoded(saved(coloured("copper"), "PNG"))
    assert (np.diff(decoded(saved(coloured("copper"), "PNG"), palette="luminance").astype(int)) >= 0).all()


def png_header(width, height):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT"
    body = b"".join(struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + body


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a PNG"),
        (saved(FRAME, "PNG")[:900], "damaged"),
        (saved(FRAME, "JPEG")[:700], "damaged"),
        (cv2.imencode(".png", np.dstack([DEEP] * 3))[1].tobytes()[:900], "damaged"),
        (saved(DEEP, "TIFF").replace(struct.pack("<HH", 273, 4), struct.pack("<HH", 273, 11)), "damaged"),
        (saved(FRAME * np.float32(1e4), "TIFF"), "neither 16-bit counts nor temperatures"),
        (saved(FRAME, "TIFF", save_all=True, append_images=[Image.fromarray(FRAME)]), "several frames"),
        (png_header(7000, 7000), "7000x7000 pixels, over the limit"),
        (png_header(100_000, 100_000), "over the limit"),
    ],
    ids=range(9),
)
def test_bad_images(data, cause):
    with pytest.raises(InputError, match=cause):
        decoded(data)


def counting_frames(count):
    return [np.full((32, 48), 20 + number % 100 * 2, np.uint8) for number in range(count)]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"g": "30", "bf": "3", "crf": "5"}), ("a.mkv", "libx264", None), ("a.avi", "mpeg4", None)],
)
def test_video_frames_in_any_order_match_the_stream(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, counting_frames(260), codec, options=options)
    streamed = list(read_source(path))
    assert (streamed[50].source, streamed[50].frame, streamed[50].frame_rate) == (name, 50, 25)
    assert streamed[50].time_s == pytest.approx(2)
    # Limited-range video must come back at full range.
    assert [float(streamed[n].pixels.mean()) for n in (0, 99)] == pytest.approx([20, 218], abs=2.5)
    dataset = read(path)
    assert len(dataset) == len(streamed) == 260
    for index in (259, 0, 0, 1, 149, 150, 29, 31, 240):
        np.testing.assert_array_equal(dataset.pixels(index), streamed[index].pixels)


def test_sixteen_bit_video_keeps_its_depth(tmp_path):
    path = write_video(tmp_path / "a.mkv", [DEEP, DEEP + 1], "ffv1", "gray16le")
    np.testing.assert_array_equal(read(path).pixels(1), DEEP + 1)


def test_bad_videos(tmp_path):
    frames = [scene(seed) for seed in range(30)]
    whole = write_video(tmp_path / "a.mp4", frames, container_options={"movflags": "faststart"}).read_bytes()
    cut = put(tmp_path / "cut.mp4", whole[: len(whole) // 2])
    assert "copy it again" in refusal(cut)
    with pytest.raises(InputError, match="copy it again"):
        list(read_source(cut))
    assert "the file is empty" in refusal(put(tmp_path / "empty.mp4", b""))
    assert "not a whole video" in refusal(put(tmp_path / "list.mp4", "ffconcat version 1.0\nfile a.mp4\n"))
    assert "false colour" in refusal(write_video(tmp_path / "jet.mp4", [coloured("jet")]))


def test_clip_frames_match_the_validation_images(real_data):
    clip, val = read(real_data / "halmstad/clips/IR_DRONE_141.mp4"), read(real_data / "halmstad/val")
    pairs = [(index, each.frame) for index, each in enumerate(val.samples) if each.sequence == "IR_DRONE_141"]
    assert len(pairs) == 12
    for index, frame in pairs:
        # FFmpeg's colour conversion rounds differently from one processor to another.
        assert np.abs(clip.pixels(frame).astype(int) - val.pixels(index)).max() <= 1


def test_source_folder_streams_images_and_videos_and_ignores_labels(tmp_path):
    put(tmp_path / "b/2.png", DEEP)
    put(tmp_path / "annotations.json", "broken")
    write_video(tmp_path / "a.mp4", counting_frames(2))
    frames = list(read_source(tmp_path))
    assert [(each.source, each.frame) for each in frames] == [("a.mp4", 0), ("a.mp4", 1), ("b/2.png", 0)]
    np.testing.assert_array_equal(frames[2].pixels, DEEP)


def gained_levels(counts, row, column):
    """What a 3x3 target, 60 counts warmer than its place, gains in the tone-mapped frame."""
    target, place = counts.copy(), np.s_[row : row + 3, column : column + 3]
    target[place] += 60
    return (tone_map(target).astype(int) - tone_map(counts))[place].mean()


@pytest.mark.parametrize("row", [20, 120, 174])
@pytest.mark.parametrize("ground_counts", [0, 3000, 8000])
def test_tone_map_keeps_a_small_target_whatever_else_is_in_view(row, ground_counts):
    counts = 7700 + np.random.default_rng(0).normal(0, 3, (256, 320))
    counts[180:] += ground_counts
    counts[5, 5], counts[60:66, 250:256] = 0, 16383
    assert gained_levels(counts.astype(np.uint16), row, 100) > 30


def test_tone_map_keeps_a_small_target_in_real_skies(real_data):
    for name, row, column in [("Aqua_Tower_thermal_imaging", 20, 15), ("Solar_halo_thermal", 150, 100)]:
        counts = read(real_data / f"raw16/{name}.png").pixels(0)
        linear_levels = 60 * 255 / np.ptp(counts)
        assert gained_levels(counts, row, column) > max(12, 4 * linear_levels)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(0, 16383)))
def test_tone_map_takes_any_frame_and_ignores_an_offset(counts):
    assume(not counts.any() or ((counts % 257).any() and ((counts + 40_000) % 257).any()))
    frame = tone_map(counts)
    assert (frame.shape, frame.dtype) == (counts.shape, np.uint8)
    assert np.abs(tone_map(counts + 40_000).astype(int) - frame).max() <= 1
    assert tone_map(frame) is frame


def tiff(data, bits, photometric=1, channels=1):
    """An uncompressed TIFF of FRAME's size, in forms that Pillow does not write. Channels are stored one by one."""
    height, width = FRAME.shape
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: photometric, 273: 8, 277: channels, 278: height}
    tags |= {279: len(data), 284: min(channels, 2)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


PACKED_14 = np.packbits(np.unpackbits(DEEP.astype(">u2").view(np.uint8).reshape(-1, 2), axis=1)[:, 2:]).tobytes()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("packed.tif", tiff(PACKED_14, 14)),
        ("white is zero.tif", tiff((65535 - DEEP).astype("<u2").tobytes(), 16, photometric=0)),
        ("fourteen.pgm", b"P5 96 64 16383\n" + DEEP.astype(">u2").tobytes()),
    ],
    ids=range(3),
)
def test_counts_come_back_as_the_camera_gave_them(tmp_path, name, data):
    np.testing.assert_array_equal(read(put(tmp_path / name, data)).pixels(0), DEEP)


@pytest.mark.parametrize(
    "data",
    [
        tiff(DEEP.astype("<u2").tobytes() * 3, 16, photometric=2, channels=3),
        tiff(PACKED_14, 14, photometric=0),
        tiff(PACKED_14, 14)[:500],
    ],
    ids=["planar", "packed negative", "cut short"],
)
def test_tiff_that_would_be_misread_is_refused(tmp_path, data):
    assert "unusual kind of TIFF" in refusal(put(tmp_path / "a.tif", data))


def test_fourteen_bit_video_keeps_its_counts(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=96, height=64, pix_fmt="gray14le")
        frame = av.VideoFrame(96, 64, "gray14le")
        frame.planes[0].update(np.pad(DEEP, [(0, 0), (0, frame.planes[0].line_size // 2 - 96)]).tobytes())
        container.mux([*stream.encode(frame), *stream.encode()])
    np.testing.assert_array_equal(read(tmp_path / "a.mkv").pixels(0), DEEP)


def test_finished_pictures_in_deep_files_reach_a_detector_as_they_look(tmp_path):
    np.testing.assert_array_equal(read(put(tmp_path / "a.png", FRAME.astype(np.uint16) * 257)).frame(0), FRAME)
    video = write_video(tmp_path / "a.mp4", [FRAME], pix_fmt="yuv420p10le")
    assert np.abs(read(video).frame(0).astype(int) - FRAME).mean() < 2


def test_red_hot_target_is_refused_but_a_logo_beside_it_is_not(tmp_path):
    shot = Shot("a", np.dstack([FRAME] * 3), [("drone", 10, 10, 6, 4)])
    shot.pixels[:4, 70:] = (255, 0, 0)
    np.testing.assert_array_equal(read(write_coco(tmp_path, [shot])).pixels(0)[4:], FRAME[4:])
    shot.pixels[11:13, 12:15] = (255, 0, 0)
    assert "its target at (10, 10) is in colour" in refusal(write_coco(tmp_path, [shot]))
    assert read(tmp_path, palette="luminance").pixels(0)[11, 12] == 76
