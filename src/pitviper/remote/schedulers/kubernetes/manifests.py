"""The Kubernetes Job for a launch, from one of the chart's pod templates."""

import copy
import hashlib
from typing import Any

from pitviper.remote.schedulers.base import NO_RETRY_EXIT_CODE, Launch

#: An object of the Kubernetes API, as JSON.
Resource = dict[str, Any]

WORKER_CONTAINER = "worker"
WORKER_LABEL = "pitviper/worker"
STEP_LABEL = "pitviper/step"
OPERATION_LABEL = "pitviper/operation"


def job_name(release: str, launch_name: str) -> str:
    """Two releases may share a namespace and get the same request. A release's own name would not always fit."""
    return f"{launch_name}-{hashlib.sha256(release.encode()).hexdigest()[:5]}"


def job_manifest(release: str, launch: Launch, template: Resource) -> Resource:
    settings = template["metadata"]["annotations"]
    pod = copy.deepcopy(template["template"])
    labels = pod["metadata"]["labels"] | {STEP_LABEL: launch.spec.step, OPERATION_LABEL: launch.operation}
    pod["metadata"] |= {"labels": labels}
    (worker,) = (container for container in pod["spec"]["containers"] if container["name"] == WORKER_CONTAINER)
    # Kubernetes would expand $(NAME) from the pod's variables, which hold keys.
    worker["args"] = [argument.replace("$", "$$") for argument in launch.arguments]
    # The template owns the Job, so `helm uninstall` ends it too.
    owner = {"apiVersion": "v1", "kind": "PodTemplate", **{key: template["metadata"][key] for key in ("name", "uid")}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": job_name(release, launch.name), "labels": labels, "ownerReferences": [owner]},
        "spec": {
            "completionMode": "Indexed",
            "completions": launch.workers,
            "parallelism": min(launch.workers, int(settings["pitviper/parallelism"])),
            "backoffLimitPerIndex": int(settings["pitviper/retries"]),
            # An output needs every index, and a repeated request resumes, so one lost index ends the Job at once.
            "maxFailedIndexes": 0,
            # Two pods of one index must never write side by side.
            "podReplacementPolicy": "Failed",
            "podFailurePolicy": {"rules": _failure_rules()},
            "ttlSecondsAfterFinished": int(settings["pitviper/keep-seconds"]),
            "template": pod,
        },
    }


def _failure_rules() -> list[Resource]:
    """The first rule that matches decides. Any other failure uses up one of the index's retries."""
    bad_input = {"containerName": WORKER_CONTAINER, "operator": "In", "values": [NO_RETRY_EXIT_CODE]}
    return [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"action": "FailJob", "onExitCodes": bad_input},
    ]
