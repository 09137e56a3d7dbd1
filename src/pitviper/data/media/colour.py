"""From what a file holds to white-hot grey. Colour is never taken for temperature unless the user says how."""

from functools import cache

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Pixels
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

#: Grey that went through JPEG, YUV or an analogue link keeps its channels closer than this, out of 255.
_TINT_LEVELS = 20
#: A frame is grey if no more of it is in colour, which leaves room for a logo, a cross-hair or a colour bar.
_OVERLAY_SHARE = 0.08
#: Compression moves a palette's colours by less than this distance in RGB, in most of a frame.
_PALETTE_DISTANCE = 22
#: Colour this strong was painted on. The fringes that an analogue link leaves around a bright target are weaker.
_MARKED_LEVELS = 80
_CELL_BITS = 6
#: Height over width of the sensors whose output is stacked, and the rows of telemetry that some add.
_SENSOR_HEIGHTS, _MOST_EXTRA_ROWS = (0.75, 0.8), 12

_COLOUR_MAPS = {
    "hot": cv2.COLORMAP_HOT,
    "inferno": cv2.COLORMAP_INFERNO,
    "jet": cv2.COLORMAP_JET,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "rainbow": cv2.COLORMAP_RAINBOW,
    "turbo": cv2.COLORMAP_TURBO,
    "viridis": cv2.COLORMAP_VIRIDIS,
}


class ColourError(InputError):
    """A frame is in colour, and the options do not say how to read it."""


def to_grey(
    pixels: Array,
    options: ReadOptions,
    where: str,
    targets_xyxy: Boxes | None = None,
    remarks: list[str] | None = None,
) -> Pixels:
    """Grey [H, W] or RGB [H, W, 3], uint8 or uint16, as white-hot grey. `remarks` gains what the user should hear."""
    if (picture := _picture_over_raw_data(pixels)) is not None:
        if remarks is not None:
            remarks.append("the upper half was read; the lower is raw data, as an InfiRay P2 Pro stacks them")
        # The frame keeps its size, so that labels and zones keep their places.
        return np.pad(to_grey(picture, options, where, targets_xyxy), [(0, len(pixels) - len(picture)), (0, 0)])
    if pixels.ndim == 3:
        rgb, pixels = pixels, _from_rgb(pixels, options.palette, where)
        if options.palette == "grey" and targets_xyxy is not None:
            _refuse_coloured_targets(rgb, targets_xyxy, where)
    return np.invert(pixels) if options.black_hot else pixels


def _picture_over_raw_data(pixels: Array) -> Array | None:
    """The upper half, if the frame is a picture stacked on 16-bit temperatures, which the camera sends as YUYV."""
    height, width = pixels.shape[:2]
    fitting = [width * share for share in _SENSOR_HEIGHTS if 0 <= height - 2 * width * share <= _MOST_EXTRA_ROWS]
    if not fitting or (rows := round(fitting[-1])) < _MOST_EXTRA_ROWS:
        return None
    upper, lower = pixels[:rows], pixels[-rows:]
    if pixels.ndim == 2:
        # Unconverted, each pixel of the picture has a neutral colour as its high byte.
        is_stacked = pixels.dtype == np.uint16 and (upper >> 8 == 128).all() and (lower >> 8 < 128).mean() > 0.9
        return upper.astype(np.uint8) if is_stacked else None
    # Converted to RGB, the temperatures' high bytes pass for a strong green, and the counts are lost.
    return upper if _green_share(lower) > 0.9 and _green_share(upper) < 0.5 and _green_share(lower[:4]) > 0.5 else None


def _green_share(rgb: Array) -> float:
    red, green, blue = np.moveaxis(rgb[::2, ::8].astype(int) >> (8 * rgb.itemsize - 8), -1, 0)
    return float(np.mean(green - np.maximum(red, blue) > _TINT_LEVELS))


def _refuse_coloured_targets(rgb: Array, targets_xyxy: Boxes, where: str) -> None:
    """A red-hot or isotherm palette is grey but for the warmest things, whose red is darker than the sky."""
    for x0, y0, x1, y1 in np.rint(targets_xyxy).astype(int):
        target = rgb[y0:y1, x0:x1] >> (8 * rgb.itemsize - 8)
        if target.size and np.mean(np.ptp(target, axis=2) > _MARKED_LEVELS) > _OVERLAY_SHARE:
            raise ColourError(
                f"{where}: grey, but its target at ({x0}, {y0}) is in colour, as with a red-hot palette or boxes drawn "
                "into the picture; save the frames in plain white-hot grey, or add --palette luminance to read them "
                "as they are"
            )


def _from_rgb(rgb: Array, palette: str, where: str) -> Pixels:
    step = max(1, min(rgb.shape[:2]) // 48)
    probe = rgb[::step, ::step].reshape(-1, 3)
    if rgb.dtype == np.uint16:
        probe = (probe >> 8).astype(np.uint8)
    red, green, blue = probe.T
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    in_colour = np.mean(chroma > _TINT_LEVELS) > _OVERLAY_SHARE
    # A palette's cold end can be nearly grey, so only a frame with no colour at all is exempt from it.
    if palette in _COLOUR_MAPS and chroma.any() and _misfit(probe, palette) <= _PALETTE_DISTANCE:
        cells = (rgb >> (8 * rgb.itemsize - _CELL_BITS)).astype(np.int32)
        return _level_table(palette)[cells[..., 0], cells[..., 1], cells[..., 2]]
    if palette == "luminance" or not in_colour:
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    nearest = min(_COLOUR_MAPS, key=lambda name: _misfit(probe, name))
    if _misfit(probe, nearest) <= _PALETTE_DISTANCE:
        raise ColourError(
            f"{where}: in false colour, which looks like the {nearest} palette; "
            f"save the frames in white-hot grey, or add --palette {nearest}"
        )
    raise ColourError(
        f"{where}: in colour, so its brightness may not be temperature; save the frames in white-hot grey, or add "
        "--palette luminance for a palette that only brightens with heat (ironbow), or a visible-light picture"
    )


def _colours(palette: str) -> Array:
    """RGB [256, 3], from cold to hot."""
    colours = cv2.applyColorMap(np.arange(256, dtype=np.uint8), _COLOUR_MAPS[palette]).reshape(256, 3)[:, ::-1]
    # OpenCV's rainbow begins with red; on a thermal camera red is hot.
    return (colours[::-1] if palette == "rainbow" else colours).astype(np.float32)


def _nearest_levels(rgb: Array, palette: str) -> Array:
    colours = _colours(palette)
    return np.argmin((colours**2).sum(axis=1) - 2 * rgb.astype(np.float32) @ colours.T, axis=1)


def _misfit(rgb: Array, palette: str) -> float:
    """How far from the palette four in five of these colours lie at most."""
    rgb = rgb[:: 1 + len(rgb) // 256]
    return float(np.quantile(np.linalg.norm(_colours(palette)[_nearest_levels(rgb, palette)] - rgb, axis=1), 0.8))


@cache
def _level_table(palette: str) -> Array:
    """The nearest level of the palette for each cell of the RGB cube."""
    side, width = 1 << _CELL_BITS, 256 >> _CELL_BITS
    centres = np.moveaxis(np.indices((side,) * 3), 0, -1) * width + (width - 1) / 2
    return np.array([_nearest_levels(plane.reshape(-1, 3), palette) for plane in centres], np.uint8).reshape([side] * 3)
