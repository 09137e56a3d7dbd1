"""A study's figures. Bars and bands are 95% intervals over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from pitviper.experiment.charts import COLOUR, new_chart
from pitviper.report.page import gridded, new_figure, with_legend

Row = Mapping[str, Any]

_COSTS = {
    "parameters": "Parameters",
    "gflops": "GFLOPs",
    "latency_ms": "Latency, ms",
    "frames_per_s": "Frames a second",
}
_MARKERS = "osD^vPX*<>ph"


def protocol_bars(rows: Sequence[Row], frames: str, title: str) -> Figure:
    """The paper's Figure 5, for rows of one budget."""
    detectors, protocols = _distinct(rows, "detector"), _distinct(rows, "protocol")
    figure, axes = new_chart(title, "", "mAP@50:95", width_in=min(5.5 + 0.7 * (len(detectors) - 1), 11))
    width = 0.8 / len(protocols)
    for number, protocol in enumerate(protocols):
        own = [row for row in rows if row["protocol"] == protocol]
        positions = [detectors.index(row["detector"]) - 0.4 + (number + 0.5) * width for row in own]
        means, errors = _with_errors([row[frames]["map50_95"] for row in own])
        axes.bar(positions, means, 0.9 * width, yerr=errors, color=COLOUR[protocol], label=protocol, capsize=2)
    axes.set_xticks(range(len(detectors)), detectors, fontsize="small")
    axes.set_ylim(0)
    return with_legend(figure, 3 if len(detectors) < 4 else 5)


def score_against_cost(rows: Sequence[Row], costs: Mapping[str, Row]) -> Figure:
    """The paper's Figure 10, for rows of one budget."""
    figure = new_figure(11, 3.4 + 0.2 * (len(costs) // 6))
    for axes, (key, title) in zip(figure.subplots(1, 4, sharey=True), _COSTS.items(), strict=True):
        for row in (row for row in rows if row["detector"] in costs):
            marker = _MARKERS[list(costs).index(row["detector"]) % len(_MARKERS)]
            score = row["drone_frames"]["map50_95"]["mean"]
            axes.plot(costs[row["detector"]][key], score, marker, color=COLOUR[row["protocol"]])
        values = [cost[key] for cost in costs.values()]
        gridded(axes).set(xlabel=title, xscale="log", xlim=(min(values) / 4, max(values) * 4))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(values) < 30 * min(values) else (1,)))
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if key == "parameters" else "{x:g}")
        axes.minorticks_off()
    figure.axes[0].set(ylabel="mAP@50:95", ylim=(0, 1.1 * figure.axes[0].get_ylim()[1]))
    for protocol in _distinct(rows, "protocol"):
        figure.axes[0].bar(1, 0, 0, color=COLOUR[protocol], label=protocol)
    for number, name in enumerate(costs):
        figure.axes[0].plot([], [], _MARKERS[number % len(_MARKERS)], color="grey", label=name)
    return with_legend(figure, 7)


def learning_curves(rows: Sequence[Row], frames: str, title: str) -> Figure:
    """For rows of one detector."""
    figure, axes = new_chart(title, "Budget of real drone frames", "mAP@50")
    for protocol in _distinct(rows, "protocol"):
        own = [row for row in rows if row["protocol"] == protocol]
        budgets = [row["budget"] for row in own]
        means, errors = _with_errors([row[frames]["map50"] for row in own])
        axes.plot(budgets, means, "o-", color=COLOUR[protocol], label=protocol, clip_on=False)
        axes.fill_between(budgets, means - errors, means + errors, color=COLOUR[protocol], alpha=0.15, linewidth=0)
    budgets = sorted({row["budget"] for row in rows})
    # A logarithmic axis that has a place for a budget of 0.
    axes.set_xscale("symlog", linthresh=min(budget for budget in budgets if budget), linscale=0.5)
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    axes.set_ylim(0, 1)
    return with_legend(figure, 3)


def _distinct(rows: Sequence[Row], key: str) -> list[str]:
    """In the order of the rows."""
    return list(dict.fromkeys(row[key] for row in rows))


def _with_errors(means: Sequence[Row]) -> tuple[Any, Any]:
    halves = [mean["over_seeds"]["high"] - mean["mean"] if mean["over_seeds"] else np.nan for mean in means]
    return np.array([mean["mean"] for mean in means]), np.array(halves).clip(0)
