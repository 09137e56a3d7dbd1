"""Running jobs' workers on Kubernetes. The chart in deploy/helm says how each kind of worker's pod looks."""

from pitviper.cluster.scheduler import KubernetesScheduler, scheduler_from_environment

__all__ = ["KubernetesScheduler", "scheduler_from_environment"]
