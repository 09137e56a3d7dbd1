"""The dashboard of `pitviper api` and its jobs."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.monitoring.panels import board, figure, graph

#: The limit of alerts.yaml.
WAITING_S = 1800

_NAMESPACE = 'namespace=~"$namespace"'
_CHOSEN = f'{_NAMESPACE}, step=~"$step"'


def once(name: str, *labels: str) -> str:
    """Every replica reports the same store, so a sum over replicas would count each job several times."""
    return f"max by (namespace, step, state) (pitviper_{name}{{{', '.join([_CHOSEN, *labels])}}})"


def in_state(state: str, by: str = "") -> str:
    jobs = once("jobs", f'state=~"{state}"')
    return f"sum by ({by}) ({jobs})" if by else f"sum({jobs})"


def calls(series: str, by: str) -> str:
    return f"sum by ({by}) (rate(pitviper_api_{series}{{{_NAMESPACE}}}[$__rate_interval]))"


def dashboard() -> Dashboard:
    done, planned = (f"sum by (step) ({once(f'job_units_{name}')})" for name in ("done", "planned"))
    waiting = once("job_oldest_waiting_seconds")
    speed = f"clamp_min(deriv(pitviper_job_units_done{{{_CHOSEN}}}[$__rate_interval]), 0)"
    rows = {
        "Now": [
            figure("Running", "Jobs with a worker.", "none", in_state("running")),
            figure("Pending", "Jobs whose workers have not started.", "none", in_state("pending")),
            figure(
                "Unschedulable",
                "No node has room; `pitviper jobs list` says why.",
                "none",
                in_state("unschedulable"),
                1,
            ),
            figure("Failed", "Until they are submitted again or pruned.", "none", in_state("failed"), 1),
            figure("Longest wait", "The age of the oldest job without a worker.", "s", f"max({waiting})", WAITING_S),
            figure(
                "Replicas that reach the store",
                "Without the store, the figures here are old.",
                "none",
                f"sum(pitviper_api_store_up{{{_NAMESPACE}}})",
                good_from=1,
            ),
        ],
        "Jobs": [
            graph(
                "Unfinished, by step",
                "Pending, unschedulable or running.",
                "none",
                {"{{step}}": in_state("pending|unschedulable|running", "step") + " > 0"},
                stacked=True,
            ),
            graph(
                "Finished, by outcome",
                "All on record. Pruning lowers them.",
                "none",
                {"{{state}}": in_state("succeeded|failed|cancelled", "state")},
            ),
            graph(
                "Submitted in the last hour",
                "found: the output was there already.",
                "short",
                {"{{outcome}}": f"sum by (outcome) (increase(pitviper_jobs_submitted_total{{{_CHOSEN}}}[1h]))"},
            ),
        ],
        "Progress": [
            graph(
                "Share done",
                "Of each step's unfinished jobs.",
                "percentunit",
                {"{{step}}": f"{done} / ({planned} > 0)"},
                6,
            ),
            graph(
                "Frames or training steps a second",
                "It dips to 0 when a job ends, as its units then leave the count.",
                "short",
                {"{{step}}": f"sum by (step) (max by (namespace, step) ({speed})) and ({planned} > 0)"},
                6,
            ),
            graph("Longest wait", "For a worker.", "s", {"{{step}}": f"max by (step) ({waiting})"}, 6, limit=WAITING_S),
            graph(
                "Duration of the last job",
                "From request to end, of the one that succeeded last.",
                "s",
                {"{{step}}": f"max by (step) ({once('job_last_duration_seconds')}) > 0"},
                6,
            ),
        ],
        "API": [
            graph("Calls a second", "By method.", "reqps", {"{{method}}": calls("requests_total", "method")}),
            graph(
                "Answers a second",
                "By gRPC status.",
                "reqps",
                {"{{code}}": calls("requests_total", "code")},
                stacked=True,
            ),
            graph(
                "Latency, p95",
                "Of calls that do not stream or wait.",
                "s",
                {"{{method}}": f"histogram_quantile(0.95, {calls('request_seconds_bucket', 'le, method')})"},
            ),
        ],
    }
    return board("Pitviper: jobs", "pitviper-jobs", {"namespace": "pitviper_jobs", "step": "pitviper_jobs"}, rows)
