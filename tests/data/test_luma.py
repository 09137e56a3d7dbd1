import av
import cv2
import numpy as np
import pytest

from pitviper.data.media.luma import grey_from_luma


def frame_of(pixel_format, size_wh=(70, 46), color_range=0, colorspace=2, chroma=128):
    frame = av.VideoFrame(*size_wh, pixel_format)
    frame.color_range, frame.colorspace = color_range, colorspace
    luma, *chromas = frame.planes
    luma.update(np.random.default_rng(0).integers(256, size=luma.buffer_size, dtype=np.uint8))
    for plane in chromas:
        plane.update(np.full(plane.buffer_size, chroma, np.uint8))
    return frame


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"])
@pytest.mark.parametrize(("color_range", "colorspace"), [(0, 2), (1, 1), (2, 1), (2, 6)])
@pytest.mark.parametrize("size_wh", [(70, 46), (640, 512)])
def test_the_luma_plane_gives_what_rgb_does(pixel_format, color_range, colorspace, size_wh):
    frame = frame_of(pixel_format, size_wh, color_range, colorspace)
    assert np.array_equal(grey_from_luma(frame), cv2.cvtColor(frame.to_ndarray(format="rgb24"), cv2.COLOR_RGB2GRAY))


def test_a_frame_with_any_colour_is_left_to_the_checks_of_colour():
    assert grey_from_luma(frame_of("yuv420p", chroma=129)) is None
