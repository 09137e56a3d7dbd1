"""Running jobs' workers on Kubernetes. The chart in deploy/helm says how each kind of worker's pod looks."""

from pitviper.remote.schedulers.kubernetes.scheduler import KubernetesScheduler, scheduler_from_environment

__all__ = ["KubernetesScheduler", "scheduler_from_environment"]
