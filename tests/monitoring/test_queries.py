"""Every panel's query, asked of a real Prometheus that scrapes the real service, Triton and the job API at work."""

import json
import math
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from string import Template
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from deploy.monitoring import CHART_FOLDER
from pitviper import Client
from pitviper.registry import Registry
from tests.api.helpers import TOKEN, api_process, skies
from tests.programs import free_port, program, wait_for
from tests.serving.helpers import PATIENT, flight, make_model, serving, under_load, write_video
from tests.serving.triton import Triton

pytestmark = pytest.mark.conda

BOARDS = {path.stem: json.loads(path.read_text()) for path in CHART_FOLDER.glob("*.json")}
QUERIES = {
    f"{name}: {panel['title']}: {target['legendFormat']}": target
    for name, board in sorted(BOARDS.items())
    for panel in board["panels"]
    for target in panel.get("targets", ())
}
#: What Grafana puts in when nothing is chosen. The interval spans the whole test.
VARIABLES = {"namespace": ".*", "instance": ".*", "step": ".*", "__rate_interval": "30m"}


@contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def prometheus(folder, targets):
    scrapes = [
        {"job_name": f"job-{number}", "static_configs": [{"targets": [urlsplit(url).netloc]}]}
        for number, url in enumerate(targets)
    ]
    settings = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": scrapes}
    (folder / "settings.yaml").write_text(
        yaml.safe_dump({**settings, "rule_files": [str(CHART_FOLDER / "alerts.yaml")]})
    )
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={folder}/settings.yaml", f"--storage.tsdb.path={folder}/tsdb", "--log.level=warn"
    with (
        running(program("prometheus", "prometheus"), *flags, f"--web.listen-address={address}"),
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=120) as client,
    ):

        def is_ready():
            with suppress(httpx.TransportError):
                return client.get("/-/ready").is_success

        wait_for(is_ready, "Prometheus")
        yield client


def ask(client, query, at=None, **chosen):
    """The series whose values are numbers, as (labels, value)."""
    answer = client.post("/api/v1/query", data={"query": Template(query).substitute(VARIABLES | chosen), "time": at})
    assert answer.is_success, answer.text
    series = [(row["metric"], float(row["value"][1])) for row in answer.json()["data"]["result"]]
    return [(labels, value) for labels, value in series if math.isfinite(value)]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Prometheus, and a moment at which everything was under load."""
    folder = tmp_path_factory.mktemp("monitoring")
    registry = Registry(str(folder / "registry"))
    registry.create()
    registry.promote(make_model(folder / "model"))
    config = {
        # So many that each gets a process.
        "cameras": dict.fromkeys(("north", *"abcde"), str(write_video(folder / "north.mp4", flight(50), 5))),
        "threads": 2,
        "alarms": {"out": str(folder / "alarms")},
        "limits": PATIENT,
        "delivery": {"receivers": {"room": f"http://127.0.0.1:{free_port()}"}},
    }
    with ExitStack() as watching:
        with (
            Triton(folder / "registry/triton") as triton,
            serving("--registry", folder / "registry", "--triton", triton.grpc, config=config) as server,
            api_process(folder / "store", {}, "--workers", 1) as api,
        ):
            # Scraped twice, the API stands for two replicas on one store.
            targets = [server.http, triton.metrics, *[f"http://127.0.0.1:{api.metrics_port}"] * 2]
            client = watching.enter_context(prometheus(folder, targets))
            server.wait_until_ready()
            with Client(api.address, TOKEN) as jobs:
                jobs.wait(jobs.submit(skies(), "short").id)
                wait_for(lambda: ask(client, "sum(up) == 4"), "the first scrapes")
                long = [jobs.submit(skies(100_000, seed), f"long-{seed}") for seed in (1, 2)]
                try:
                    with under_load(server):
                        server.detect(b"no picture")

                        def is_busy():
                            jobs.list()
                            time.sleep(0.4)
                            signs = (
                                'changes(pitviper_job_units_done{step="backgrounds"}[30m]) > 1',
                                "increase(nv_inference_exec_count[30m]) > 20",
                                "increase(pitviper_serve_frames_total{kind='request'}[30m]) > 20",
                                "increase(pitviper_serve_dropped_frames_total[30m]) > 0",
                                "pitviper_serve_input_drift{stream='north'}",
                                "pitviper_serve_tracks > 0",
                                "pitviper_serve_streams == 7",
                                "increase(pitviper_serve_camera_cpu_seconds_total[30m]) > 0",
                            )
                            return all(ask(client, sign) for sign in signs)

                        wait_for(is_busy, "the load to be scraped", 300)
                        moment = time.time()
                finally:
                    for operation in long:
                        jobs.cancel(operation.id)
        yield SimpleNamespace(client=client, ask=lambda query, **chosen: ask(client, query, moment, **chosen))


@pytest.mark.parametrize("name", QUERIES)
def test_the_panel_has_data_and_its_legend_tells_the_lines_apart(watched, name):
    series = watched.ask(QUERIES[name]["expr"])
    assert series
    legends = [
        re.sub(r"{{(\w+)}}", lambda m, labels=labels: labels[m[1]], QUERIES[name]["legendFormat"])
        for labels, _ in series
    ]
    assert len(set(legends)) == len(legends)
    assert not watched.ask(QUERIES[name]["expr"], namespace="elsewhere")


def test_the_figures_are_right(watched):
    def value(name):
        return sum(value for _, value in watched.ask(QUERIES[name]["expr"]))

    def figure(board, title):
        return value(f"{board}: {title}: {title}")

    assert (figure("inference", "Ready replicas"), figure("inference", "Streams")) == (1, 7)
    assert 0 < value("inference: Whole frame: p50") <= value("inference: Whole frame: p99")
    assert 0 < figure("inference", "Dropped") < 1
    assert figure("inference", "Frames a second") == pytest.approx(value("inference: Frames a second: {{kind}}"))
    assert value("inference: Batch size, mean: frames") > 0.5
    assert len(watched.ask(QUERIES["inference: Memory: {{instance}}"]["expr"])) == 1
    # Two replicas report these jobs, and each counts once.
    assert figure("jobs", "Replicas that reach the store") == 2
    assert figure("jobs", "Running") + figure("jobs", "Pending") == 2
    assert value("jobs: Finished, by outcome: {{state}}") == 1
    assert 0 < value("jobs: Share done: {{step}}") < 1


def test_the_variables_offer_choices(watched):
    for board in BOARDS.values():
        for variable in (entry for entry in board["templating"]["list"] if entry["type"] == "query"):
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            found = watched.ask(series)
            assert found
            # Only Kubernetes adds a namespace.
            assert label == "namespace" or label in found[0][0]


def test_the_alerts_read_series_that_exist_and_notice_that_the_services_have_gone(watched):
    def rules():
        return [
            rule for group in watched.client.get("/api/v1/rules").json()["data"]["groups"] for rule in group["rules"]
        ]

    for rule in rules():
        for selector in re.findall(r"pitviper_\w+(?:{.*?})?", rule["query"]):
            # No call has failed on the server's side, so that counter has no such codes yet.
            assert watched.ask(re.sub(r"{code=~.*}", "", selector)), selector
    gone = {"PitviperNotWatching", "PitviperCameraDown", "PitviperApiDown"}
    wait_for(lambda: gone <= {rule["name"] for rule in rules() if rule["state"] != "inactive"}, "the alerts")
