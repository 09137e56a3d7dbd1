"""The analyze step: the shards measure, and the last one sums up, draws and writes the report."""

from pitviper import pixel_stats
from pitviper.data.stored import encode_png
from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.report.analysis import analysis_section
from pitviper.report.page import render_page
from pitviper.specs.analyze import AnalyzeSpec
from pitviper_analyzer.embedding.views import CROP_PADDING
from pitviper_analyzer.metrics.feature_stats import KDD_SCALE
from pitviper_analyzer.metrics.feature_summary import VENDI_DRAWS, feature_entries, sweep_entries
from pitviper_analyzer.metrics.gaps import find_gaps
from pitviper_analyzer.metrics.measuring import METRICS, Measured, gather, measure_shard
from pitviper_analyzer.metrics.pixel_summary import Entry, description, pixel_entries
from pitviper_analyzer.report.examples import at_quantiles, example_picture
from pitviper_analyzer.report.figures import all_figures


def finish(context: ShardContext[AnalyzeSpec], summaries: list[Summary]) -> Summary:
    spec = context.spec
    everyone = gather(context)
    reference = everyone[0]
    datasets = {
        measured.name: {
            **{
                level: pixel_entries(measured, reference, level) | feature_entries(spec, measured, everyone, level)
                for level in METRICS
            },
            "sweep": sweep_entries(spec, measured, everyone),
            **description(measured, reference),
        }
        for measured in everyone
    }
    verdicts, gaps = find_gaps(datasets, reference.name)
    for number, gap in enumerate(gaps):
        own = everyone[spec.names.index(gap["dataset"])]
        gap["examples"] = _write_examples(context, own, gap, f"gap-{number}")
        gap["reference_examples"] = _write_examples(context, reference, gap, f"gap-{number}-reference")
    figures = {}
    for name, figure in all_figures(everyone, datasets):
        figures[name] = f"pictures/{name}.png"
        with context.writer(figures[name]) as file:
            figure.savefig(file, format="png", dpi=120, metadata={"Software": None})
    embedder = {
        "name": spec.embedder,
        "digest": summaries[0]["embedder_digest"],
        "frame_px": spec.frame_px,
        "crop_px": spec.crop_px,
    }
    analysis = {
        "reference": reference.name,
        "embedder": embedder if spec.features else None,
        "verdicts": verdicts,
        "gaps": gaps,
        "datasets": datasets,
        "figures": figures,
        "method": _method(spec),
    }
    section = analysis_section(analysis, context.job.store)
    context.write_bytes(
        "report.html", render_page("pitviper_analyzer", "report.html", analysis=analysis, section=section)
    )
    return analysis


def _write_examples(context: ShardContext[AnalyzeSpec], measured: Measured, gap: Entry, stem: str) -> list[Entry]:
    examples = []
    for number, (subject, value) in enumerate(at_quantiles(measured, gap["level"], gap["metric"], (0.25, 0.5, 0.75))):
        key = f"pictures/{stem}-{number}.png"
        context.write_bytes(key, encode_png(example_picture(measured.dataset, subject)))
        examples.append({"frame": measured.dataset.samples[subject.frame].name, "value": value, "picture": key})
    return examples


def _method(spec: AnalyzeSpec) -> dict[str, str]:
    """The choices that the paper leaves open, so that a result can be read without this version's docs."""
    pixel_level = {
        "crops": (
            f"The drone class's boxes. Those under {pixel_stats.CROP_FLOOR_PX} pixels count only in Weber contrast, "
            "Sobel variance, size and the feature level."
        ),
        "htv": "The sum of the absolute steps of a 256-bin histogram that sums to 1.",
        "emd": "Between the means of the pictures' normalised histograms, in grey levels.",
        "glcm": "256 levels, distance 1, symmetric, mean of four angles; entropy in bits.",
        "weber_contrast": (
            "(box - ring) / ring with its sign, for a ring of the box's area; "
            f"no value where the ring is darker than {pixel_stats.WEBER_FLOOR:g}."
        ),
        "sobel_variance": f"Unscaled 3x3 kernel on 0 to 255; magnitudes under {pixel_stats.SOBEL_FLOOR:g} left out.",
        "cohens_d": "(dataset's mean - reference's mean) / the root of the mean of the two variances.",
    }
    feature_level = {
        "features": (
            f"The L2-normalised CLS token. Frames are stretched to {spec.frame_px} px; crops are squares with "
            f"{CROP_PADDING:.0%} added on each side, at {spec.crop_px} px."
        ),
        "kdd": (
            f"{KDD_SCALE} times the unbiased squared MMD with the kernel (x . y + 1)^3, over {spec.kdd_subsets} "
            f"subsets of {spec.kdd_subset_size}. No picture is compared with a copy of itself."
        ),
        "vendi": f"Linear kernel, no centring; the mean of {VENDI_DRAWS} draws at the size of the smallest sample.",
    }
    return pixel_level | feature_level if spec.features else pixel_level


ANALYZE = Step(AnalyzeSpec, measure_shard, finish)
