"""The dashboard of `pitviper serve`."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.monitoring.panels import board, figure, graph

#: The limits of alerts.yaml.
SLOW_S, DROPPED_SHARE, LATE_S = 0.1, 0.05, 30

_NAMESPACE = 'namespace=~"$namespace"'
_CHOSEN = f'{_NAMESPACE}, instance=~"$instance"'


def now(name: str, *labels: str) -> str:
    return f"pitviper_serve_{name}{{{', '.join([_CHOSEN, *labels])}}}"


def rate(name: str, *labels: str, by: str = "") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({now(name, *labels)}[$__rate_interval]))"


def quantile(share: float, stages: str, by: str = "le") -> str:
    return f"histogram_quantile({share}, {rate('stage_seconds_bucket', stages, by=by)})"


def of_triton(name: str) -> str:
    return f"sum(rate(nv_inference_{name}{{{_NAMESPACE}}}[$__rate_interval]))"


def of_process(series: str) -> str:
    """Every exporter has these series, so only those of the service's own targets are taken."""
    return f"sum by (instance) ({series} and on (job, instance) {now('ready')})"


def dashboard() -> Dashboard:
    whole, parts = 'stage="total"', 'stage!="total"'
    frames, dropped = rate("frames_total"), rate("dropped_frames_total")
    reconnects = now("camera_reconnects_total")
    rows = {
        "Now": [
            figure("Ready replicas", "Those whose model answers.", "none", f"sum({now('ready')})", good_from=1),
            figure("Frames a second", "Answered, over all replicas.", "short", frames),
            figure("Latency, p99", "From a frame's arrival to its answer.", "s", quantile(0.99, whole), SLOW_S),
            figure(
                "Dropped",
                "The share of the frames that got no answer.",
                "percentunit",
                f"{dropped} / clamp_min({frames} + {dropped}, 1e-9)",
                DROPPED_SHARE,
            ),
            figure("Streams", "Open streams and cameras.", "none", f"sum({now('streams')})"),
            figure("Tracks", "Confirmed tracks of all classes that have not ended.", "none", f"sum({now('tracks')})"),
        ],
        "Latency": [
            graph(
                "Whole frame",
                "From arrival to answer, for the frames that were answered.",
                "s",
                {f"p{100 * share:.0f}": quantile(share, whole) for share in (0.5, 0.95, 0.99)},
                limit=SLOW_S,
            ),
            graph(
                "Stages, mean",
                "Where a frame's time goes. A growing queue stage means too few replicas.",
                "s",
                {
                    "{{stage}}": " / ".join(
                        rate(f"stage_seconds_{series}", parts, by="stage") for series in ("sum", "count")
                    )
                },
                stacked=True,
            ),
            graph("Stages, p99", "These do not add up.", "s", {"{{stage}}": quantile(0.99, parts, "le, stage")}),
        ],
        "Load": [
            graph(
                "Frames a second",
                "By how they came.",
                "short",
                {"{{kind}}": rate("frames_total", by="kind")},
                6,
                stacked=True,
            ),
            graph(
                "Dropped frames a second",
                "stale: a newer live frame was there. overload: refused. invalid: unreadable. unavailable: no model.",
                "short",
                {"{{reason}}": rate("dropped_frames_total", by="reason")},
                6,
                stacked=True,
            ),
            graph("Queue depth", "Frames that wait for the model.", "none", {"{{instance}}": now("queue_depth")}, 6),
            graph(
                "p99 by replica",
                "One line above the rest is one slow node.",
                "s",
                {"{{instance}}": quantile(0.99, whole, "le, instance")},
                6,
                limit=SLOW_S,
            ),
        ],
        "Detections": [
            graph(
                "Detections a second",
                "In answers, and left out because they lay in a zone.",
                "short",
                {"{{label}}": rate("detections_total", by="label"), "in a zone": rate("masked_detections_total")},
            ),
            graph(
                "Tracks started in the last hour",
                "Under an empty sky, these are the false alarms an hour.",
                "short",
                {"{{label}}": f"sum by (label) (increase({now('tracks_started_total')}[1h]))"},
            ),
            graph(
                "Alarm frames a minute",
                "Kept for the next fine-tuning.",
                "short",
                {"{{outcome}}": f"60 * {rate('alarm_frames_total', by='outcome')}"},
            ),
        ],
        "Delivery": [
            graph(
                "Receivers",
                "1 while a webhook or a broker takes what it is sent.",
                "none",
                {"{{receiver}}": f"min by (receiver) ({now('receiver_up')})"},
            ),
            graph(
                "Delay",
                "The age of the oldest message that waits for each receiver.",
                "s",
                {"{{receiver}}": f"max by (receiver) ({now('receiver_delay_seconds')})"},
                limit=LATE_S,
            ),
            graph(
                "Messages a minute",
                "refused: set aside, while later ones were taken. lost: given up, or dropped from a full outbox.",
                "short",
                {
                    f"{{{{receiver}}}} {outcome}": f"60 * {rate(f'receiver_{outcome}_total', by='receiver')}"
                    for outcome in ("delivered", "refused", "lost")
                },
            ),
        ],
        "Cameras and drift": [
            graph(
                "Cameras",
                "1 while frames can be read; and how often each was opened again.",
                "none",
                {
                    "{{stream}} up": f"max by (stream) ({now('camera_up')})",
                    "{{stream}} reconnects, 10 min": f"sum by (stream) (increase({reconnects}[10m]))",
                },
                width=12,
            ),
            graph(
                "Faults in the picture",
                "1 while the pictures are flat, frozen, noisy, inverted, blurred or sparse.",
                "none",
                {"{{stream}} {{fault}}": f"max by (stream, fault) ({now('input_fault')})"},
                width=12,
            ),
            graph(
                "Drift from the training frames",
                "0 at their median, and 1 at their 5th or 95th percentile. Another view moves it too.",
                "short",
                {"{{stream}} {{statistic}}": f"max by (stream, statistic) ({now('input_drift')})"},
                width=12,
            ),
            graph(
                "Input, in grey levels",
                "A covered lens or a frozen picture shows as a flat line.",
                "short",
                {"{{stream}} {{statistic}}": f"avg by (stream, statistic) ({now('input_level')})"},
                width=12,
            ),
        ],
        "Models and replicas": [
            graph(
                "Replicas by model",
                "A promotion moves them from one model to the next.",
                "none",
                {
                    "{{model}} on {{backend}}": f"sum by (model, backend) ({now('model_info')})",
                    "cannot load the promoted one": f"sum({now('model_outdated')})",
                },
            ),
            graph(
                "CPU cores",
                "Of the service, without Triton.",
                "short",
                {
                    "{{instance}}": of_process(f"rate(process_cpu_seconds_total{{{_CHOSEN}}}[$__rate_interval])"),
                    "{{instance}}, cameras' processes": rate("camera_cpu_seconds_total", by="instance"),
                },
            ),
            graph(
                "Memory",
                "It should stay flat under any load.",
                "bytes",
                {
                    "{{instance}}": of_process(f"process_resident_memory_bytes{{{_CHOSEN}}}"),
                    "{{instance}}, cameras' processes": f"sum by (instance) ({now('camera_memory_bytes')})",
                },
            ),
        ],
        "Triton, where it is the back end": [
            graph(
                "Time in Triton, mean",
                "Of each request.",
                "µs",
                {
                    part: f"{of_triton(f'{series}_duration_us')} / {of_triton('request_success')}"
                    for part, series in (
                        ("queue", "queue"),
                        ("input", "compute_input"),
                        ("network", "compute_infer"),
                        ("output", "compute_output"),
                    )
                },
                stacked=True,
            ),
            graph(
                "Batch size, mean",
                "Above 1 when frames of one size arrive while the model is busy.",
                "short",
                {"frames": f"{of_triton('count')} / {of_triton('exec_count')}"},
            ),
            graph(
                "Requests a second",
                "Failures include those that a full queue refused.",
                "short",
                {"answered": of_triton("request_success"), "failed": of_triton("request_failure")},
            ),
        ],
    }
    variables = {"namespace": "pitviper_serve_ready", "instance": f"pitviper_serve_ready{{{_NAMESPACE}}}"}
    return board("Pitviper: inference", "pitviper-inference", variables, rows)
