"""The metrics of the cameras' own processes, which the standard ones of the service's process leave out."""

from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pitviper_inference.serving.pipeline.streams import Stream


class CameraProcessMetrics(Collector):
    def __init__(self, streams: Mapping[str, Stream]) -> None:
        self._streams = streams

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            "process_cpu_seconds": CounterMetricFamily(
                "pitviper_serve_camera_cpu_seconds", "CPU time of a camera's own process.", labels=["stream"]
            ),
            "process_resident_memory_bytes": GaugeMetricFamily(
                "pitviper_serve_camera_memory_bytes",
                "Its memory, with the libraries that it shares.",
                labels=["stream"],
            ),
        }
        for name, stream in self._streams.items():
            for standard in _of_process(stream.pid) if stream.pid else ():
                if standard.name in families:
                    families[standard.name].add_metric([name], standard.samples[0].value)
        yield from families.values()


def _of_process(pid: int) -> Iterable[Metric]:
    return ProcessCollector(pid=lambda: pid, registry=None).collect()
