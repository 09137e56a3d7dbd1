"""Rendering the chart without a cluster."""

import functools
import os
import subprocess
from pathlib import Path

import yaml

from tests.cluster.images import REGISTRY
from tests.programs import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy" / "helm" / "pitviper"
CPU = f"--values={CHART / 'values-cpu.yaml'}"
PLATFORMS = {name: f"--values={CHART / f'values-{name}.yaml'}" for name in ("gke", "eks", "k3s")}
EVERYTHING = f"--values={Path(__file__).with_name('everything.yaml')}"
#: Helm must not find this machine's own cluster.
NO_CLUSTER = {"KUBECONFIG": os.devnull, "PATH": os.defpath, "HOME": "/nonexistent"}


def template(*options, release="pitviper"):
    command = [program("helm", "kubernetes"), "template", release, CHART, f"--set=image.registry={REGISTRY}", *options]
    return subprocess.run(command, env=NO_CLUSTER, capture_output=True, text=True, check=False)


@functools.cache
def rendered(*options, release="pitviper"):
    """The chart's objects by kind, and then by their names after the release's."""
    done = template(*options, release=release)
    assert done.returncode == 0, done.stderr
    objects = {}
    for resource in filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)):
        objects.setdefault(resource["kind"], {})[resource["metadata"]["name"].partition("pitviper-")[2]] = resource
    return objects


def pods(objects):
    """Each pod's labels and spec, by its object's name."""
    found = {
        name: resource.get("template") or resource["spec"].get("template") or resource
        for kind in ("Deployment", "StatefulSet", "Job", "PodTemplate", "Pod")
        for name, resource in objects.get(kind, {}).items()
    }
    return {name: {"labels": pod["metadata"]["labels"], **pod["spec"]} for name, pod in found.items()}


def containers(pod):
    return {container["name"]: container for container in (*pod.get("initContainers", ()), *pod["containers"])}


def variables(container):
    return {variable["name"]: variable.get("value", variable.get("valueFrom")) for variable in container["env"]}
