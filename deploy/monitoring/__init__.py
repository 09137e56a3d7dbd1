"""The Grafana dashboards, as code."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.monitoring import inference, jobs

CHART_FOLDER = Path(__file__).parents[1] / "helm/pitviper/monitoring"


def dashboard_files() -> dict[str, str]:
    encoder, boards = JSONEncoder(indent=1, sort_keys=True), {"inference.json": inference, "jobs.json": jobs}
    return {name: encoder.encode(module.dashboard().build()) + "\n" for name, module in boards.items()}
