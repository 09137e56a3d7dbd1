"""A job's life, through a real server and client. The scheduler runs nothing; a test plays the workers."""

import itertools
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import grpc
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc

from pitviper import Client
from pitviper.cli import jobs as command
from pitviper.errors import ConflictError, InputError, LimitError, NotFoundError, PitviperError, UnavailableError
from pitviper.jobs.shard import Step, run_shard
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.schedulers.base import Observation
from pitviper.remote.schedulers.local import LocalScheduler
from pitviper.remote.server.operations import Operations
from pitviper.remote.server.server import ApiServer
from pitviper.remote.worker.log import WorkerLog
from pitviper.rpc.channels import credentials, open_channel
from pitviper.specs.run import RunSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.store import Location
from tests.api.helpers import TOKEN, metrics_of, skies
from tests.core.helpers import contents
from tests.programs import wait_for

on_both = pytest.mark.parametrize("root", ["folder", "s3"], indirect=True)


@pytest.fixture
def work(server, tmp_path_factory):
    """Writes shards as a worker of this attempt would, each of a few bytes."""

    def write(context):
        context.write_bytes(f"{context.spec.seed}-{context.shard}", b"data")
        return {}

    def run(status, spec, *shards):
        records, attempt = server.operations.records, f"{status.id}-{status.attempt}"
        place = {"remote": Location.parse(status.output), "folder": tmp_path_factory.mktemp("worker")}
        job = replace(backgrounds_job(spec, Path()), **place, attempt=attempt)
        records.take_up(records.record(status.id), job.claim(overwrite=True))
        for shard in shards:
            run_shard(Step(type(spec), write, lambda *_: {}), job, shard, lambda units: None, print)
        records.end_if_finished(records.record(status.id))

    return run


@on_both
def test_the_same_request_finds_the_same_job_on_any_server(root, scheduler, client):
    with ApiServer(root, scheduler, token=TOKEN) as twin, Client(twin.address) as other, ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda caller: caller.submit(skies(120), "a"), [client, other] * 4))
    assert {(job.id, job.attempt, job.workers) for job in jobs} == {(jobs[0].id, 1, 3)}
    assert scheduler.starts == [f"{jobs[0].id}-1"]
    assert len({jobs[0].id, client.submit(skies(120), "b").id, client.submit(skies(121)).id}) == 3


@on_both
def test_a_job_is_cancelled_resumed_finished_pruned_and_found(root, scheduler, client, work):
    spec = skies(100)
    first = client.submit(spec, "a")
    work(first, spec, 0)
    with pytest.raises(ConflictError, match="cancel it first"):
        client.delete(first.id)
    assert (client.cancel(first.id).state, scheduler.launches) == ("cancelled", {})
    with pytest.raises(PitviperError, match="was cancelled"):
        client.wait(first.id)

    second = client.submit(spec, "a")
    assert (second.id, second.attempt, second.state) == (first.id, 2, "pending")
    with pytest.raises(PitviperError, match="taken over"):
        work(first, spec, 1)
    work(second, spec, 1)
    assert client.cancel(first.id).state == "succeeded"
    assert root.under("a").keys() == ["0-0", "0-1", "manifest.json"]

    client.delete(first.id)
    with pytest.raises(NotFoundError):
        client.get(first.id)
    assert (client.submit(spec, "a").state, len(scheduler.starts)) == ("succeeded", 2)
    root.delete("a/0-1")
    assert client.submit(spec, "a").state == "pending"


@on_both
@pytest.mark.parametrize("shards", [(0,), (0, 1)])
def test_another_job_s_output_goes_only_with_overwrite_and_the_user_s_files_stay(root, client, work, shards):
    first = client.submit(skies(100), "a")
    with pytest.raises(ConflictError, match=f"{first.id} is writing here"):
        client.submit(skies(seed=1), "a", overwrite=True)
    work(first, skies(100), *shards)
    client.cancel(first.id)
    root.write_bytes("a/notes.txt", b"mine")
    before = root.under("a").keys()
    with pytest.raises(ConflictError, match="--overwrite"):
        client.submit(skies(seed=1), "a")
    assert root.under("a").keys() == before
    work(client.submit(skies(seed=1), "a", overwrite=True), skies(seed=1), 0)
    assert root.under("a").keys() == ["1-0", "manifest.json", "notes.txt"]


def test_a_user_s_folder_is_never_an_output_and_a_job_that_wrote_nothing_blocks_none(root, client):
    root.write_bytes("mine/manifest.json", b"{}")
    with pytest.raises(ConflictError, match="not a Pitviper dataset"):
        client.submit(skies(), "mine", overwrite=True)
    client.cancel(client.submit(skies(), "a").id)
    assert client.submit(skies(seed=1), "a").state == "pending"


def test_a_server_that_dies_at_any_write_loses_and_doubles_nothing(root, scheduler, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(function):
        def call(*arguments):
            if next(calls) >= last_call:
                raise Killed
            return function(*arguments)

        return call

    for last_call in itertools.count():
        order, calls = JobRequest(skies(seed=last_call), output=str(last_call)), itertools.count()
        with monkeypatch.context() as patch, suppress(Killed):
            for owner, name in ((os, "link"), (os, "replace"), (os, "utime"), (scheduler, "start")):
                patch.setattr(owner, name, dying(getattr(owner, name)))
            Operations(root, scheduler).submit(order)
            break
        status, _ = Operations(root, scheduler).submit(order)
        assert (status.state, scheduler.starts[last_call:]) == ("pending", [f"{status.id}-1"])
    assert last_call > 7


def test_a_job_says_why_it_waits_and_why_it_failed(server, scheduler, client):
    job, said = client.submit(skies(100)), []
    scheduler.seen[f"{job.id}-1"] = Observation("unschedulable", "0/3 nodes have a GPU")
    watch = client.watch(job.id, said.append)
    assert next(watch).state == "unschedulable"
    assert said == [f"{job.id}: cannot be scheduled yet: 0/3 nodes have a GPU"]

    records = server.operations.records
    for index in range(2):
        log = WorkerLog(records, records.record(job.id), index)
        log.begin(10, 100)
        log.flush()
        log.advance(5)
        (log.say if index else log.log)(f"from {index}")
        log.flush()
    scheduler.seen[f"{job.id}-1"] = Observation("failed", "OOMKilled")
    *_, last = watch
    assert (last.state, last.units_done, last.units_total, said[1:]) == ("failed", 30, 100, ["from 1"])
    server.sweep()
    scheduler.launches.clear()
    assert client.get(job.id).error.startswith("OOMKilled")
    assert [line.text for line in client.logs(job.id, follow=True)] == ["from 0", "from 1"]


def test_workers_that_end_well_without_an_output_or_vanish_are_a_failure(scheduler, client):
    quiet, gone = client.submit(skies()), client.submit(skies(seed=1))
    scheduler.seen[f"{quiet.id}-1"] = Observation("succeeded")
    scheduler.cancel(f"{gone.id}-1")
    assert [job.state for job in client.list()] == ["failed", "failed"]


def test_reading_changes_nothing_and_reconciling_forgets_ended_launches(root, scheduler):
    operations = Operations(root, scheduler, is_local=True)
    crashed, lost = (operations.submit(JobRequest(skies(seed=seed)))[0].id for seed in (0, 1))
    scheduler.seen[f"{crashed}-1"] = Observation("failed", "OOMKilled")
    scheduler.cancel(f"{lost}-1")
    before, expected = contents(root.root), {crashed: "failed", lost: "pending"}
    assert {job.id: operations.get(job.id).state for job in operations.all()} == expected
    assert (contents(root.root), [*scheduler.launches]) == (before, [f"{crashed}-1"])
    assert {job.id: job.state for job in operations.reconcile_all()} == expected
    assert [*scheduler.launches] == [f"{lost}-1"]
    assert Operations(root, scheduler).get(crashed).error.startswith("OOMKilled")


def test_a_local_server_leaves_a_cluster_s_jobs_alone_and_has_its_folder_to_itself(root, client):
    job = client.submit(skies())
    with ApiServer(root, workers := LocalScheduler(1)) as local:
        assert (local.operations.get(job.id).state, workers.observe(f"{job.id}-1").state) == ("running", "absent")
        with pytest.raises(InputError, match="another server is using"):
            ApiServer(root, LocalScheduler(1))


def test_cancelling_an_experiment_cancels_its_steps_only(scheduler, client):
    run, other = client.submit(RunSpec()), client.submit(skies())
    step = client.send(JobRequest(skies(seed=1), parent=run.id))
    client.cancel(run.id)
    assert ([*scheduler.launches], client.get(step.id).state) == ([f"{other.id}-1"], "cancelled")
    with pytest.raises(ConflictError, match="has ended"):
        client.send(JobRequest(skies(seed=2), parent=run.id))


def test_pages_filters_deadlines_and_the_limit_on_jobs(server, client, monkeypatch):
    monkeypatch.setattr("pitviper.remote.server.job_servicer.MAX_PAGE", 2)
    monkeypatch.setattr("pitviper.remote.server.operations.MAX_ACTIVE_JOBS", 5)
    ids = [client.submit(skies(seed=seed)).id for seed in range(5)]
    with pytest.raises(LimitError, match="limit of 5"):
        client.submit(skies(seed=5))
    client.cancel(ids[0])
    with pytest.raises(UnavailableError, match="deadline"):
        server.operations.submit(JobRequest(skies(seed=5)), is_wanted=lambda: False)
    assert sorted(job.id for job in client.list()) == sorted(ids)
    assert [job.id for job in client.list(state="cancelled", step="backgrounds")] == ids[:1]
    with pytest.raises(InputError, match="filter"):
        client.list(state="asleep")

    with open_channel(server.address) as channel:
        stub, metadata = operations_pb2_grpc.OperationsStub(channel), credentials(TOKEN)
        request = operations_pb2.WaitOperationRequest(name=f"operations/{ids[1]}", timeout={"nanos": 1000})
        assert not stub.WaitOperation(request, metadata=metadata).done
        with pytest.raises(grpc.RpcError) as raised:
            stub.GetOperation(operations_pb2.GetOperationRequest(name="../../a"), metadata=metadata)
    assert raised.value.code() == grpc.StatusCode.NOT_FOUND

    server.sweep()
    assert {
        'pitviper_jobs{state="pending",step="backgrounds"} 4.0',
        'pitviper_jobs_submitted_total{outcome="started",step="backgrounds"} 5.0',
        'pitviper_api_requests_total{code="RESOURCE_EXHAUSTED",method="GenerateBackgrounds"} 1.0',
    } <= set(metrics_of(server).splitlines())


def test_a_watcher_rides_out_a_restart_of_the_server(root, scheduler):
    with ApiServer(root, scheduler, token=TOKEN) as first:
        client = Client(first.address)
        job = client.submit(skies())
        watch = client.watch(job.id)
        assert next(watch).state == "pending"
    with ApiServer(root, scheduler, port=first.port, token=TOKEN) as second, client:
        second.operations.cancel(job.id)
        assert [*watch][-1].state == "cancelled"


def test_a_download_is_checked_and_keeps_the_rules_of_a_local_output(root, client, work, tmp_path):
    jobs, out = [client.submit(skies(seed=seed), str(seed)) for seed in range(2)], tmp_path / "out"
    with pytest.raises(ConflictError, match="still pending"):
        client.download(jobs[0].id, out)
    for seed, job in enumerate(jobs):
        work(job, skies(seed=seed), 0)
        root.write_bytes(f"{seed}/tensorboard/events.out.tfevents.{seed}.pitviper", b"curves")
    client.download(jobs[0].id, out)
    with pytest.raises(InputError, match="--overwrite"):
        client.download(jobs[1].id, out)
    root.write_bytes("1/1-0", b"DATA")
    with pytest.raises(PitviperError, match="1-0: damaged"):
        client.download(jobs[1].output, out, overwrite=True)
    assert not (out / "manifest.json").exists()
    root.write_bytes("1/1-0", b"data")
    client.download(jobs[1].output, out)
    assert contents(out) == contents(root.path("1"))


def test_the_jobs_command_prunes_only_what_ended_long_enough_ago(server, client, capsys):
    def jobs(*arguments):
        command.app([*arguments, "--server", server.address, "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    ended, waiting = client.submit(skies()), client.submit(skies(seed=1))
    assert jobs("cancel", ended.id)["state"] == "cancelled"
    assert jobs("prune") == {"pruned": []}
    assert jobs("prune", "--older-than", "0s") == {"pruned": [ended.id]}
    assert [job["id"] for job in jobs("list")["jobs"]] == [waiting.id]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"spec": {"retired": 1}}, "retired: unknown key"),
        ({"step": "later"}, "later.*upgrade"),
        ({"plan": {"job_id": "0", "shards": 1, "units": 1}}, "workers plan every job"),
    ],
)
def test_a_waiting_request_of_another_version_fails_alone(root, scheduler, change, error):
    operations = Operations(root, scheduler, is_local=True)
    old, new = (operations.submit(JobRequest(skies(seed=seed)))[0] for seed in (0, 1))
    attempt = operations.records.attempt(operations.records.record(old.id))
    attempt.write_json("order.json", attempt.read_json("order.json") | change)
    scheduler.launches.clear()
    jobs = {job.id: job for job in operations.reconcile_all()}
    assert (jobs[old.id].state, jobs[new.id].state) == ("failed", "pending")
    assert re.search(error, jobs[old.id].error)


def test_a_damaged_record_is_reported_and_keeps_no_other_job_from_starting(root, scheduler):
    operations = Operations(root, scheduler, is_local=True)
    sound, damaged = (operations.submit(JobRequest(skies(seed=seed)))[0] for seed in (0, 1))
    operations.records.state.write_bytes(f"operations/{damaged.id}.json", b"{")
    scheduler.launches.clear()
    with pytest.raises(InputError, match=f"{damaged.id}.json: damaged"):
        operations.reconcile_all()
    assert [*scheduler.launches] == [f"{sound.id}-1"]


def test_the_store_counts_as_down_until_a_sweep_has_read_it(server, monkeypatch):
    def unanswered():
        during.append("pitviper_api_store_up 0.0" in metrics_of(server))
        raise UnavailableError("the store does not answer")

    during = []
    wait_for(lambda: "pitviper_api_store_up 1.0" in metrics_of(server), "the first sweep")
    monkeypatch.setattr(server.operations, "reconcile_all", unanswered)
    server.metrics.store_up.set(False)
    with pytest.raises(UnavailableError):
        server.sweep()
    assert during[0]


def test_a_local_server_that_has_lost_its_bucket_to_another_starts_no_more_workers(bucket):
    with ApiServer(bucket, LocalScheduler(1)) as server:
        server.sweep()
        assert server.error is None
        # As a second server does with a lease that has not been renewed.
        bucket.delete_all([entry.key for entry in bucket.entries(".pitviper/.job/lock")])
        server.sweep()
        assert "taken over" in str(server.error)
        with pytest.raises(UnavailableError, match="stopping"):
            server.operations.submit(JobRequest(skies()))
