"""Where the picture lies in a frame: inside bars, dead borders and rows of telemetry."""

from typing import NamedTuple

import numpy as np

from pitviper.arrays import Array, Pixels

#: Nothing is cut off that would leave less than this.
_LEAST_SIDE_PX = 48
#: Compression and an analogue link leave an 8-bit bar flat to within this many grey levels.
_BAR_TOLERANCE = 6
#: Compression also rings this far into a bar.
_RINGING_PX = 8
#: A bar ends in a step of this many levels or counts, along this share of its edge. A saturated sky fades out.
_EDGE_STEP, _EDGE_SHARE = 16, 0.3
#: A clock or a logo may cover this share of a line of a bar.
_TEXT_SHARE = 0.3
#: Lepton and Boson add up to 4 rows.
_MOST_TELEMETRY_ROWS = 8
#: Telemetry differs from the row beside it this many times as much as the picture's rows do from each other.
_TELEMETRY_CONTRAST = 8.0


class Region(NamedTuple):
    """A rectangle of whole pixels. `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    def of(self, pixels: Pixels) -> Pixels:
        return pixels[self.top : self.bottom, self.left : self.right]


def telemetry_rows(pixels: Pixels) -> tuple[int, int]:
    """How many rows at the top, and how many at the bottom, hold data and no picture."""
    if min(pixels.shape) < _LEAST_SIDE_PX:
        return 0, 0
    return _leading_telemetry(pixels), _leading_telemetry(pixels[::-1])


def _leading_telemetry(pixels: Pixels) -> int:
    rows = pixels[: _MOST_TELEMETRY_ROWS + 4, :: max(1, pixels.shape[1] // 64)].astype(np.int32)
    # The upper quartile, which dead pixels do not move, and a few blank words of telemetry do not either.
    steps = np.sort(np.abs(rows[1:] - rows[:-1]), axis=1)[:, 3 * rows.shape[1] // 4]
    least_step = max(_TELEMETRY_CONTRAST * steps[_MOST_TELEMETRY_ROWS:].min(), 2 * _EDGE_STEP)
    for last in np.flatnonzero(steps[:_MOST_TELEMETRY_ROWS] > least_step)[::-1]:
        # A level horizon is such a step too, but its rows have the grain of the others. Data is blank, or jumps.
        along = np.abs(np.diff(pixels[: last + 1].astype(np.int32), axis=1))
        is_data = ((along == 0) | (along > least_step / 2)).mean(axis=1) > 0.6
        differing = np.abs(rows[last] - rows[last + 1]) > least_step / 4
        # In 8 bits a saturated sky is blank too, and a drone may enter it.
        is_blank_sky = pixels.dtype == np.uint8 and (along > least_step / 2).mean() < 0.02
        if is_data.all() and differing.mean() > 0.6 and not is_blank_sky:
            return int(last) + 1
    return 0


def inside_bars(pixels: Pixels) -> Region:
    """The frame without the flat bars that pad it, of any shade."""
    height, width = pixels.shape
    # A bar at the side breaks the edge of one at the top, and the other way round, so the wider pair goes first.
    left, right = _bar_pair(pixels.T)
    top, bottom = _bar_pair(pixels[:, left : width - right])
    if (top or bottom) and not (left or right):
        left, right = _bar_pair(pixels[top : height - bottom].T)
    region = Region(left, top, width - right, height - bottom)
    # A flat shape on a flat ground is a test picture, or a saturated target.
    if (left or right or top or bottom) and np.ptp(region.of(pixels)[::4, ::4]) == 0:
        return Region(0, 0, width, height)
    return region


def _bar_pair(pixels: Pixels) -> tuple[int, int]:
    """The rows of bar at the top and at the bottom."""
    first, last = _leading_bar(pixels), _leading_bar(pixels[::-1])
    # A drone in a black sky looks like text in a bar, so only a centred picture may have text beside it.
    if not (first and abs(first - last) <= 2):
        first = first if _is_blank(pixels[:first]) else 0
        last = last if _is_blank(pixels[::-1][:last]) else 0
    return (first, last) if len(pixels) - first - last >= _LEAST_SIDE_PX else (0, 0)


def _tolerance(pixels: Pixels) -> int:
    return _BAR_TOLERANCE if pixels.dtype == np.uint8 else 0


def _leading_bar(pixels: Pixels) -> int:
    """The rows at the top that are of one shade, but for some text, and that end in a straight edge."""
    columns = pixels[:, :: max(1, pixels.shape[1] // 64)]
    shade = int(np.sort(columns[0])[columns.shape[1] // 2])
    if _other_share(columns[:1], shade, _tolerance(pixels))[0] > _TEXT_SHARE or len(pixels) < _LEAST_SIDE_PX:
        return 0
    flat_rows = int(np.argmax(_other_share(columns, shade, _tolerance(pixels)) > _TEXT_SHARE))
    # Enlarging a padded picture spreads the edge over several rows, so it is looked for across a few.
    for row in range(max(flat_rows, 1), min(flat_rows + _RINGING_PX, len(pixels) - 4)):
        before, first, after, beyond = columns[[max(row - 2, 0), row, row + 1, row + 4]].astype(np.int32) - shade
        is_step = np.abs(after - before) > np.maximum(_EDGE_STEP, 2 * np.abs(beyond - after))
        begins_here = (np.abs(before) <= 2 * _tolerance(pixels)) & (np.abs(first) > np.abs(after) / 2)
        if flat_rows and (is_step & begins_here).mean() > _EDGE_SHARE:
            return row
    return 0


def _other_share(rows: Pixels, shade: int, tolerance: int) -> Array:
    """For each row, the share of its pixels that are not of this shade."""
    return ((rows < max(shade - tolerance, 0)) | (rows > min(shade + tolerance, np.iinfo(rows.dtype).max))).mean(axis=1)


def _is_blank(bar: Pixels) -> bool:
    """Of rows that run from the frame's edge to the picture's."""
    if bar.dtype == np.uint8:
        bar = bar[: max(len(bar) - _RINGING_PX, 1)]
    return bar.size > 0 and int(bar.max()) - int(bar.min()) <= 2 * _tolerance(bar)
