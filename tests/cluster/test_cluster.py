"""One `helm install` on a real control plane, and what users then do with it.

All of it is in one file, so that the tests share the control plane when they run in parallel. docs/results.md says
what the kubelet's stand-in leaves untested.
"""

import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from pitviper import Client, __version__
from pitviper.errors import InputError, PitviperError
from pitviper.jobs import LocalLauncher, submit
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.registry.version import version_of
from pitviper.remote.schedulers.kubernetes import scheduler_from_environment
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.specs.backgrounds import BackgroundsSpec, FluxBackgroundsSpec
from pitviper.specs.export import ExportSpec
from pitviper.specs.render import RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.render import render_job
from tests.cluster.chart import CPU, EVERYTHING, PLATFORMS, ROOT, template
from tests.cluster.release import installed, launch_of
from tests.run.helpers import clip, write_coco
from tests.serving.helpers import png, sky

pytestmark = pytest.mark.conda

#: Each makes two shards.
SKIES = BackgroundsSpec(count=52, width=96, height=80)
FRAMES = RenderSpec(count=302, width=64, height=64)
#: Most tests do without TLS, as the stand-in for DNS hands out addresses that the certificate would have to name.
PLAIN = "--set=tls.allowPlaintext=true"
MODEL = "s3://pitviper/model"
SHIPPED = version_of(SHIPPED_MODEL).name
INDEX = "int(__import__('os').environ['JOB_COMPLETION_INDEX'])"
FOR_EVER = "import signal; signal.pause()"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("cluster"), "--set=jobs.retries=1", PLAIN) as release:
        yield release


@pytest.fixture(scope="module")
def client(release):
    with Client(release.api, release.token) as client:
        yield client


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """What one machine makes of the same settings."""
    folder = tmp_path_factory.mktemp("local")
    submit(backgrounds_job(SKIES, folder / "skies"), LocalLauncher(1))
    submit(render_job(FRAMES, folder / "skies", folder / "frames"), LocalLauncher(1))
    return folder


@pytest.fixture(scope="module")
def frames(release, client, local):
    return finished(release, client, client.submit(FRAMES, "s3://pitviper/frames", backgrounds=[local / "skies"]))


@pytest.fixture(scope="module")
def trained(release, client, frames):
    """A few steps from the shipped detector, since a blind model is not promoted."""
    spec = TrainSpec(steps=4, batch_size=8, learning_rate=1e-4, replay_share=0)
    return finished(release, client, client.submit(spec, MODEL, train=[frames.output], init="shipped"))


def finished(release, client, status):
    """Unlike `client.wait`, this gives up on a hang, and shows the pods' logs."""
    status = release.until(lambda: (now := client.get(status.id)).done and now, status.id, interval_s=1)
    assert status.state == "succeeded", f"{status.error}\n{release.account()}"
    return status


def pods_of(release, status):
    return release.kubelet.find(operation=status.id)


def nodes(release, status):
    return [pod.node for pod in pods_of(release, status)]


def assert_same_bytes(store, folder):
    """Every file, the manifest too, and none besides."""
    assert store.keys() == sorted(path.name for path in folder.iterdir())
    for path in folder.iterdir():
        assert store.read_bytes(path.name) == path.read_bytes(), path.name


def test_the_charts_pods_serve_the_api_and_only_with_the_token(release, client):
    servers = release.kubelet.running(component="api")
    assert [(pod.node, pod.spec["serviceAccountName"]) for pod in servers] == [("cpu", "pitviper-api")] * 2
    assert [pod.node for pod in release.kubelet.running(component="inference")] == ["t4"]
    assert client.list(step="select") == []
    with Client(release.api, "another-token") as stranger, pytest.raises(PitviperError, match=r"(?i)token"):
        stranger.list()


def test_a_render_has_the_bytes_of_a_local_one(release, frames, local):
    assert nodes(release, frames) == ["cpu", "cpu"]
    assert_same_bytes(release.bucket("frames"), local / "frames")


def test_analysis_runs_on_a_cpu_and_training_on_an_a100(release, client, frames, trained, tmp_path):
    real = write_coco(tmp_path / "real", clip(0), clip(1))
    submitted = client.submit(AnalyzeSpec(features=False), reference=real, datasets=[frames.output])
    analysis = finished(release, client, submitted)
    assert (nodes(release, analysis), nodes(release, trained)) == (["cpu"], ["a100"])
    assert client.manifest(analysis.id)["datasets"]["frames"]["frame"]["mean_luminance"]["median"] > 0
    client.download(trained.id, tmp_path / "model")
    assert "drone" in load_model(tmp_path / "model").classes


# Faults. Each strikes when one shard is stored and the other is on its way.


@contextmanager
def half_way(release, client, name):
    with release.network.holding(rf"PUT /pitviper/{name}/\S*00001\S*\.tar") as held:
        status = client.submit(SKIES, f"s3://pitviper/{name}")
        release.until(lambda: held and "Succeeded" in [pod.phase for pod in pods_of(release, status)], "one shard")
        assert not release.bucket(name).exists("manifest.json")
        yield status


def assert_nothing_lost_or_doubled(release, client, local, status, indexes):
    status = finished(release, client, status)
    assert_same_bytes(release.bucket(status.output.rpartition("/")[2]), local / "skies")
    assert status.units_done == status.units_total == SKIES.count
    assert sorted(pod.labels["job-completion-index"] for pod in pods_of(release, status)) == [*indexes]


def test_a_killed_worker_is_replaced(release, client, local):
    with half_way(release, client, "worker") as status:
        (worker,) = release.kubelet.running(operation=status.id)
        worker.kill()
    assert_nothing_lost_or_doubled(release, client, local, status, "011")


def test_a_waiting_client_rides_out_the_death_of_every_api_server(release, client, local):
    with ThreadPoolExecutor(1) as pool, Client(release.api, release.token) as waiter:
        with half_way(release, client, "server") as status:
            watching = waiter.watch(status.id)
            assert not next(watching).done
            rest = pool.submit(list, watching)
            for server in release.kubelet.running(component="api"):
                server.kill()
            assert client.submit(SKIES, status.output).id == status.id
        assert_nothing_lost_or_doubled(release, client, local, status, "01")
        assert rest.result()[-1].state == "succeeded"


def test_workers_wait_for_a_killed_minio(release, client, local):
    with half_way(release, client, "store") as status:
        (minio,) = release.kubelet.running(component="minio")
        minio.kill()
    assert_nothing_lost_or_doubled(release, client, local, status, "01")
    assert minio.containers[0].starts == 2


def test_cancelling_removes_the_pods_and_asking_again_resumes(release, client, local):
    with half_way(release, client, "cancelled") as status:
        (first_shard,) = (entry for entry in release.bucket("cancelled").entries("shard"))
        assert client.cancel(status.id).state == "cancelled"
        selector = f"pitviper/operation={status.id}"
        release.until(lambda: not release.plane.list("pods", selector), "the pods to go")
        assert not release.plane.list("jobs", selector)
        assert not release.kubelet.running(operation=status.id)
    assert any("shard 1 of 2 is done" in line.text for line in client.logs(status.id))
    assert_nothing_lost_or_doubled(release, client, local, client.submit(SKIES, status.output), "0011")
    assert first_shard in list(release.bucket("cancelled").entries()), "the finished shard was written again"


def test_a_new_driver_takes_over_the_steps_of_a_killed_one(release, client, tmp_path):
    experiment = {
        "synthetic_val_frames": 6,
        "backgrounds": {"count": 2, "width": 128, "height": 96},
        "render": {"count": 12, "width": 96, "height": 64},
        "pretrain": {"steps": 3, "batch_size": 8},
    }
    with release.network.holding(r"PUT /pitviper/\S*render\S*\.tar") as held:
        status = client.submit(RunSpec(experiment=experiment), "s3://pitviper/run")
        release.until(lambda: held or client.get(status.id).done, "the render step", interval_s=1)
        assert held, client.get(status.id)
        (driver,) = release.kubelet.running(operation=status.id)
        driver.kill()
        release.until(lambda: release.kubelet.running(operation=status.id), "another driver")
    assert nodes(release, finished(release, client, status)) == ["cpu", "cpu"]
    steps = client.list(parent=status.id)
    assert {"backgrounds", "render", "train"} <= {step.step for step in steps}
    for step in steps:
        assert (step.state, step.attempt, len(nodes(release, step))) == ("succeeded", 1, step.workers), step
    client.download(status.id, tmp_path)
    assert (tmp_path / "report.html").is_file()
    assert release.bucket("run/model").exists("model.onnx"), "the guide serves the model from here"
    assert "drone" in load_model(tmp_path / "model").classes


# The launcher, under the API's service account, with workers that are a line of Python.


@pytest.fixture(scope="module")
def scheduler(release, tmp_path_factory):
    plane, account = release.plane, tmp_path_factory.mktemp("account")
    files = {"token": plane.token_of("pitviper-api"), "ca.crt": plane.ca.read_text(), "namespace": plane.namespace}
    for name, text in files.items():
        (account / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PITVIPER_KUBERNETES_ACCOUNT", str(account))
        patch.setenv("PITVIPER_RELEASE", "pitviper")
        patch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        patch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
        return scheduler_from_environment()


def reaches(release, scheduler, name, *states):
    def check():
        seen = scheduler.observe(name)
        assert seen.state in (*states, "pending", "running", "unschedulable"), seen
        return seen.state in states and seen

    return release.until(check, f"{name} to be {states}")


def test_the_api_may_manage_its_own_jobs_and_nothing_else(release):
    plane = release.plane
    with plane.connect(plane.token_of("pitviper-api")) as api, plane.connect(plane.token_of("pitviper-worker")) as rest:
        assert api.get(plane.path("pods")).status_code == 200
        assert rest.get(plane.path("pods")).status_code == 403
        for path in (plane.path("secrets", "pitviper-s3"), "api/v1/namespaces/default/pods", "api/v1/nodes"):
            assert api.get(path).status_code == 403
        assert api.delete(plane.path("podtemplates", "pitviper-render")).status_code == 403


def test_only_the_index_that_failed_runs_again(release, scheduler, tmp_path):
    code = f"import os; {INDEX} == 1 and not os.path.exists('{tmp_path}/a') and (os.mkdir('{tmp_path}/a'), exit(1))"
    for _ in range(2):
        scheduler.start(launch_of(BackgroundsSpec(), "flaky", code, workers=3))
    reaches(release, scheduler, "flaky", "succeeded")
    assert sorted(pod.labels["job-completion-index"] for pod in release.kubelet.find(operation="flaky")) == [*"0112"]


@pytest.mark.parametrize(("exit_code", "tries"), [(2, 1), (1, 2)])
def test_bad_input_is_not_retried_and_other_failures_only_so_often(release, scheduler, exit_code, tries):
    name = f"exit-{exit_code}"
    scheduler.start(launch_of(BackgroundsSpec(), name, f"print('a $(HOME) of my own'); exit({exit_code})"))
    seen = reaches(release, scheduler, name, "failed")
    assert seen.reason == f"a worker ended with exit code {exit_code}: a $(HOME) of my own"
    assert len(release.kubelet.find(operation=name)) == tries


def test_evictions_cost_no_retry(release, scheduler):
    scheduler.start(launch_of(BackgroundsSpec(), "evicted", FOR_EVER))
    evicted = []

    def next_pod():
        assert scheduler.observe("evicted").state != "failed"
        return [pod for pod in release.kubelet.running(operation="evicted") if pod not in evicted]

    for _ in range(3):
        (pod,) = release.until(next_pod, "a worker")
        evicted.append(pod)
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        release.plane.call("POST", release.plane.path("pods", pod.name, "eviction"), eviction)
    release.until(next_pod, "the worker after more evictions than retries")
    for _ in range(2):
        scheduler.cancel("evicted")
    assert scheduler.observe("evicted").state == "absent"


def test_flux_runs_on_an_a100_and_engines_are_built_on_a_t4(release, scheduler):
    for node, spec in (("a100", FluxBackgroundsSpec()), ("t4", ExportSpec(format="tensorrt")), ("cpu", ExportSpec())):
        scheduler.start(launch_of(spec, f"on-{node}", "pass"))
        reaches(release, scheduler, f"on-{node}", "succeeded")
        assert [pod.node for pod in release.kubelet.find(operation=f"on-{node}")] == [node]


def test_a_job_without_a_node_says_why_and_starts_when_there_is_one(release, scheduler):
    scheduler.start(launch_of(TrainSpec(), "both-cards", FOR_EVER, workers=2))
    release.until(lambda: len(release.kubelet.running(operation="both-cards")) == 2, "the A100s to be taken")
    scheduler.start(launch_of(TrainSpec(), "no-node", "pass"))
    reason = reaches(release, scheduler, "no-node", "unschedulable").reason
    scheduler.cancel("both-cards")
    assert reason.startswith("no node for a trainer worker (cpu 8, ")
    assert "1 Insufficient nvidia.com/gpu" in reason
    reaches(release, scheduler, "no-node", "succeeded")


def test_a_job_without_its_image_or_beyond_a_quota_says_why(release, scheduler):
    plane = release.plane
    scheduler.start(launch_of(TrainSpec(family="rfdetr"), "no-image", "pass"))
    reason = reaches(release, scheduler, "no-image", "unschedulable").reason
    assert f"pitviper-rfdetr:{__version__} cannot be pulled" in reason
    scheduler.cancel("no-image")

    quota = {"metadata": {"name": "no-cards"}, "spec": {"hard": {"requests.nvidia.com/gpu": "0"}}}
    plane.call("POST", plane.path("resourcequotas"), quota)
    release.until(lambda: plane.get("resourcequotas", "no-cards")["status"], "the quota")
    scheduler.start(launch_of(TrainSpec(), "no-quota", "pass"))
    reason = reaches(release, scheduler, "no-quota", "unschedulable").reason
    scheduler.cancel("no-quota")
    plane.call("DELETE", plane.path("resourcequotas", "no-cards"))
    assert "exceeded quota: no-cards" in reason

    class OtherSpec(TrainSpec):
        def environment(self):
            return "other"

    with pytest.raises(InputError, match="runs no other workers"):
        scheduler.start(launch_of(OtherSpec(), "a", "pass"))


def test_finished_jobs_are_cleaned_up_after_the_charts_time(release, scheduler):
    plane = release.plane
    brief = {"metadata": {"annotations": {"pitviper/keep-seconds": "1"}}}
    plane.call("PATCH", plane.path("podtemplates", "pitviper-export"), brief)
    scheduler.start(launch_of(ExportSpec(), "brief", "pass"))
    release.until(lambda: scheduler.observe("brief").state == "absent", "the Job to go")
    release.until(lambda: not plane.list("pods", "pitviper/operation=brief"), "its pod to go")
    assert [pod.phase for pod in release.kubelet.find(operation="brief")] == ["Succeeded"]
    usual = {"metadata": {"annotations": {"pitviper/keep-seconds": "86400"}}}
    plane.call("PATCH", plane.path("podtemplates", "pitviper-export"), usual)


def test_kubernetes_accepts_the_plain_manifests_and_every_option(release):
    # Helm's own checks let a misspelt field pass. Pods that break the restricted standard give a warning.
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    release.plane.call("POST", "api/v1/namespaces", {"metadata": {"name": "dry", "labels": labels}})
    plain = (ROOT / "deploy/k8s/pitviper.yaml").read_text()
    for manifests in (
        plain,
        *(template(values, "--skip-tests").stdout for values in (EVERYTHING, CPU, *PLATFORMS.values())),
    ):
        options = ("--namespace=dry", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
        assert "deployment.apps/pitviper-api created" in release.plane.tool(
            "kubectl", "create", *options, input=manifests
        )


# Serving, upgrades and the end. These change the release, so they come last.


def inference(release, scheme="http", **options):
    url = f"{scheme}://{release.network.reach('pitviper-inference', 8080)}"
    headers = {"authorization": f"Bearer {release.token}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120, **options)


def answering(service):
    """The model that answers a frame, and what runs it."""
    answer = service.post("/v1/detect", content=png(sky((30, 20)))).raise_for_status().json()
    return answer["model"], service.get("/v1/status").json()["backend"]


def test_a_fresh_install_serves_the_shipped_detector(release):
    with inference(release) as service:
        assert answering(service) == (SHIPPED, "onnxruntime")


def test_an_upgrade_keeps_the_secrets_and_triton_serves_the_promoted_model(release, trained):
    secrets = release.secret("token"), release.secret("s3")
    with inference(release) as service:
        # There is no TensorRT here, so the engine's Job gets as far as asking for it.
        release.helm("upgrade", PLAIN, f"--set=inference.model={MODEL},jobs.retries=0")
        (builder,) = release.until(lambda: release.kubelet.find(component="promotion"), "the engine's Job")
        release.until(lambda: builder.phase == "Failed", "it to fail")
        assert builder.node == "t4"
        assert "'tensorrt' extra" in builder.inits[0].log.read_text()
        assert answering(service)[0] == SHIPPED

        release.helm("upgrade", PLAIN, f"--set=inference.model={MODEL},workers.tensorrt.enabled=false")
        release.until(lambda: answering(service)[0] != SHIPPED, "the model", interval_s=1)
        name, backend = answering(service)
        assert release.bucket("registry").exists(f"triton/{name}/1/model.onnx")
        assert backend == "triton"

        release.helm("upgrade", PLAIN, "--set=inference.model=shipped,workers.tensorrt.enabled=false")
        release.until(lambda: answering(service) == (SHIPPED, "triton"), "the shipped detector", interval_s=1)
    assert (release.secret("token"), release.secret("s3")) == secrets


def test_data_outlives_an_uninstall_and_cpu_values_with_tls_pass_helm_test(release, scheduler, local, frames, trained):
    plane, token = release.plane, release.token
    scheduler.start(launch_of(BackgroundsSpec(), "orphan", FOR_EVER))
    release.until(lambda: release.kubelet.running(operation="orphan"), "a worker")
    release.bucket("registry").clear()
    release.helm("uninstall")
    release.until(lambda: not plane.list("jobs") and not plane.list("pods"), "every Job and pod to go")

    addresses = [release.network.reach(f"pitviper-{name}", 50051).partition(":")[0] for name in ("api", "inference")]
    values = CPU, f"--set=tls.extraNames={{{','.join(addresses)}}},api.replicas=1,inference.cameraPod=true"
    plane.add_volume("alarms")
    release.helm("install", "--wait", *values)
    (cameras,) = release.kubelet.running(component="cameras")
    claim = plane.get("persistentvolumeclaims", "pitviper-state")
    assert cameras.volumes["state"].name == f"claim-{claim['metadata']['uid']}"
    assert list(cameras.volumes["state"].iterdir()), "the service keeps its state somewhere else"
    certificate, authority = release.secret("tls"), plane.folder / "services.crt"
    authority.write_text(certificate["ca.crt"])
    assert release.token == token
    assert_same_bytes(release.bucket("frames"), local / "frames")
    with Client(release.api, token, authority) as client:
        assert client.get(frames.id).state == "succeeded"
    with inference(release, "https", verify=ssl.create_default_context(cafile=authority)) as service:
        assert answering(service) == (SHIPPED, "onnxruntime")
        release.helm("upgrade", *values, f"--set=inference.model={MODEL}")
        release.until(lambda: answering(service)[0] != SHIPPED, "the model", interval_s=1)

    assert release.secret("tls") == certificate
    release.helm("test")
    (test,) = release.kubelet.find(component="test")
    assert "answered with the model" in test.containers[0].log.read_text()
    assert {pod.node for pod in release.kubelet.running()} == {"cpu"}
