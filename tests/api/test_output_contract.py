"""The rules for an output, which hold alike in a folder, in a bucket on a real MinIO, and on a server."""

from dataclasses import replace
from pathlib import Path

import pytest

from pitviper.errors import ConflictError, InputError
from pitviper.jobs import InProcessLauncher, Input, Step, submit
from pitviper.jobs.shard import run_shard
from pitviper.remote.protocol.locations import address_of
from pitviper.remote.protocol.request import JobRequest
from pitviper.specs.backgrounds import BackgroundsSpec, SiteBackgroundsSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.store import Location
from pitviper.store.lease import lease
from tests.api.helpers import skies

pytestmark = pytest.mark.parametrize(
    ("root", "through_server"),
    [("folder", False), ("s3", False), ("folder", True), ("s3", True)],
    ids=["folder", "bucket", "server", "server on a bucket"],
    indirect=["root"],
)


class Killed(Exception):
    pass


class Maker:
    """Makes a job of two shards at `out`: by a command of its own, or as a server's client and worker."""

    def __init__(self, root, server=None, client=None):
        self.root, self.out, self.server, self.client = root, root.under("out"), server, client
        self.shards_run = []

    def __call__(self, seed=0, overwrite=False, reads=None, midway=lambda: None):
        def work(context):
            if context.shard:
                midway()
            self.shards_run.append(context.shard)
            context.write_bytes(f"parts/{seed}-{context.shard}", b"data")
            return {}

        self.shards_run.clear()
        step = Step(BackgroundsSpec, work, lambda *_: {"threshold": 0.1})
        inputs = (Input(role="frames", path=Path("/copy"), digest=""),) if reads else ()
        origins = {Path("/copy"): Location.parse(f"{address_of(self.root)}/{reads}")} if reads else {}
        output = Location.parse(self.out.location)
        job = backgrounds_job(skies(100, seed), output.path)
        job = replace(job, remote=output if output.is_remote else None, inputs=inputs, origins=origins)
        if self.server:
            self._on_server(job, step, overwrite, reads)
        else:
            submit(job, InProcessLauncher(step), overwrite=overwrite)

    def _on_server(self, job, step, overwrite, reads):
        spec, inputs = (SiteBackgroundsSpec(), {"frames": [reads]}) if reads else (job.spec, {})
        status, records = self.client.send(JobRequest(spec, inputs, "out", overwrite)), self.server.operations.records
        try:
            if not status.done:
                job = replace(job, remote=Location.parse(status.output))
                records.take_up(records.record(status.id), job.claim(overwrite=True))
                with job.prepared(f"{status.id}-{status.attempt}") as ready:
                    for shard in ready.unfinished(range(job.shards)):
                        run_shard(step, ready, shard, lambda units: None, print)
                assert records.end_if_finished(records.record(status.id))
        finally:
            self.client.cancel(status.id)

    def killed(self, **options):
        def die():
            raise Killed

        with pytest.raises(Killed):
            self(midway=die, **options)

    def files(self):
        return {key: self.out.read_bytes(key) for key in self.out.keys()}  # noqa: SIM118

    def is_refused(self, reason, **options):
        before = self.files()
        with pytest.raises(InputError, match=reason):
            self(**options)
        return self.files() == before and not self.shards_run


@pytest.fixture
def make(request, root, through_server):
    return Maker(root, *map(request.getfixturevalue, ("server", "client") if through_server else ()))


def test_a_killed_job_resumes_and_a_finished_one_is_reused(make):
    make.killed()
    make()
    assert (make.shards_run, sorted(make.files())) == ([1], ["manifest.json", "parts/0-0", "parts/0-1"])
    make(overwrite=True)
    assert make.shards_run == []


@pytest.mark.parametrize("finished", [True, False])
def test_another_job_needs_overwrite_which_leaves_the_user_s_files(make, finished):
    make() if finished else make.killed()
    make.out.write_bytes("notes.txt", b"mine")
    assert make.is_refused("other settings.*--overwrite", seed=1)
    make(seed=1, overwrite=True)
    assert sorted(make.files()) == ["manifest.json", "notes.txt", "parts/1-0", "parts/1-1"]


@pytest.mark.parametrize("edit", [b"DATA", b"corrected"])
def test_a_changed_file_is_replaced_only_when_asked(make, edit):
    make()
    whole = make.files()
    make.out.write_bytes("parts/0-1", edit)
    assert make.is_refused("changes.*parts/0-1.*--overwrite")
    make.out.delete("parts/0-0")
    assert make.is_refused("changes.*parts/0-1.*--overwrite")
    make(overwrite=True)
    assert make.files() == whole


def test_a_missing_file_is_mended_and_an_edited_manifest_stays(make):
    make()
    make.out.write_json("manifest.json", make.out.read_json("manifest.json") | {"threshold": 0.6})
    edited = make.files()
    make.out.delete("parts/0-1")
    make.killed()
    make()
    assert make.files() == edited


def test_a_user_s_folder_is_never_an_output(make):
    make.out.write_bytes("manifest.json", b"{}")
    assert make.is_refused("not a Pitviper dataset", overwrite=True)


def test_nothing_inside_an_input_is_replaced(make):
    make()
    for reads in ("out", "out/parts", "out/parts/0-0"):
        assert make.is_refused("its own input", overwrite=True, reads=reads)


def test_a_live_store_admits_no_job(make):
    make()
    with lease(make.out):
        assert make.is_refused("is writing here", seed=1, overwrite=True)


def test_a_running_job_admits_neither_a_command_nor_a_server_s_job(make, root, server, client):
    def intrude():
        for second, seed in ((Maker(root), 0), (Maker(root), 1), (Maker(root, server, client), 1)):
            with pytest.raises(ConflictError, match="is writing here"):
                second(seed=seed, overwrite=True)

    make(midway=intrude)
    assert sorted(make.files()) == ["manifest.json", "parts/0-0", "parts/0-1"]
