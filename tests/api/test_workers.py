"""The real command with real workers, on a real MinIO."""

import json
import os
import re
import subprocess
from pathlib import Path

import psutil
import pytest

from pitviper import Client
from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.model import load_model
from pitviper.runner import JobRunner
from pitviper.specs.backgrounds import SiteBackgroundsSpec
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.store.fetching import local_copy
from tests.api.helpers import api_process, metrics_of, skies, yolo_folder
from tests.core.helpers import contents, has_ended
from tests.programs import program, wait_for

SMALL = ("--count", 51, "--size", "64x64")


@pytest.fixture(scope="module")
def served(minio, tmp_path_factory):
    """Its bucket does not exist yet. Its workers have a cache of their own, as on another machine."""
    environment = {**minio.environment, "PITVIPER_CACHE": str(tmp_path_factory.mktemp("cache"))}
    with api_process("s3://pitviper", environment, "--workers", 2) as server:
        yield server


@pytest.fixture(scope="module")
def local_skies(cli, tmp_path_factory):
    """Two shards, made with no server and no bucket."""
    folder = tmp_path_factory.mktemp("local") / "skies"
    cli("backgrounds", *SMALL, "--out", folder)
    return folder


def stored(store):
    return {key: store.read_bytes(key) for key in store.keys()}  # noqa: SIM118


def test_grpcurl_renders_as_the_docs_show_and_the_bytes_equal_a_local_run_s(served, minio, bucket, cli, tmp_path):
    section = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text().split("## grpcurl")[1]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    path = f"{Path(program('grpcurl')).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PITVIPER_SERVER": f"127.0.0.1:{served.port}"}
    shell = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True, check=False)
    assert shell.returncode == 0, shell.stderr
    assert "pitviper.v1.RenderService" in shell.stdout
    assert shell.stdout.count("JOB_STATE_SUCCEEDED") == 2, shell.stdout

    render = ("render", "--count", 8, "--size", "160x128", "--seed", 1, "--backgrounds", "s3://pitviper/skies")
    cli(*render, "--out", tmp_path / "here")
    assert stored(minio.bucket("pitviper").under("sets/first")) == contents(tmp_path / "here")
    # The command asks for the same job, so it finds it done.
    assert "already done" in cli(*render, "--out", "s3://pitviper/sets/first", "--server", served.address).stderr


def test_a_command_on_a_server_fills_a_local_folder_and_leaves_logs(served, cli, local_skies, tmp_path):
    cli("backgrounds", *SMALL, "--out", tmp_path / "out", "--server", served.address)
    assert contents(tmp_path / "out") == contents(local_skies)
    with Client(served.address) as client:
        job = client.list(step="backgrounds")[0]
    assert (job.state, job.units_done, job.units_total, job.workers) == ("succeeded", 51, 51, 2)
    log = cli("jobs", "logs", job.id, "--server", served.address).stdout
    assert "[1.0] worker 1 of 2 starts" in log
    assert "[1.1] worker 2 of 2 starts" in log


def test_a_command_writes_to_a_bucket_with_no_server(cli, bucket, local_skies):
    cli("backgrounds", *SMALL, "--out", bucket.where("skies"))
    assert stored(bucket.under("skies")) == contents(local_skies)


def test_bad_data_fails_the_job_in_the_user_s_own_terms(served, minio, local_skies):
    minio.bucket("pitviper").write_bytes("raw/notes.txt", b"no frames")
    with Client(served.address) as client:
        job = client.submit(CalibrateSpec(), dataset="s3://pitviper/raw", backgrounds=local_skies)
        with pytest.raises(InputError, match=r"^s3://pitviper/raw: holds no images"):
            client.wait(job.id)


@pytest.mark.parametrize("name", ["drone.blend", "drone.fbx", "drone.glb", "drone.obj"])
def test_a_broken_upload_is_named_as_the_user_gave_it_and_never_as_the_worker_s_copy(
    served, local_skies, tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    Path("meshes").mkdir()
    Path("meshes", name).write_bytes(b"no mesh")
    with Client(served.address) as client:
        job = client.submit(RenderSpec(count=1, width=64, height=64), backgrounds=local_skies, meshes=f"meshes/{name}")
        with pytest.raises(InputError, match=f"^meshes/{name}: ") as raised:
            client.wait(job.id)
        assert str(tmp_path.parent) not in " ".join([str(raised.value), *(line.text for line in client.logs(job.id))])


def test_an_output_is_overwritten_only_once_the_new_data_is_found_good(served, minio, bucket, local_skies):
    store = minio.bucket("pitviper")
    store.write_bytes("no-frames/notes.txt", b"no frames")
    with Client(served.address) as client:
        client.wait(client.submit(skies(2), "kept").id)
        before = stored(store.under("kept"))
        job = client.submit(SiteBackgroundsSpec(), "kept", overwrite=True, frames="s3://pitviper/no-frames")
        with pytest.raises(InputError, match="holds no images"):
            client.wait(job.id)
        assert before.items() <= stored(store.under("kept")).items()
        assert len(open_dataset(local_copy(store.where("kept")))) == 2
        assert client.wait(client.submit(skies(51), "kept", overwrite=True).id).workers == 2
    assert stored(store.under("kept")) == contents(local_skies)


def test_a_job_survives_the_death_of_its_server_and_of_minio(minio, bucket, local_skies):
    with api_process(bucket.location, {}, "--workers", 1) as first, Client(first.address) as client:
        job = client.submit(skies(51), "skies")
        wait_for(lambda: bucket.exists("skies/.job/receipts/00000.json"), "the first shard")
        workers = psutil.Process(first.process.pid).children(recursive=True)
        first.process.kill()
        wait_for(lambda: all(has_ended(process.pid) for process in workers), "the workers to end with their server")
    (shard,) = bucket.entries("skies/shard-00000.tar")
    with api_process(bucket.location, {}, "--workers", 1) as second, Client(second.address) as client:
        (worker,) = wait_for(psutil.Process(second.process.pid).children, "the job to resume unasked")
        # Held, so that MinIO is certain to be down when the worker next needs it.
        worker.suspend()
        minio.kill()
        worker.resume()
        try:
            wait_for(lambda: "pitviper_api_store_up 0.0" in metrics_of(second), "the server to notice")
        finally:
            minio.start()
        assert client.wait(job.id).attempt == 1
    assert stored(bucket.under("skies")) == contents(local_skies)
    assert list(bucket.entries("skies/shard-00000.tar")) == [shard]


def test_cancelling_ends_the_workers(served):
    with Client(served.address) as client:
        job = client.submit(skies(5000, seed=7))
        server = psutil.Process(served.process.pid)
        wait_for(lambda: len(server.children(recursive=True)) > 2, "a shard to start")
        workers = server.children(recursive=True)
        assert client.cancel(job.id).state == "cancelled"
        wait_for(lambda: all(has_ended(process.pid) for process in workers), "the workers to end")
        assert (client.get(job.id).state, server.children()) == ("cancelled", [])


@pytest.fixture
def experiment(tmp_path):
    return {
        "real": str(yolo_folder(tmp_path / "real")),
        "val": str(yolo_folder(tmp_path / "val", seed=1)),
        "budget": 4,
        "protocols": ["synthetic"],
        "backgrounds": {"count": 2, "width": 128, "height": 96},
        "calibrate": {"scenes": 4, "iterations": 0},
        "render": {"count": 12},
        "pretrain": {"steps": 2, "batch_size": 2, "network": {"widths": [8] * 5, "blocks": [0] * 5}},
    }


def test_an_experiment_writes_to_a_bucket_with_no_server(bucket, experiment):
    spec = RunSpec(experiment={key: value for key, value in experiment.items() if key != "real"})
    manifest = JobRunner(workers=1).run(spec, bucket.where("run")).manifest
    assert {"report.html", "results.json", "model/model.json"} <= set(manifest["files"])
    assert bucket.under("run").keys() == sorted([*manifest["files"], "run.json"])
    assert load_model(local_copy(bucket.where("run/model"))).classes[0] == "drone"


def test_an_experiment_runs_on_while_its_client_is_away(served, experiment, tmp_path):
    with Client(served.address) as client:
        job = client.submit(RunSpec(experiment=experiment), "s3://pitviper/runs/a")
    with Client(served.address) as client:
        client.wait(job.id)
        steps = client.list(parent=job.id)
        manifest = client.download(job.id, tmp_path / "run")
        scoring = client.submit(EvaluateSpec(), dataset=tmp_path / "val", model=f"{job.output}/model")
        scores = client.manifest(client.wait(scoring.id).id)["evaluation"]["scores"]
    # It renders stills and sequences.
    kinds = ["analyze", "backgrounds", "calibrate", "render", "render", "select", "train"]
    assert sorted(step.step for step in steps) == kinds
    assert sorted(manifest["steps"].values()) == sorted(step.output for step in steps)
    assert load_model(tmp_path / "run" / "model").classes[0] == "drone"
    results = (tmp_path / "run" / "results.json").read_text()
    assert json.loads(results)["protocols"]["synthetic"]["all_frames"] == scores["all_frames"]
    assert "s3://pitviper/uploads/" in results
    assert str(tmp_path.parent) not in results + (tmp_path / "run" / "report.html").read_text()
