"""The metrics of the history and of delivery, which are read off at each scrape."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pitviper_inference.serving.alarms.desk import Desk
from pitviper_inference.serving.delivery.delivery import Delivery

#: By the key in a receiver's status: the series' name after pitviper_serve_receiver_, its type and its meaning.
_RECEIVER_SERIES: dict[str, tuple[str, type[GaugeMetricFamily | CounterMetricFamily], str]] = {
    "is_up": ("up", GaugeMetricFamily, "1 while the receiver takes what it is sent."),
    "waiting": ("waiting_messages", GaugeMetricFamily, "Messages that wait for their turn."),
    "delay_s": ("delay_seconds", GaugeMetricFamily, "The age of the oldest of those."),
    "delivered": ("delivered", CounterMetricFamily, "Messages that the receiver confirmed, without heartbeats."),
    "failed_tries": ("failed_tries", CounterMetricFamily, "Attempts to connect or to send that failed."),
    "refused": ("refused", CounterMetricFamily, "Messages set aside, as the receiver took later ones but not them."),
    "lost": ("lost", CounterMetricFamily, "Messages that were given up, or dropped from a full outbox."),
}


class DeskMetrics(Collector):
    def __init__(self, desk: Desk, delivery: Delivery) -> None:
        self._desk, self._delivery = desk, delivery

    def collect(self) -> Iterator[Metric]:
        desk, statuses = self._desk, self._delivery.status()
        yield CounterMetricFamily("pitviper_serve_alarms", "Alarms that started.", desk.alarms_started.total())
        yield GaugeMetricFamily("pitviper_serve_history_down", "1 while it cannot be written.", not desk.is_saving)
        yield GaugeMetricFamily("pitviper_serve_history_bytes", "Size of the state folder.", desk.stored_bytes)
        for key, (name, family_type, meaning) in _RECEIVER_SERIES.items():
            family = family_type(f"pitviper_serve_receiver_{name}", meaning, labels=["receiver"])
            for status in statuses:
                family.add_metric([status["name"]], status[key])
            yield family
