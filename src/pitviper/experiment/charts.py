"""The report's curves. A protocol has one colour in all of them."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pitviper.experiment.choice import USUAL_SENSITIVITY
from pitviper.model import ModelCard
from pitviper.report.page import COLOURS, gridded, new_figure, with_legend
from pitviper.scoring import Alarms, Figures
from pitviper.scoring.curves import FALSE_ALARM_RATES, RECALLS
from pitviper.scoring.flights import SENSITIVITIES
from pitviper.specs.experiment import PROTOCOLS

COLOUR = dict[str, str](zip(PROTOCOLS, COLOURS, strict=False))


def sensitivity(by_model: Mapping[str, Alarms]) -> Figure:
    """Flights against false alarms or, where the recordings show only one of the two, that against sensitivity."""
    first = next(iter(by_model.values()))
    titles = {
        "sensitivity": "Sensitivity",
        "false_alarms_per_hour": "False alarms an hour",
        "flights_alarmed": f"Flights caught, of {first['flights']:,}",
    }
    x_key = "false_alarms_per_hour" if first["flights"] and first["hours"] else "sensitivity"
    y_key = "flights_alarmed" if first["flights"] else "false_alarms_per_hour"
    figure, axes = new_chart("From the least sensitivity to the most", titles[x_key], titles[y_key])
    for (name, alarms), colour in zip(by_model.items(), (COLOURS[0], COLOURS[-1]), strict=True):
        points: list[Any] = alarms["curve"]
        xs, ys = ([point[key] for point in points] for key in (x_key, y_key))
        axes.plot(xs, ys, ".-", color=colour, label=name, clip_on=False)
        usual = SENSITIVITIES.index(USUAL_SENSITIVITY)
        axes.plot(xs[usual], ys[usual], "o", markersize=10, color=colour, clip_on=False)
    axes.set(xlim=(0, None), ylim=(0, first["flights"] or None))
    axes.locator_params("y", integer=True)
    return with_legend(figure, 2)


def precision_recall(figures: Mapping[str, Figures], title: str) -> Figure:
    figure, axes = new_chart(title, "Recall at IoU 0.5", "Precision")
    for protocol, scored in figures.items():
        if scored["curves"]:
            axes.plot(RECALLS, scored["curves"]["precision"], color=COLOUR[protocol], label=protocol)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return with_legend(figure, 3)


def detection_rate(figures: Mapping[str, Figures], title: str) -> Figure:
    figure, axes = new_chart(title, "False alarms a frame", "Share of drones found")
    for protocol, scored in figures.items():
        shown = scored["at_threshold"]
        if scored["curves"]:
            axes.plot(FALSE_ALARM_RATES, scored["curves"]["detection_rate"], color=COLOUR[protocol], label=protocol)
            # A logarithmic axis has no place for zero, so a threshold with no false alarm sits on its edge.
            rate = min(max(shown["false_alarms_per_frame"] or 0, FALSE_ALARM_RATES[0]), FALSE_ALARM_RATES[-1])
            axes.plot(rate, shown["detection_rate"] or 0, "o", color=COLOUR[protocol], clip_on=False)
    axes.set(xscale="log", xlim=FALSE_ALARM_RATES[[0, -1]], ylim=(0, 1.02))
    axes.xaxis.set_major_formatter("{x:g}")
    return with_legend(figure, 3)


def training_loss(cards: Mapping[str, ModelCard]) -> Figure:
    figure, axes = new_chart("Training loss", "Step", "Loss")
    for protocol, card in cards.items():
        steps, losses = [point.step for point in card.loss_history], [point.loss for point in card.loss_history]
        axes.plot(steps, losses, color=COLOUR[protocol], label=protocol, marker="." if len(steps) < 3 else None)
    axes.set(xlim=(0, None), ylim=(0, None))
    return with_legend(figure, 3)


def new_chart(title: str, x_title: str, y_title: str, width_in: float = 5.5) -> tuple[Figure, Axes]:
    figure = new_figure(width_in)
    return figure, gridded(figure.add_subplot(title=title, xlabel=x_title, ylabel=y_title))
