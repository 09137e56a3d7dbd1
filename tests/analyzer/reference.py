"""The pixel metrics as plainly as NumPy, SciPy and scikit-image give them. Nothing here comes from Pitviper."""

import numpy as np
from scipy import ndimage, optimize
from skimage.feature import graycomatrix, graycoprops


def frame_metrics(image):
    shares = np.histogram(image, bins=256, range=(0, 256))[0] / image.size
    low, high = np.percentile(image, [1, 99])
    glcm = graycomatrix(image, [1], np.arange(4) * np.pi / 4, levels=256, symmetric=True, normed=True)
    return {
        "mean_luminance": image.mean(),
        "dynamic_range": high - low,
        "htv": np.abs(np.diff(shares)).sum(),
        "empty_bins": np.mean(shares == 0),
        "glcm_homogeneity": graycoprops(glcm, "homogeneity").mean(),
        "glcm_correlation": graycoprops(glcm, "correlation").mean(),
        "glcm_entropy": graycoprops(glcm, "entropy").mean() / np.log(2),
    }


def crop_metrics(frame, box):
    """For a box of whole pixels. Only the window that the metrics need is filtered, as anyone would do it."""
    x0, y0, x1, y1 = box
    target = frame[y0:y1, x0:x1]
    height, width = target.shape
    pad = optimize.brentq(lambda pad: (width + 2 * pad) * (height + 2 * pad) - 2 * target.size, 0, width + height)
    left, top = max(x0 - int(pad) - 1, 0), max(y0 - int(pad) - 1, 0)
    window = frame[top : y1 + int(pad) + 1, left : x1 + int(pad) + 1].astype(float)
    inside = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    ys, xs = np.indices(window.shape) + np.array([top, left])[:, None, None] + 0.5
    across = np.clip(width / 2 + pad + 0.5 - np.abs(xs - (x0 + x1) / 2), 0, 1)
    ring = across * np.clip(height / 2 + pad + 0.5 - np.abs(ys - (y0 + y1) / 2), 0, 1)
    ring[inside] = 0
    background = np.average(window, weights=ring)
    gradients = np.hypot(ndimage.sobel(window, 0), ndimage.sobel(window, 1))[inside]
    return {
        **(frame_metrics(target) if target.size >= 400 else {}),
        "weber_contrast": (target.mean() - background) / background,
        "sobel_variance": gradients[gradients >= 4].var(),
    }
