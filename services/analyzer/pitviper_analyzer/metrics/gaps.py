"""The largest differences in plain words, each with the render setting that moves it."""

from typing import Any, NamedTuple

from pitviper.report.analysis import METRIC_TITLES, number
from pitviper_analyzer.metrics.pixel_summary import Entry

#: Cohen's "medium" effect.
LEAST_EFFECT = 0.5
#: With fewer values on either side, a medium effect is too often chance.
LEAST_VALUES = 10
GAPS_PER_DATASET = 4


class Lever(NamedTuple):
    """What a lower and a higher value look like, and a profile's setting that moves the value."""

    lower: str
    higher: str
    setting: str
    #: Whether raising the setting raises the value.
    rising: bool = True


LEVERS = {
    "frame": {
        "mean_luminance": Lever("are darker", "are brighter", "camera.black_level"),
        "dynamic_range": Lever("span less of the grey scale", "span more of the grey scale", "camera.white_level"),
        "htv": Lever("have smoother histograms", "have more comb-like histograms", "camera.video_share"),
        "empty_bins": Lever("use more grey levels", "leave more grey levels unused", "camera.video_share"),
        "glcm_homogeneity": Lever("are grainier", "are smoother", "camera.noise_mk", rising=False),
        "glcm_correlation": Lever("have more fine detail", "have less fine detail", "camera.detail", rising=False),
        "glcm_entropy": Lever("have plainer texture", "have busier texture", "camera.noise_mk"),
    },
    "crop": {
        "mean_luminance": Lever("lie in darker boxes", "lie in brighter boxes", "camera.black_level"),
        "dynamic_range": Lever("span less of the grey scale", "span more of the grey scale", "targets.contrast"),
        "htv": Lever("have smoother histograms", "have more comb-like histograms", "camera.video_share"),
        "empty_bins": Lever("use more grey levels", "leave more grey levels unused", "camera.noise_mk", rising=False),
        "glcm_homogeneity": Lever("are grainier", "are smoother", "camera.noise_mk", rising=False),
        "glcm_correlation": Lever("have more fine detail", "have less fine detail", "camera.blur_px"),
        "glcm_entropy": Lever("have plainer texture", "have busier texture", "camera.noise_mk"),
        "weber_contrast": Lever("stand out less", "stand out more", "targets.contrast"),
        "sobel_variance": Lever("have weaker edges", "have stronger edges", "camera.blur_px", rising=False),
        "size_px": Lever("have smaller boxes", "have larger boxes", "targets.typical_size_px"),
    },
}
_SUBJECTS = {"frame": "Frames", "crop": "Drones"}


def find_gaps(datasets: dict[str, Entry], reference: str) -> tuple[list[Entry], list[Entry]]:
    """A verdict for each dataset, synthetic ones first, and the largest gaps of each in falling order."""
    verdicts, gaps = [], []
    for name in sorted(datasets.keys() - {reference}, key=lambda name: (not datasets[name]["synthetic"], name)):
        compared = [
            _gap(name, reference, level, metric, own, theirs)
            for level, levers in LEVERS.items()
            for metric in levers
            for own, theirs in [(datasets[name][level][metric], datasets[reference][level][metric])]
            if own["cohens_d"] is not None and min(own["n"], theirs["n"]) >= LEAST_VALUES
        ]
        found = [gap for gap in compared if abs(gap["cohens_d"]) >= LEAST_EFFECT]
        gaps += sorted(found, key=lambda gap: -abs(gap["cohens_d"]))[:GAPS_PER_DATASET]
        verdicts.append({"dataset": name, "sentence": _verdict(name, reference, len(found), len(compared))})
    return verdicts, gaps


def _verdict(name: str, reference: str, found: int, compared: int) -> str:
    if not compared:
        return (
            f"The gaps between {name} and {reference} are not available: "
            f"that needs {LEAST_VALUES} frames in each, which are not all flat or alike."
        )
    rest = f"; the {GAPS_PER_DATASET} largest gaps follow" if found > GAPS_PER_DATASET else ""
    return (
        f"{name} differs clearly from {reference} in {found or 'none'} of the {compared} pixel-level metrics "
        f"that could be compared{rest}."
    )


def _gap(name: str, reference: str, level: str, metric: str, own: Entry, theirs: Entry) -> dict[str, Any]:
    lever, d = LEVERS[level][metric], own["cohens_d"]
    headline = f"{_SUBJECTS[level]} in {name} {lever.higher if d > 0 else lever.lower} than in {reference}"
    # d compares means. In a skewed set the medians may point the other way, and would then contradict the headline.
    centre = "median" if (own["median"] - theirs["median"]) * d > 0 else "mean"
    return {
        "dataset": name,
        "level": level,
        "metric": metric,
        "cohens_d": d,
        "headline": headline,
        "sentence": (
            f"The {level}s' {METRIC_TITLES[metric]} has a {centre} of {number(own[centre])} in {name}, "
            f"against {number(theirs[centre])} in {reference} (d = {d:+.2f})."
        ),
        "setting": lever.setting,
        "change": "lower" if (d > 0) == lever.rising else "raise",
    }
