"""Why a Job's pods wait or failed, in one line that says what to change."""

from collections.abc import Iterable

from pitviper.remote.schedulers.kubernetes.manifests import WORKER_CONTAINER, WORKER_LABEL, Resource

_IMAGE_FAULTS = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
#: What a container waits in while all is well.
_STARTING = {"ContainerCreating", "PodInitializing"}


def condition(resource: Resource, kind: str, status: str = "True") -> Resource | None:
    conditions = resource.get("status", {}).get("conditions", ())
    return next((found for found in conditions if (found["type"], found["status"]) == (kind, status)), None)


def why_waiting(pod: Resource) -> str:
    """What keeps a pending pod from starting; empty if it is merely on its way."""
    if unplaced := condition(pod, "PodScheduled", "False"):
        # The scheduler goes on to say why evicting others would not help, which doubles the length.
        cause = unplaced.get("message", "no node takes it").partition(" preemption:")[0]
        return f"no node for {_needs(pod)}: {cause}"
    waiting = _worker_state(pod).get("waiting", {})
    if waiting.get("reason") in _IMAGE_FAULTS:
        return (
            f"the image {_worker(pod)['image']} cannot be pulled ({waiting.get('message', waiting['reason'])}); "
            "push it with `make images`, and check image.pullSecrets"
        )
    if waiting and waiting["reason"] not in _STARTING:
        return f"the worker cannot start: {waiting.get('message', waiting['reason'])}"
    return ""


def why_failed(pods: Iterable[Resource]) -> str:
    """How the last of these failed pods ended, evictions aside; empty if there is none."""
    # Pods that the Job controller ends because another one failed are being deleted.
    own_faults = [
        pod for pod in pods if not condition(pod, "DisruptionTarget") and "deletionTimestamp" not in pod["metadata"]
    ]
    if not own_faults:
        return ""
    pod = max(own_faults, key=lambda fault: fault["metadata"]["creationTimestamp"])
    ended = _worker_state(pod).get("terminated", {})
    if ended.get("reason") == "OOMKilled":
        limit = _worker(pod)["resources"].get("limits", {}).get("memory", "its node's memory")
        return f"a worker ran out of memory at {limit}; raise workers.{_kind(pod)}.memory in the chart's values"
    # The kubelet explains a pod that it ended itself.
    if message := pod["status"].get("message", "").rstrip(". "):
        fix = f"; raise workers.{_kind(pod)}.disk in the chart's values" if "ephemeral" in message else ""
        return f"a worker was stopped: {message}{fix}"
    last_line = ended.get("message", "").strip().rpartition("\n")[2]
    return f"a worker ended with exit code {ended.get('exitCode')}" + (f": {last_line}" if last_line else "")


def latest_message(events: Iterable[Resource]) -> str:
    latest = max(events, key=lambda event: event.get("lastTimestamp") or "", default={})
    return latest.get("message", "")


def _needs(pod: Resource) -> str:
    requests = _worker(pod)["resources"].get("requests", {})
    return f"a {_kind(pod)} worker ({', '.join(f'{name} {amount}' for name, amount in requests.items())})"


def _kind(pod: Resource) -> str:
    return pod["metadata"]["labels"][WORKER_LABEL]


def _worker(pod: Resource) -> Resource:
    return next(container for container in pod["spec"]["containers"] if container["name"] == WORKER_CONTAINER)


def _worker_state(pod: Resource) -> Resource:
    statuses = pod["status"].get("containerStatuses", ())
    return next((container["state"] for container in statuses if container["name"] == WORKER_CONTAINER), {})
