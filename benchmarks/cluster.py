"""What a rendered frame and a worker's pod cost on Kubernetes, and from those the size of a million-frame run.

It runs on the tests' control plane and MinIO (`make tools`), so pulling images and starting containers are not in it.
"""

import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pitviper import Client
from pitviper.remote.server.admission import MAX_WORKERS
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.base import JobSpec
from pitviper.specs.render import FRAMES_PER_SHARD, SCENES_PER_BACKGROUND, RenderSpec
from pitviper.steps.render import MOST_BACKGROUNDS
from tests.cluster.release import Release, installed

FRAMES = 1_000_000
PODS = 32


@dataclass(frozen=True)
class PodCost:
    #: From the request until the pod's process runs.
    start_s: float
    cpu_s: float
    stored_bytes: int


def children_cpu_s() -> float:
    """Only processes that have ended count, which here are the workers."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def pod_cost(release: Release, client: Client, spec: JobSpec, output: str, **inputs: list[str]) -> PodCost:
    before_s, asked_s = children_cpu_s(), time.monotonic()
    id = client.submit(spec, output, **inputs).id
    (pod,) = release.until(lambda: release.kubelet.running(operation=id), "the pod")
    start_s = time.monotonic() - asked_s
    client.wait(id)
    release.until(lambda: pod.phase == "Succeeded", "the pod to end")
    files = client.manifest(id)["files"].values()
    return PodCost(start_s, children_cpu_s() - before_s, sum(file["bytes"] for file in files))


def main() -> None:
    skies, count = {"backgrounds": ["s3://pitviper/skies"]}, FRAMES_PER_SHARD // SCENES_PER_BACKGROUND
    with (
        tempfile.TemporaryDirectory() as folder,
        installed(Path(folder), "--set=api.replicas=1,inference.enabled=false") as release,
        Client(release.api, release.token) as client,
    ):
        sky = pod_cost(release, client, BackgroundsSpec(count=count), "skies")
        idle = pod_cost(release, client, RenderSpec(count=1), "one", **skies)
        shard = pod_cost(release, client, RenderSpec(count=FRAMES_PER_SHARD), "shard", **skies)

    frame_s, frame_bytes = shard.cpu_s / FRAMES_PER_SHARD, shard.stored_bytes / FRAMES_PER_SHARD
    skies_gb = sky.stored_bytes / count * MOST_BACKGROUNDS / 1e9
    print(f"From the request to a running pod: {idle.start_s:.1f} s.")
    print(f"A pod that renders one frame: {idle.cpu_s:.1f} s of CPU.")
    print(f"A 640x512 frame, start-up and upload included: {frame_s * 1e3:.0f} ms, {frame_bytes / 1e3:.0f} kB.")
    print(f"A background: {sky.cpu_s / count * 1e3:.0f} ms, {sky.stored_bytes / count / 1e3:.0f} kB.")
    print(
        f"{FRAMES:,} frames: {FRAMES * frame_s / 3600:.1f} core-hours, or {FRAMES * frame_s / PODS / 60:.0f} minutes "
        f"on {PODS} pods, and {FRAMES * frame_bytes / 1e9:.0f} GB. Each of the {MAX_WORKERS} workers reads "
        f"{skies_gb:.2f} GB of backgrounds, {MAX_WORKERS * skies_gb:.0f} GB in all."
    )


if __name__ == "__main__":
    main()
