"""The launcher's parts that need no cluster, and the failures that the kubelet's stand-in cannot bring about."""

import pytest
from kubernetes import client

from pitviper.errors import InputError, UnavailableError
from pitviper.remote.schedulers.kubernetes import KubernetesScheduler, scheduler_from_environment
from pitviper.remote.schedulers.kubernetes.diagnosis import why_failed, why_waiting
from pitviper.remote.schedulers.kubernetes.manifests import job_name
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.backgrounds import BackgroundsSpec, FluxBackgroundsSpec, PhotosSpec
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.export import ExportSpec
from pitviper.specs.families import FAMILIES
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.kinds import kind_of
from tests.cluster.chart import pods, rendered
from tests.programs import free_port

FAMILY_KINDS = {"pitnet": "trainer", "rfdetr": "rfdetr", "faster-rcnn": "detectron2"}


@pytest.mark.parametrize(
    ("spec", "kind"),
    [
        (BackgroundsSpec(), "bggen"),
        (PhotosSpec(), "photos"),
        (FluxBackgroundsSpec(), "flux"),
        (RenderSpec(), "render"),
        (CalibrateSpec(), "render"),
        (AnalyzeSpec(), "analyzer"),
        (SelectSpec(), "analyzer"),
        (EvaluateSpec(), "core"),
        (RunSpec(), "driver"),
        (ExportSpec(format="openvino"), "export"),
        (ExportSpec(format="tensorrt"), "tensorrt"),
        (ExportSpec(format="triton", triton={"backend": "tensorrt"}), "tensorrt"),
        *((TrainSpec(family=family), FAMILY_KINDS.get(family, "yolo")) for family in FAMILIES),
    ],
)
@pytest.mark.conda
def test_every_step_has_its_kind_of_worker_in_the_chart(spec, kind):
    assert kind_of(spec).pod(spec) == kind
    assert kind in rendered()["PodTemplate"]


def test_names_fit_a_pods_host_name_and_differ_between_releases():
    assert len(f"{job_name('r' * 40, 'n' * 50)}-255") <= 63
    assert job_name("one", "render") != job_name("two", "render")


def test_outside_a_pod_no_kubeconfig_is_taken(monkeypatch, tmp_path):
    (tmp_path / "config").write_text("not read")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.delenv("PITVIPER_KUBERNETES_ACCOUNT", raising=False)
    with pytest.raises(InputError, match="runs only in a pod of Pitviper's chart"):
        scheduler_from_environment()


def test_a_control_plane_that_is_down_is_a_passing_fault():
    settings = client.Configuration(host=f"https://127.0.0.1:{free_port()}", proxy="", retries=0)
    with pytest.raises(UnavailableError, match="Kubernetes does not answer"):
        KubernetesScheduler(client.ApiClient(settings), "a", "b").observe("c")


def pod(state, created="1", **status):
    spec = pods(rendered())["trainer"]
    statuses = [{"name": "worker", "state": state}]
    metadata = {"labels": spec["labels"], "creationTimestamp": created}
    return {"metadata": metadata, "spec": spec, "status": {"containerStatuses": statuses, **status}}


@pytest.mark.conda
def test_failures_say_what_to_change():
    memory = pod({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
    assert why_failed([memory]).endswith("at 24Gi; raise workers.trainer.memory in the chart's values")
    disk = pod({}, "2", reason="Evicted", message="Pod ephemeral local storage usage exceeds the total limit. ")
    assert why_failed([memory, disk]).endswith(
        "exceeds the total limit; raise workers.trainer.disk in the chart's values"
    )
    drained = pod({"terminated": {"exitCode": 143}}, "3", conditions=[{"type": "DisruptionTarget", "status": "True"}])
    assert why_failed([drained, memory]) == why_failed([memory])
    assert why_failed([drained]) == ""


@pytest.mark.conda
def test_a_pod_that_is_only_starting_has_no_obstacle():
    assert why_waiting(pod({"waiting": {"reason": "ContainerCreating"}})) == ""
    missing = {"reason": "CreateContainerConfigError", "message": 'secret "hub" not found'}
    assert why_waiting(pod({"waiting": missing})) == 'the worker cannot start: secret "hub" not found'
