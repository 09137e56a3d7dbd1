"""The camera's motion between two frames, from the background.

Thumbnails give it roughly: they average the sensor's fixed pattern away, and a jerk is a few of their pixels. Patches
at full size then give it to a small part of a pixel. Each cell of a grid has one vote, so a drone, a flock or a line
of text cannot outvote the ground, however bright it is.
"""

import math
from functools import cached_property

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.conditioning.enlargement import binned
from pitviper.motion.tones import Tones
from pitviper.motion.warping import IDENTITY, inverted, moved_points, translation

_THUMBNAIL_PX = 160
_CELLS_A_SIDE, _MOST_LANDMARKS = 12, 48
#: Lucas and Kanade's window, in a thumbnail and at full size.
_WINDOW_PX, _FINE_WINDOW_PX = 11, 15
_PATCH_PX = 24
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
#: Of `cv2.cornerMinEigenVal`. A thumbnail's noise stays below it, and a soft cloud's edge above.
_LEAST_TEXTURE = 0.05
#: Above a strip of land, the sky's fixed pattern would outvote it. Its corners have under this share of the land's.
_LEAST_TEXTURE_SHARE = 0.1
_TEXT_LEVEL = 230
#: A few landmarks could be one near drone. So this many must agree, over this share of the frame's width or height.
_LEAST_AGREEING, _LEAST_SPREAD = 6, 0.22
#: In a thumbnail's pixels, and at full size.
_AGREEMENT_PX, _FINE_AGREEMENT_PX = 0.5, 0.3
#: Nearly all landmarks agree if this share does.
_MOST_SHARE = 0.8
#: The search for a window always ends somewhere. Unrelated windows differ by about 30 of `_levelled`'s grey levels.
_MOST_WINDOW_LEVELS = 18
#: A standing camera shakes by less than this, and so many landmarks measure that.
SHAKE_PX, _SHAKE_LANDMARKS = 1.5, 24
#: Thumbnails that differ by less than this, in grey levels, show the same.
_SAME_LEVELS = 1.5
#: Two pictures of one scene differ by less than this share of their detail. Unrelated ones differ by 0.7.
_CUT_SHARE = 0.58
#: Nor is it a cut if noise explains it: that differs by 0.64 of the finest grain.
_NOISE_SHARE = 0.8
#: How much each of a homography's terms is held back, in the order of `_homography`.
_RESTRAINT = np.diag([1e-9, 1e-9, 1e-3, 1e-3, 0.05, 0.05, 0.02, 0.02])


class View:
    """A frame, with what alignment needs of it. Each part is worked out when it is first asked for."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.factor = max(1, round(max(frame.shape) / _THUMBNAIL_PX))
        self.tones = Tones(frame)
        is_twice_halved = self.factor % 4 == 0 and min(frame.shape) >= self.factor
        self.thumbnail = _shrunk(self.halved, self.factor // 2) if is_twice_halved else _shrunk(frame, self.factor)

    @cached_property
    def halved(self) -> Frame:
        return binned(self.frame, 2)

    @cached_property
    def detail(self) -> Floats:
        """The thumbnail without its noise and its broad shading, in grey levels."""
        smooth = cv2.GaussianBlur(self.thumbnail.astype(np.float32), (3, 3), 0)
        return cv2.subtract(smooth, cv2.blur(smooth, (9, 9)))

    @cached_property
    def contrast(self) -> float:
        return _contrast(self.detail)

    @cached_property
    def levelled(self) -> Frame:
        """`detail` at a contrast that does not depend on the camera's gain. Bright text is clipped."""
        return _levelled(self.detail, self.contrast)

    @cached_property
    def is_clear(self) -> Array:
        """bool, of the thumbnail: whether no white pixel is near, which might be text."""
        white = _shrunk(cv2.compare(self.frame, (_TEXT_LEVEL,), cv2.CMP_GE), self.factor)
        return cv2.dilate(white, np.ones((_WINDOW_PX, _WINDOW_PX), np.uint8)) == 0

    @cached_property
    def landmarks_xy(self) -> Floats:
        """float32 [N, 2] in the thumbnail: the best corners, one to a cell, and clear of text if there are enough."""
        if min(self.thumbnail.shape) < _WINDOW_PX + _CELLS_A_SIDE or min(self.frame.shape) < _PATCH_PX:
            return np.zeros((0, 2), np.float32)
        texture = cv2.cornerMinEigenVal(self.detail, 5)
        corners_xy = _best_corners(texture * self.is_clear)
        return corners_xy if len(corners_xy) >= 2 * _LEAST_AGREEING else _best_corners(texture)

    @cached_property
    def shake_patches(self) -> tuple[Array, Frame]:
        """The corners, int [N, 2], and the row of the patches round some of the landmarks, which must not be none."""
        landmarks_xy = self.landmarks_xy[:: math.ceil(len(self.landmarks_xy) / _SHAKE_LANDMARKS)]
        corners_xy = np.rint(moved_points(landmarks_xy, self.to_frame)).astype(int) - _PATCH_PX // 2
        corners_xy = corners_xy.clip(0, np.subtract(self.frame.shape[::-1], _PATCH_PX))
        return corners_xy, _patches(self.frame, corners_xy)

    @cached_property
    def to_thumbnail(self) -> Floats:
        return inverted(self.to_frame)

    @cached_property
    def to_frame(self) -> Floats:
        """The homography from the thumbnail's pixels to the frame's."""
        centre = (self.factor - 1) / 2
        return np.array([[self.factor, 0, centre], [0, self.factor, centre], [0, 0, 1]])


def background_motion(before: View, after: View, guess: Floats = IDENTITY) -> Floats | None:
    """The homography that takes the background from one frame to another of the same size.

    None if the frames do not tell, as bare sky does not. `guess` saves time where it is within a few pixels.
    """
    if len(before.landmarks_xy) < _LEAST_AGREEING:
        return None
    to_frame, to_thumbnail = before.to_frame, before.to_thumbnail
    found = _rough_motion(before, after, to_thumbnail @ guess @ to_frame)
    if found is None:
        return None
    rough, landmarks_xy = found
    return _refined(before.frame, after.frame, to_frame @ rough @ to_thumbnail, moved_points(landmarks_xy, to_frame))


def shake(before: View, after: View) -> Floats | None:
    """As `background_motion`, at a fifth of the cost, if nearly all of the scene has made one tiny shift. Else None."""
    if len(before.landmarks_xy) < 2 * _LEAST_AGREEING:
        return None
    corners_xy, patches = before.shake_patches
    shifts_xy, errors = _patch_shifts(patches, _patches(after.frame, corners_xy), np.zeros(corners_xy.shape))
    is_found = (errors < _MOST_WINDOW_LEVELS) & (np.abs(shifts_xy).max(axis=1) < SHAKE_PX)
    least_agreeing = _MOST_SHARE * len(corners_xy)
    return _common_shift(shifts_xy[is_found], least_agreeing) if is_found.sum() >= least_agreeing else None


def is_cut(before: View, after: View, homography: Floats) -> bool:
    """Whether the two frames show different scenes, though moved onto each other."""
    in_thumbnail = before.to_thumbnail @ homography @ before.to_frame
    difference = cv2.mean(_mismatch(before, after, in_thumbnail))[0]
    if difference <= max(_SAME_LEVELS, _CUT_SHARE * (before.contrast + after.contrast)):
        return False
    grain = cv2.mean(cv2.absdiff(after.thumbnail, cv2.GaussianBlur(after.thumbnail, (3, 3), 0)))[0]
    return difference > _NOISE_SHARE * grain


def _contrast(detail: Floats) -> float:
    return float(cv2.norm(detail, cv2.NORM_L1)) / detail.size


def _levelled(detail: Floats, contrast: float) -> Frame:
    return cv2.addWeighted(detail, 24 / max(contrast, 0.3), detail, 0, 128, dtype=cv2.CV_8U)


def _best_corners(texture: Floats) -> Floats:
    margin = _WINDOW_PX // 2
    cell_height, cell_width = ((side - 2 * margin) // _CELLS_A_SIDE for side in texture.shape)
    cells = texture[margin:, margin:][: cell_height * _CELLS_A_SIDE, : cell_width * _CELLS_A_SIDE]
    cells = cells.reshape(_CELLS_A_SIDE, cell_height, _CELLS_A_SIDE, cell_width).swapaxes(1, 2)
    cells = cells.reshape(_CELLS_A_SIDE**2, -1)
    strengths = cells.max(axis=1)
    best = np.argsort(-strengths)[:_MOST_LANDMARKS]
    best = best[strengths[best] > max(_LEAST_TEXTURE, _LEAST_TEXTURE_SHARE * strengths[best[2 * _LEAST_AGREEING]])]
    cell_rows, cell_columns = np.divmod(best, _CELLS_A_SIDE)
    rows, columns = np.divmod(cells[best].argmax(axis=1), cell_width)
    corners_xy = np.column_stack([cell_columns * cell_width + columns, cell_rows * cell_height + rows])
    return (corners_xy + margin).astype(np.float32)


def _shrunk(frame: Frame, factor: int) -> Frame:
    """Always a copy, since callers reuse their buffers."""
    height, width = (max(1, side // factor) for side in frame.shape)
    frame = frame[: height * factor, : width * factor]
    # OpenCV halves several times faster than it shrinks by any other factor.
    while factor % 4 == 0 and min(frame.shape) > 1:
        frame, factor = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), factor // 2
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)


def _rough_motion(before: View, after: View, guess: Floats) -> tuple[Floats, Floats] | None:
    """The homography between the thumbnails, and the landmarks that follow it.

    Text, a reticle and the fixed pattern stand still while the ground moves. So do the hills while clouds drift.
    Where landmarks do both, the motion wins unless stillness explains much more of the picture.
    """
    landmarks_xy = before.landmarks_xy
    places_xy = _followed(before, after, guess)
    motion, agrees = _consensus(landmarks_xy, places_xy, before)
    if np.count_nonzero(agrees) > _MOST_SHARE * len(agrees):
        return motion, landmarks_xy[agrees]

    is_still = np.hypot(*(places_xy - landmarks_xy).T) < _AGREEMENT_PX
    if is_still[agrees].sum() > agrees.sum() / 2 or agrees.mean() < 0.5:
        jumped_xy = _followed(before, after, _strongest_shift(before, after))
        tries = [
            _consensus(landmarks_xy, np.where(is_still[:, None], np.nan, xy), before) for xy in (places_xy, jumped_xy)
        ]
        other, other_agrees = max(tries, key=lambda attempt: int(attempt[1].sum()))
        if other_agrees.any() and _explains_enough(before, after, other, motion if agrees.any() else IDENTITY):
            motion, agrees = other, other_agrees
    return (motion, landmarks_xy[agrees]) if agrees.any() else None


def _followed(before: View, after: View, guess: Floats) -> Floats:
    """Where each landmark has gone, or NaN where it is lost."""
    guesses_xy = moved_points(before.landmarks_xy, guess).astype(np.float32)
    places_xy, is_found, errors = cv2.calcOpticalFlowPyrLK(
        before.levelled,
        after.levelled,
        before.landmarks_xy,
        guesses_xy,
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=1,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.where((is_found == 1) & (errors < _MOST_WINDOW_LEVELS), places_xy, np.nan)


def _consensus(landmarks_xy: Floats, places_xy: Floats, view: View) -> tuple[Floats, Array]:
    """The shift, roll and zoom that most landmarks follow, and a bool for each. All are False if too few do."""
    found = np.flatnonzero(np.isfinite(places_xy[:, 0]))
    agrees = np.zeros(len(landmarks_xy), bool)
    if len(found) < _LEAST_AGREEING:
        return IDENTITY, agrees
    similarity, inliers = cv2.estimateAffinePartial2D(
        landmarks_xy[found], places_xy[found], ransacReprojThreshold=_AGREEMENT_PX, maxIters=100, refineIters=2
    )
    found = found[inliers.ravel() == 1]
    if similarity is None or len(found) < _LEAST_AGREEING or np.abs(similarity[:, :2] - np.eye(2)).max() > 0.25:
        return IDENTITY, agrees
    # Even a dot has landmarks as far round it as the filters reach.
    spread_xy = np.ptp(landmarks_xy[found], axis=0) - 2 * _WINDOW_PX
    agrees[found] = (spread_xy / view.thumbnail.shape[::-1]).max() >= _LEAST_SPREAD
    return np.vstack([similarity, [0, 0, 1]]), agrees


def _strongest_shift(before: View, after: View) -> Floats:
    """By phase correlation, which reaches half the frame. No shift at all is left out, as text always gives that."""
    cross = cv2.mulSpectrums(_spectrum(after), _spectrum(before), 0, conjB=True)
    cross /= np.sqrt(cv2.magnitude(cross[..., 0], cross[..., 1]) + 1)[..., None]
    correlation = cv2.idft(cross, flags=cv2.DFT_REAL_OUTPUT)
    correlation[np.ix_(range(-2, 3), range(-2, 3))] = 0
    size_wh = np.array(correlation.shape[::-1])
    return translation((np.array(cv2.minMaxLoc(correlation)[3]) + size_wh // 2) % size_wh - size_wh // 2)


def _spectrum(view: View) -> Floats:
    """What may be text is damped, since its letters match each other at many shifts."""
    detail = (view.levelled - 128.0) * np.where(view.is_clear, 1, 0.2)
    return cv2.dft(detail.astype(np.float32), flags=cv2.DFT_COMPLEX_OUTPUT)


def _explains_enough(before: View, after: View, motion: Floats, rival: Floats) -> bool:
    gains = _mismatch(before, after, rival) - _mismatch(before, after, motion)
    return bool(np.count_nonzero(gains > _SAME_LEVELS) >= np.count_nonzero(gains < -_SAME_LEVELS) / 2)


def _mismatch(before: View, after: View, homography: Floats) -> Floats:
    """For each pixel of the thumbnail, in grey levels. It is 0 for what has just come into view."""
    moved = after.detail.copy()
    cv2.warpAffine(before.detail, homography[:2], moved.shape[::-1], moved, borderMode=cv2.BORDER_TRANSPARENT)
    return cv2.absdiff(moved, after.detail)


def _refined(before: Frame, after: Frame, rough: Floats, landmarks_xy: Floats) -> Floats:
    """The motion of patches at full size. They lie side by side in one picture, so the rest of the frame is free."""
    corners_xy = np.rint(landmarks_xy).astype(int) - _PATCH_PX // 2
    expected_xy = moved_points(corners_xy + _PATCH_PX // 2, rough) - _PATCH_PX // 2
    moved_corners_xy = np.rint(expected_xy).astype(int)
    last_xy = np.subtract(before.shape[::-1], _PATCH_PX)
    is_inside = (np.minimum(corners_xy, moved_corners_xy) >= 0) & (np.maximum(corners_xy, moved_corners_xy) <= last_xy)
    is_inside = is_inside.all(axis=1)
    if is_inside.sum() < _LEAST_AGREEING:
        return rough
    corners_xy, moved_corners_xy, expected_xy = (
        corners_xy[is_inside],
        moved_corners_xy[is_inside],
        expected_xy[is_inside],
    )
    guesses_xy = expected_xy - moved_corners_xy
    shifts_xy, errors = _patch_shifts(_patches(before, corners_xy), _patches(after, moved_corners_xy), guesses_xy)
    is_found = np.isfinite(errors) & (np.abs(shifts_xy - guesses_xy).max(axis=1) < 3)
    if is_found.sum() < _LEAST_AGREEING:
        return rough
    shifts_xy = shifts_xy + moved_corners_xy - corners_xy
    fitted = _simplest_fit(corners_xy[is_found] + _PATCH_PX // 2, shifts_xy[is_found], before.shape)
    return rough if fitted is None else fitted


def _patch_shifts(before: Frame, after: Frame, guesses_xy: Floats) -> tuple[Floats, Floats]:
    """For two rows of patches: each one's shift, [N, 2], and the grey levels by which it then differs, or inf."""
    centres_xy = np.full(guesses_xy.shape, _PATCH_PX // 2, np.float32)
    centres_xy[:, 0] += _PATCH_PX * np.arange(len(centres_xy))
    places_xy, is_found, errors = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        centres_xy,
        (centres_xy + guesses_xy).astype(np.float32),
        winSize=(_FINE_WINDOW_PX, _FINE_WINDOW_PX),
        maxLevel=0,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return (places_xy - centres_xy).astype(float), np.where(is_found == 1, errors, np.inf).ravel()


def _patches(frame: Frame, corners_xy: Array) -> Frame:
    """A row of patches, without their shading and at one contrast."""
    patches = [frame[y : y + _PATCH_PX, x : x + _PATCH_PX] for x, y in corners_xy.tolist()]
    smooth = cv2.GaussianBlur(np.concatenate(patches, axis=1).astype(np.float32), (3, 3), 0)
    detail = cv2.subtract(smooth, cv2.blur(smooth, (7, 7)))
    return _levelled(detail, _contrast(detail))


def _simplest_fit(points_xy: Array, shifts_xy: Floats, shape: tuple[int, ...]) -> Floats | None:
    """No motion, a shift, or a homography: the first that fits about as well as the next. None if none fits.

    Motions are chained over seconds, so a term that only fits noise would add up.
    """
    usual_miss_px = _quantile(_misses_px(shifts_xy), 0.7)
    if usual_miss_px > 0.08:
        homography = _homography(points_xy, shifts_xy, shape)
        bent_misses_px = np.hypot(*(moved_points(points_xy, homography) - points_xy - shifts_xy).T)
        if _quantile(bent_misses_px, 0.7) < 0.6 * usual_miss_px and _quantile(bent_misses_px, 0.5) < _FINE_AGREEMENT_PX:
            return homography
    return _common_shift(shifts_xy, least_agreeing=len(shifts_xy) / 2)


def _misses_px(shifts_xy: Floats) -> Floats:
    """How far each shift lies from the median."""
    return np.hypot(*(shifts_xy - np.sort(shifts_xy, axis=0)[len(shifts_xy) // 2]).T)


def _common_shift(shifts_xy: Floats, least_agreeing: float) -> Floats | None:
    """The shift that they agree on, or no motion if noise explains it. None if too few agree."""
    misses_px = _misses_px(shifts_xy)
    agreeing_xy = shifts_xy[misses_px < 2 * _FINE_AGREEMENT_PX]
    if len(agreeing_xy) < least_agreeing:
        return None
    shift_xy = np.sort(agreeing_xy, axis=0)[len(agreeing_xy) // 4 : -(len(agreeing_xy) // 4) or None].mean(axis=0)
    standard_error_px = _quantile(misses_px, 0.5) / np.sqrt(len(agreeing_xy))
    return IDENTITY if np.hypot(*shift_xy) < 2 * standard_error_px else translation(shift_xy)


def _homography(points_xy: Array, shifts_xy: Floats, shape: tuple[int, ...]) -> Floats:
    """By reweighted least squares. Shear and perspective are held back, as landmarks may all lie on the horizon."""
    scale_px, centre_xy = max(shape) / 2, np.array(shape[::-1]) / 2
    x, y = ((points_xy - centre_xy) / scale_px).T
    moved_x, moved_y = ((points_xy + shifts_xy - centre_xy) / scale_px).T
    ones, zeros = np.ones(len(x)), np.zeros(len(x))
    # Shift in x and y, zoom, roll, two shears and two perspectives.
    along_x = [ones, zeros, x, -y, x, y, -x * moved_x, -y * moved_x]
    along_y = [zeros, ones, y, x, -y, x, -x * moved_y, -y * moved_y]
    design, wanted = np.concatenate([along_x, along_y], axis=1).T, shifts_xy.T.ravel() / scale_px
    weights = np.ones(len(wanted))
    for _ in range(4):
        weighted = design.T * weights
        # OpenCV 5 takes a flat array for a row.
        terms = cv2.solve(weighted @ design + _RESTRAINT, weighted @ wanted[:, None])[1].ravel()
        weights = 1 / (1 + np.square((design @ terms - wanted) * scale_px / (_FINE_AGREEMENT_PX / 2)))
    shift_x, shift_y, zoom, roll, stretch, shear, tilt_x, tilt_y = terms.tolist()
    centred = np.array(
        [[1 + zoom + stretch, shear - roll, shift_x], [shear + roll, 1 + zoom - stretch, shift_y], [tilt_x, tilt_y, 1]]
    )
    to_frame = np.array([[scale_px, 0, centre_xy[0]], [0, scale_px, centre_xy[1]], [0, 0, 1]])
    homography = to_frame @ centred @ inverted(to_frame)
    return homography / homography[2, 2]


def _quantile(values: Floats, share: float) -> float:
    # On a few values, np.quantile's checks cost more than the fit.
    return float(np.sort(values)[int(share * len(values))])
