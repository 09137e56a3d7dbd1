"""Starts, observes and cancels Indexed Jobs. It keeps nothing, so any API server can take over from any other."""

import json
import os
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from kubernetes import client
from kubernetes.config.incluster_config import InClusterConfigLoader
from urllib3.exceptions import HTTPError

from pitviper.errors import InputError, PitviperError, UnavailableError
from pitviper.remote.schedulers.base import Launch, Observation
from pitviper.remote.schedulers.kubernetes.diagnosis import condition, latest_message, why_failed, why_waiting
from pitviper.remote.schedulers.kubernetes.manifests import Resource, job_manifest, job_name
from pitviper.steps.kinds import kind_of

#: The folder with the service account's `token`, `ca.crt` and `namespace`.
ACCOUNT_VARIABLE = "PITVIPER_KUBERNETES_ACCOUNT"
#: What the names of the chart's objects begin with.
RELEASE_VARIABLE = "PITVIPER_RELEASE"

#: To connect, and to read.
TIMEOUT_S = (3, 10)
#: The pods of a Job are alike, so a few tell why all wait.
PODS_LOOKED_AT = 8


def scheduler_from_environment() -> "KubernetesScheduler":
    """The scheduler for the cluster that this pod is in. No kubeconfig is read: it might name any cluster."""
    for name in (ACCOUNT_VARIABLE, RELEASE_VARIABLE, "KUBERNETES_SERVICE_HOST"):
        if not os.environ.get(name):
            raise InputError(
                f"--launcher kubernetes: runs only in a pod of Pitviper's chart, and {name} is not set; "
                "install the chart, or use --launcher local"
            )
    account = Path(os.environ[ACCOUNT_VARIABLE])
    namespace = (account / "namespace").read_text().strip()
    # A proxy for downloads must not get the account's token. The one retry replaces a connection that went stale.
    configuration = client.Configuration(proxy="", retries=1)
    InClusterConfigLoader(str(account / "token"), str(account / "ca.crt")).load_and_set(configuration)
    return KubernetesScheduler(client.ApiClient(configuration), namespace, os.environ[RELEASE_VARIABLE])


class KubernetesScheduler:
    def __init__(self, connection: client.ApiClient, namespace: str, release: str) -> None:
        self._core = client.CoreV1Api(connection)
        self._batch = client.BatchV1Api(connection)
        self._namespace = namespace
        self._release = release

    def start(self, launch: Launch) -> None:
        pod = kind_of(launch.spec).pod(launch.spec)
        template = self._ask(self._core.read_namespaced_pod_template, "NotFound", name=f"{self._release}-{pod}")
        if not template:
            raise InputError(f"this cluster runs no {pod} workers; set workers.{pod}.enabled in the chart's values")
        self._ask(
            self._batch.create_namespaced_job, "AlreadyExists", body=job_manifest(self._release, launch, template)
        )

    def cancel(self, name: str) -> None:
        # Without this policy, the pods would outlive their Job.
        name = job_name(self._release, name)
        self._ask(self._batch.delete_namespaced_job, "NotFound", name=name, propagation_policy="Background")

    def observe(self, name: str) -> Observation:
        job = self._ask(self._batch.read_namespaced_job, "NotFound", name=job_name(self._release, name))
        if not job or "deletionTimestamp" in job["metadata"]:
            return Observation("absent")
        if condition(job, "Complete"):
            return Observation("succeeded")
        if failed := condition(job, "Failed"):
            return Observation("failed", why_failed(self._pods(job, "Failed")) or failed["message"])
        if job["spec"].get("suspend"):
            return Observation("pending", "its Kubernetes Job is suspended")
        status = job["status"]
        if status.get("ready") or status.get("terminating") or condition(job, "FailureTarget"):
            return Observation("running")
        if obstacle := self._obstacle(job):
            return Observation("unschedulable", obstacle)
        if status.get("failed") and (fault := why_failed(self._pods(job, "Failed"))):
            return Observation("running", f"trying again, as {fault}")
        return Observation("running" if status.get("succeeded") else "pending")

    def _obstacle(self, job: Resource) -> str:
        """Why none of the Job's pods runs. What a quota or a volume objects to is told only in events."""
        pods = self._pods(job, "Pending", PODS_LOOKED_AT)
        if pods:
            return next(filter(None, map(why_waiting, pods)), "") or self._warning(pods[0], "FailedMount")
        return "" if job["status"].get("active") else self._warning(job, "FailedCreate")

    def _pods(self, job: Resource, phase: str, limit: int | None = None) -> list[Resource]:
        labels = f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}"
        fields = f"status.phase={phase}"
        pods = self._ask(self._core.list_namespaced_pod, label_selector=labels, field_selector=fields, limit=limit)
        return pods["items"]

    def _warning(self, resource: Resource, reason: str) -> str:
        fields = f"involvedObject.uid={resource['metadata']['uid']},reason={reason}"
        return latest_message(self._ask(self._core.list_namespaced_event, field_selector=fields)["items"])

    def _ask(self, method: Callable[..., Any], harmless: str | None = None, **arguments: Any) -> Resource:
        """The answer as JSON; empty if Kubernetes refused for the `harmless` reason."""
        try:
            answer = method(namespace=self._namespace, _request_timeout=TIMEOUT_S, _preload_content=False, **arguments)
            return json.loads(answer.data)
        except HTTPError as error:
            raise UnavailableError(f"Kubernetes does not answer ({type(error).__name__}); try again") from error
        except client.ApiException as error:
            # The client gives a failed TLS handshake the status 0.
            if not HTTPStatus.BAD_REQUEST <= error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise UnavailableError(f"Kubernetes does not answer ({error.reason}); try again") from error
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                raise UnavailableError("Kubernetes is overloaded; try again") from error
            refusal = json.loads(error.body)
            if refusal["reason"] == harmless:
                return {}
            # A conflict is a race for a quota's counters.
            kind = UnavailableError if refusal["reason"] == "Conflict" else PitviperError
            raise kind(f"Kubernetes refused: {refusal['message']}") from error
