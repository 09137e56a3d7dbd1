"""The paper's Figures 3, 4 and 6 to 9, for any datasets. The reference comes first; without data there is no figure."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pitviper import pixel_stats
from pitviper.arrays import Floats
from pitviper.report.analysis import METRIC_TITLES, number
from pitviper.report.page import COLOURS, new_figure, plain
from pitviper_analyzer.metrics.measuring import METRICS, Measured
from pitviper_analyzer.metrics.pixel_summary import Entry
from pitviper_analyzer.report.examples import at_quantiles

_WIDTH_IN = 11
_LEVEL_TITLES = {"frame": "Frames", "crop": "Drone crops"}
_MARKERS = "osD^v"


def all_figures(everyone: Sequence[Measured], datasets: dict[str, Entry]) -> Iterator[tuple[str, Figure]]:
    """Each figure that has something to show, by the name that the report knows it by."""
    if any(len(measured.dataset) for measured in everyone):
        yield "typical", _typical(everyone)
        yield "histograms", _histograms(everyone)
    for level in METRICS:
        if any(len(measured.values(level, "htv")) for measured in everyone):
            yield f"{level}_metrics", _violins(everyone, level)
    reference = next(iter(datasets.values()))
    if any(reference[level]["kdd"]["value"] is not None for level in METRICS):
        yield "gap_and_diversity", _gap_and_diversity(datasets)
    if any(point["vendi"]["value"] is not None for summary in datasets.values() for point in summary["sweep"]):
        yield "sweep", _sweep(datasets)


def _typical(everyone: Sequence[Measured]) -> Figure:
    figure = new_figure(_WIDTH_IN, 2.3 * len(everyone))
    rows = figure.subplots(len(everyone), 4, squeeze=False, width_ratios=(3, 3.4, 2.4, 2.9))
    gradients = []
    for measured, colour, (scene, greys, target, edges) in zip(everyone, _colours(), rows, strict=False):
        for axes in (scene, target, edges):
            axes.set_axis_off()
        scene.set_title(_label(measured.name), fontweight="bold")
        for subject, value in at_quantiles(measured, "frame", "htv", [0.5]):
            frame = measured.dataset.frame(subject.frame)
            scene.imshow(frame, cmap="gray", vmin=0, vmax=255)
            greys.stairs(100 * pixel_stats.histogram(frame) / frame.size, fill=True, color=colour)
            greys.set(title=f"HTV {number(value)}", xlabel="grey level", ylabel="% of pixels")
        crops = at_quantiles(measured, "crop", "sobel_variance", [0.5])
        for subject, value in crops:
            assert subject.box_xyxy is not None
            frame = measured.dataset.frame(subject.frame)
            target.imshow(pixel_stats.crop(frame, subject.box_xyxy), cmap="gray", vmin=0, vmax=255)
            target.set_title("drone")
            gradients.append(edges.imshow(pixel_stats.sobel_magnitude(frame, subject.box_xyxy), cmap="inferno"))
            edges.set_title(f"Sobel variance {number(value)}")
            figure.colorbar(gradients[-1], ax=edges)
        if not crops:
            _not_available(target)
    strongest = max((image.get_clim()[1] for image in gradients), default=1)
    for image in gradients:
        image.set_clim(0, strongest)
    return figure


def _histograms(everyone: Sequence[Measured]) -> Figure:
    figure = new_figure(_WIDTH_IN, 3.8)
    for axes, level in zip(figure.subplots(1, 2), METRICS, strict=True):
        for measured, colour in zip(everyone, _colours(), strict=False):
            if (shares := measured.mean_histogram(level)) is not None:
                axes.plot(100 * shares, color=colour, linewidth=0.9, alpha=0.85)
        axes.set(title=_LEVEL_TITLES[level], xlabel="grey level", ylabel="% of pixels", ylim=(0, None))
        if not axes.has_data():
            _not_available(axes)
    _legend(figure, [measured.name for measured in everyone])
    return figure


def _violins(everyone: Sequence[Measured], level: str) -> Figure:
    metrics = METRICS[level]
    columns = 4 if len(metrics) <= 8 else 5
    figure = new_figure(_WIDTH_IN, 5)
    for position, metric in enumerate(metrics, start=1):
        axes = figure.add_subplot(math.ceil(len(metrics) / columns), columns, position)
        for slot, (measured, colour) in enumerate(zip(everyone, _colours(), strict=False)):
            values = measured.values(level, metric)
            _violin(axes, slot, values[~np.isnan(values)], colour)
        axes.set(xticks=[], xlim=(-0.6, len(everyone) - 0.4))
        axes.set_title(METRIC_TITLES[metric], fontsize="medium")
        if not axes.has_data():
            _not_available(axes)
    _legend(figure, [measured.name for measured in everyone])
    return figure


def _violin(axes: Axes, slot: int, values: Floats, colour: str) -> None:
    if not values.size:
        return
    low, *quartiles, high = np.percentile(values, [1, 25, 50, 75, 99])
    inner = values[(values >= low) & (values <= high)]
    if np.unique(inner.round(9)).size > 2:
        violin = axes.violinplot(inner, [slot], widths=0.85, showextrema=False)
        setp(violin["bodies"], facecolor=colour, alpha=0.4)
    axes.hlines(quartiles[1], slot - 0.3, slot + 0.3, colors=colour)
    axes.hlines(quartiles[::2], slot - 0.3, slot + 0.3, colors=colour, linestyles="dashed")


def _gap_and_diversity(datasets: dict[str, Entry]) -> Figure:
    figure = new_figure(_WIDTH_IN, 4)
    for axes, level in zip(figure.subplots(1, 2), METRICS, strict=True):
        points = []
        for dataset, colour, marker in zip(datasets.values(), _colours(), cycle(_MARKERS)):
            kdd, vendi = dataset[level]["kdd"], dataset[level]["vendi"]
            if kdd["value"] is not None and vendi["value"] is not None:
                axes.errorbar(kdd["value"], vendi["value"], vendi["sd"], kdd["sd"], marker=marker, color=colour, ms=8)
                points.append(vendi)
        axes.set(title=_LEVEL_TITLES[level], xlabel="KDD (lower is closer)")
        if not points:
            _not_available(axes)
            continue
        axes.margins(0.15)
        (left, right), top = axes.get_xlim(), 1.25 * axes.get_ylim()[1]
        axes.fill_between([left, left + (right - left) / 3], points[0]["value"], top, color=COLOURS[2], alpha=0.1, lw=0)
        axes.set(xlim=(left, right), ylim=(0, top), ylabel=f"Vendi score at n = {points[0]['n']}")
    _legend(figure, list(datasets))
    return figure


def _sweep(datasets: dict[str, Entry]) -> Figure:
    figure = new_figure(_WIDTH_IN, 3.8)
    for axes, metric, title in zip(figure.subplots(1, 2), ("kdd", "vendi"), ("KDD", "Vendi score"), strict=True):
        counts = set()
        for dataset, colour, marker in zip(datasets.values(), _colours(), cycle(_MARKERS)):
            if entries := [point[metric] for point in dataset["sweep"] if point[metric]["value"] is not None]:
                sizes, values, sds = ([entry[key] or 0 for entry in entries] for key in ("size_px", "value", "sd"))
                axes.errorbar(sizes, values, sds, marker=marker, color=colour)
                axes.set_xticks(sizes)
                counts.add(entries[0]["n"])
        axes.set(title=f"{title}, n = {', '.join(map(str, sorted(counts)))}" if counts else title)
        axes.set_xlabel("crop size in pixels")
        if not counts:
            _not_available(axes)
    _legend(figure, list(datasets))
    return figure


def _colours() -> Iterator[str]:
    """Grey for the reference."""
    yield COLOURS[-1]
    yield from cycle(COLOURS[:-1])


def _legend(figure: Figure, names: Sequence[str]) -> None:
    handles = [
        Line2D([], [], color=colour, marker=marker, label=_label(name))
        for name, colour, marker in zip(names, _colours(), cycle(_MARKERS))
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=4, frameon=False)


def _label(name: str) -> str:
    return plain("\n".join(textwrap.wrap(name, 28)[-2:]))


def _not_available(axes: Axes) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, "not available", ha="center", va="center", color=COLOURS[-1], transform=axes.transAxes)
