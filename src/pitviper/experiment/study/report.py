"""A study's report.html, made from its results alone."""

from typing import Any

from pitviper.experiment.study import charts
from pitviper.report.analysis import METRIC_TITLES
from pitviper.report.page import figure_uri, render_page
from pitviper.scoring.wording import FRAME_SETS


def study_page(results: dict[str, Any]) -> bytes:
    rows = results["table"]
    budgets, detectors = sorted({row["budget"] for row in rows}), dict.fromkeys(row["detector"] for row in rows)
    largest = [row for row in rows if row["budget"] == budgets[-1]]
    curves = [
        charts.learning_curves([row for row in rows if row["detector"] == name], frames, f"{name}: {title.lower()}")
        for name in (detectors if len(budgets) > 1 else ())
        for frames, title in FRAME_SETS.items()
        if len({row["budget"] for row in rows if row["detector"] == name}) > 1
    ]
    bars = [charts.protocol_bars(largest, frames, title) for frames, title in FRAME_SETS.items() if rows]
    return render_page(
        "pitviper.experiment",
        "study.html",
        results=results,
        frame_sets=FRAME_SETS,
        budgets=budgets,
        bars=[figure_uri(figure) for figure in bars],
        curves=[figure_uri(figure) for figure in curves],
        costs=figure_uri(charts.score_against_cost(largest, results["costs"])) if results["costs"] else None,
        metric_title=_metric_title,
    )


def _metric_title(name: str) -> str:
    level, metric = name.split()
    return f"{level.capitalize()}, {METRIC_TITLES.get(metric) or {'vendi': 'Vendi score'}.get(metric, metric.upper())}"
