"""The feature level as analysis.json holds it. Every entry names its embedder and its sample size."""

from collections.abc import Sequence

from pitviper.rng import rng_for
from pitviper.specs.analyze import AnalyzeSpec
from pitviper_analyzer.metrics.feature_stats import kdd, vendi, vendi_at
from pitviper_analyzer.metrics.measuring import Measured, sweep_key
from pitviper_analyzer.metrics.pixel_summary import Entry, why_empty

#: A smaller set has no score, and so cannot drag the matched size down for the others.
MIN_VENDI_SIZE = 10
#: Appendix F's three sizes, and two for the samples of a CPU.
VENDI_TIERS = (1000, 500, 100, 50, 20)
VENDI_DRAWS = 3


def feature_entries(
    spec: AnalyzeSpec, measured: Measured, everyone: Sequence[Measured], level: str
) -> dict[str, Entry]:
    """`kdd` and `vendi` of one level. The reference is the first of `everyone`."""
    if not spec.features:
        return {metric: {"value": None, "reason": "only the pixel level was asked for"} for metric in ("kdd", "vendi")}
    entries = _scores(spec, measured, everyone, level, spec.frame_px if level == "frame" else spec.crop_px)
    if entries["vendi"]["value"] is not None:
        features = measured.features(level)
        entries["vendi"]["whole"] = {"value": vendi(features), "n": len(features)}
        entries["vendi"]["matched"] = [
            {**vendi_at(features, size, VENDI_DRAWS, rng_for(spec.seed, "vendi"))._asdict(), "n": size}
            for size in VENDI_TIERS
            if size <= len(features)
        ]
    return entries


def sweep_entries(spec: AnalyzeSpec, measured: Measured, everyone: Sequence[Measured]) -> list[Entry]:
    """The same crops at each size (Figure 6)."""
    sizes = sorted(set(spec.sweep_px)) if spec.features else []
    return [{"size_px": size, **_scores(spec, measured, everyone, sweep_key(size), size)} for size in sizes]


def _scores(
    spec: AnalyzeSpec, measured: Measured, everyone: Sequence[Measured], key: str, size_px: int
) -> dict[str, Entry]:
    source = {"embedder": spec.embedder, "size_px": size_px}
    return {
        "kdd": _kdd(spec, measured, everyone[0], key) | source,
        "vendi": _vendi(spec, measured, everyone, key) | source,
    }


def _kdd(spec: AnalyzeSpec, measured: Measured, reference: Measured, key: str) -> Entry:
    own, theirs = measured.features(key), reference.features(key)
    missing: Entry = {"value": None, "sd": None, "n": len(own), "reference_n": len(theirs)}
    if len(own) < spec.kdd_subset_size:
        return missing | {"reason": _too_few(measured, key, spec.kdd_subset_size)}
    if len(theirs) < spec.kdd_subset_size:
        return missing | {"reason": f"in the reference, {_too_few(reference, key, spec.kdd_subset_size)}"}
    estimate = kdd(own, theirs, spec.kdd_subsets, spec.kdd_subset_size, rng_for(spec.seed, "kdd"))
    if estimate is None:
        return missing | {"reason": "this set or the reference only repeats one picture"}
    return missing | ({"value": 0.0} if measured is reference else estimate._asdict())


def _vendi(spec: AnalyzeSpec, measured: Measured, everyone: Sequence[Measured], key: str) -> Entry:
    features = measured.features(key)
    if len(features) < MIN_VENDI_SIZE:
        return {"value": None, "sd": None, "n": len(features), "reason": _too_few(measured, key, MIN_VENDI_SIZE)}
    size = min(count for other in everyone if (count := len(other.features(key))) >= MIN_VENDI_SIZE)
    return {**vendi_at(features, size, VENDI_DRAWS, rng_for(spec.seed, "vendi"))._asdict(), "n": size}


def _too_few(measured: Measured, key: str, needed: int) -> str:
    level = "frame" if key == "frame" else "crop"
    if not (count := len(measured.features(key))):
        return why_empty(measured.dataset, level)
    return f"too few {level}s were embedded: {count}, where {needed} are needed"
