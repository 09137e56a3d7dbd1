"""An analysis as a section of a report: the analyzer's own, or that of `run`."""

import math
from typing import Any

import cv2
import numpy as np
from markupsafe import Markup

from pitviper.report.page import picture_uri, render_page
from pitviper.store import FolderStore

METRIC_TITLES = {
    "mean_luminance": "mean luminance",
    "dynamic_range": "dynamic range",
    "htv": "histogram total variation",
    "empty_bins": "share of empty bins",
    "glcm_homogeneity": "GLCM homogeneity",
    "glcm_correlation": "GLCM correlation",
    "glcm_entropy": "GLCM entropy",
    "weber_contrast": "Weber contrast",
    "sobel_variance": "Sobel gradient variance",
    "size_px": "longer edge in pixels",
}
#: The paper's Table 5 lists effects from this size up.
TABLED_EFFECT = 0.7


def analysis_section(analysis: dict[str, Any], store: FolderStore, *, with_advice: bool = True) -> Markup:
    """Escaped markup for the content of an analysis.json, with the pictures that lie beside it in `store`."""

    def picture(key: str) -> str:
        return picture_uri(cv2.imdecode(np.frombuffer(store.read_bytes(key), np.uint8), cv2.IMREAD_UNCHANGED))

    theirs = analysis["datasets"][analysis["reference"]]
    effects = [
        {"dataset": name, "level": level, "metric": metric, "d": d, "n": min(entry["n"], theirs[level][metric]["n"])}
        for name, dataset in analysis["datasets"].items()
        for level in ("frame", "crop")
        for metric, entry in dataset[level].items()
        if (d := entry.get("cohens_d")) is not None and abs(d) >= TABLED_EFFECT
    ]
    markup = render_page(
        "pitviper.report",
        "analysis.html",
        analysis=analysis,
        with_advice=with_advice,
        effects=sorted(effects, key=lambda effect: -abs(effect["d"])),
        tabled_effect=TABLED_EFFECT,
        titles=METRIC_TITLES,
        number=number,
        picture=picture,
    )
    return Markup(markup.decode())


def number(value: float) -> str:
    """Three significant digits, with no exponent and four decimals at most."""
    decimals = min(max(2 - math.floor(math.log10(abs(value))), 0), 4) if abs(value) >= 5e-5 else 0
    return f"{value:z,.{decimals}f}"
