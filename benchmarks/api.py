"""Whether a server's render workers scale, and whether it accounts for a burst of submissions.

    python -m benchmarks.api [--frames 3600] [--submissions 100] [--store s3://BUCKET/PREFIX]

It needs two free cores, and takes about five minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.common import verdict
from pitviper import Client
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.render import RenderSpec


@contextmanager
def served(store: str, workers: int) -> Iterator[Client]:
    options = ["--store", store, "--workers", str(workers), "--port", "0", "--metrics-port", "0", "--json"]
    with subprocess.Popen([sys.executable, "-m", "pitviper", "api", *options], stdout=subprocess.PIPE) as server:
        try:
            with Client(json.loads(server.stdout.readline())["address"]) as client:
                yield client
        finally:
            server.terminate()


def scaling(store: str, frames: int) -> list[bool]:
    """A job of one frame gives the start-up that a job pays once. What each further shard pays stays in."""
    seconds, files = {}, {}
    for workers in (2, 1):
        with served(store, workers) as client:
            skies = client.wait(client.submit(BackgroundsSpec(count=20)).id).output
            # Blender's first start is slower, which would overstate the start-up that is taken off.
            client.wait(client.submit(RenderSpec(count=2), backgrounds=[skies]).id)
            for count in (1, frames):
                job = client.submit(RenderSpec(count=count), f"render-{count}-by-{workers}", backgrounds=[skies])
                job = client.wait(job.id)
                seconds[workers, count] = job.ended_s - job.created_s
            files[workers] = client.manifest(job.id)["files"]
        whole_s, start_s = seconds[workers, frames], seconds[workers, 1]
        print(f"{workers} workers: {frames:,} frames of 640x512 in {whole_s:.1f} s; one frame in {start_s:.1f} s")
    print(f"stored: {sum(file['bytes'] for file in files[1].values()) / frames / 1000:.0f} kB a frame")
    print(f"speed-up with start-up: {seconds[1, frames] / seconds[2, frames]:.2f}")
    speed_up = (seconds[1, frames] - seconds[1, 1]) / (seconds[2, frames] - seconds[2, 1])
    return [
        verdict("two workers' speed over one's, start-up aside", speed_up, at_least=1.7),
        verdict("shards that differ", sum(files[2].get(key) != file for key, file in files[1].items()), at_most=0),
    ]


def burst(store: str, count: int) -> list[bool]:
    """Each job is asked for twice at once, and must run once and make its own output."""
    specs = [BackgroundsSpec(count=1, seed=seed, width=64, height=64) for seed in range(count)]
    with served(store, 2) as client, ThreadPoolExecutor(2 * count) as pool:
        started_s = time.monotonic()
        ids = [job.id for job in pool.map(client.submit, specs * 2)]
        print(f"{len(ids)} requests for {count} jobs were answered in {time.monotonic() - started_s:.1f} s")
        jobs = [client.wait(id) for id in ids[:count]]
        print(f"all had run after {time.monotonic() - started_s:.0f} s")
        listed = {job.id for job in client.list()}
        accounted = sum(
            job.id == ids[count + seed]
            and job.id in listed
            and client.manifest(job.id)["job"]["spec"]["seed"] == seed
            and sum(line.text.endswith(" starts") for line in client.logs(job.id)) == 1
            for seed, job in enumerate(jobs)
        )
    return [
        verdict("jobs that ran once and have their own output", accounted, at_least=count),
        verdict("jobs on record", len(listed), at_least=count, at_most=count),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=3600, help="0 leaves the render out")
    parser.add_argument("--submissions", type=int, default=100, help="0 leaves the burst out")
    parser.add_argument("--store", help="Default: a temporary folder. What goes to a bucket stays there.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        place = f"{arguments.store or scratch}/{uuid.uuid4().hex}"
        met = scaling(f"{place}/scaling", arguments.frames) if arguments.frames else []
        met += burst(f"{place}/burst", arguments.submissions) if arguments.submissions else []
    sys.exit(not all(met))
