"""Jobs whose output lies in a bucket, with no server. Each run has a new local folder, as each pod has."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pitviper.data import open_dataset
from pitviper.errors import ConflictError, InputError, PitviperError
from pitviper.jobs import InProcessLauncher, Step, submit
from pitviper.model import SHIPPED_MODEL
from pitviper.runner import JobRunner
from pitviper.specs.analyze import SelectSpec
from pitviper.specs.backgrounds import PhotoBackgroundsSpec
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.render import RenderSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.store import Location
from pitviper.store.fetching import local_copy
from tests.api.helpers import skies, yolo_folder
from tests.core.helpers import contents
from tests.export.helpers import make_model


def test_checkpoints_and_partial_results_reach_the_next_machine(bucket, tmp_path):
    events, fail = [], [1]

    def work(context):
        key = f"part-{context.shard}"
        events.append((context.shard, context.scratch.exists(key)))
        context.scratch.write_bytes(key, key.encode())
        if context.shard in fail:
            raise KeyError(fail.pop())
        context.write_bytes(key, b"data")
        return {}

    def finish(context, summaries):
        parts = [context.scratch.path(f"part-{shard}").read_text() for shard in range(2)]
        return {"parts": parts, "first": context.job.store.read_bytes("part-0").decode()}

    def run(spec):
        return submit(replace(backgrounds_job(spec, Path()), remote=Location.parse(bucket.location)), launcher)

    launcher = InProcessLauncher(Step(type(skies()), work, finish))
    with pytest.raises(KeyError):
        run(skies(100))
    with pytest.raises(ConflictError, match="--overwrite"):
        run(skies(99))
    manifest = run(skies(100))
    assert run(skies(100)) == manifest
    assert (manifest["parts"], manifest["first"]) == (["part-0", "part-1"], "data")
    assert events == [(0, False), (1, False), (1, True)]
    submit(backgrounds_job(skies(100), tmp_path / "here"), launcher)
    assert {key: bucket.read_bytes(key) for key in bucket.keys()} == contents(tmp_path / "here")  # noqa: SIM118


def test_a_model_in_a_bucket_is_not_deleted_to_make_room_for_its_own_fine_tuning(bucket, tmp_path):
    files = contents(make_model(tmp_path / "model", family="pitnet"))
    for key, data in files.items():
        bucket.write_bytes(key, data)
    frames = yolo_folder(tmp_path / "frames")
    with pytest.raises(InputError, match="its own input"):
        JobRunner(overwrite=True).run(TrainSpec(), bucket.location, train=frames, init=f"{bucket.location}/")
    assert bucket.keys() == sorted(files)


@pytest.mark.parametrize("labels", ["clip.csv", "clip_labels.csv", "clip_LABELS.csv", "gt.txt"])
def test_a_video_brings_its_labels_and_no_other_recording(bucket, labels):
    for name in ("clip.mp4", labels, "classes.txt", "clip_2.mp4", "clip2.csv"):
        bucket.write_bytes(name, b"data")
    copy = local_copy(bucket.where("clip.mp4"))
    assert sorted(contents(copy.parent)) == sorted(["classes.txt", "clip.mp4", labels])


def test_an_error_names_the_location_and_not_its_copy(bucket, tmp_path):
    bucket.write_bytes("raw/notes.txt", b"no frames")
    with pytest.raises(InputError) as raised:
        JobRunner().run(TrainSpec(), tmp_path / "model", train=bucket.where("raw"))
    assert str(raised.value).startswith(f"{bucket.where('raw')}: holds no images")
    with pytest.raises(InputError) as raised:
        open_dataset(bucket.where("raw"))
    assert str(raised.value).startswith(f"{bucket.where('raw')}: holds no images")


def damaged(key):
    def damage(folder):
        (folder / key).write_bytes(bytes((folder / key).stat().st_size))

    return damage


def with_a_mesh(folder):
    (folder / "a.gltf").write_text('{"buffers": [{"uri": "absent.bin"}]}')


@pytest.mark.parametrize(
    ("spec", "inputs", "damage", "named"),
    [
        (TrainSpec(), {"train": "frames"}, damaged("frames/labels/ax.txt"), "frames/labels/ax.txt"),
        (TrainSpec(), {"train": "frames"}, damaged("frames/images/ax.png"), "frames/images/ax.png"),
        (TrainSpec(), {"train": "frames", "init": "model"}, damaged("model/model.json"), "model/model.json"),
        (TrainSpec(), {"train": "frames", "init": "frames"}, None, "frames"),
        (EvaluateSpec(), {"dataset": "frames", "model": "model"}, damaged("model/model.onnx"), "model/model.onnx"),
        (EvaluateSpec(), {"dataset": "skies", "model": "model"}, None, "skies"),
        (SelectSpec(method="dinov2"), {"dataset": "frames", "embedder": "frames"}, None, "frames"),
        (PhotoBackgroundsSpec(), {"photos": "frames"}, damaged("frames/images/ax.png"), "frames/images/ax.png"),
        (RenderSpec(), {"backgrounds": "skies"}, damaged("skies/shard-00000.tar"), "skies"),
        (RenderSpec(), {"backgrounds": "skies", "meshes": "a.gltf"}, with_a_mesh, "absent.bin"),
    ],
)
def test_no_error_shows_the_copy_of_any_type_of_input(bucket, tmp_path, spec, inputs, damage, named):
    given = tmp_path / "given"
    yolo_folder(given / "frames")
    shutil.copytree(SHIPPED_MODEL, given / "model")
    JobRunner(workers=1).run(skies(), given / "skies")
    if damage:
        damage(given)
    for key, data in contents(given).items():
        bucket.write_bytes(key, data)
    with pytest.raises(InputError) as raised:
        JobRunner(workers=1).run(spec, tmp_path / "out", **{role: bucket.where(key) for role, key in inputs.items()})
    assert str(raised.value).startswith(bucket.where(named))
    assert str(tmp_path) not in str(raised.value)


def test_a_full_disk_is_reported_of_the_output_and_not_of_its_staging_folder(bucket):
    def work(context):
        with context.writer("part"):
            raise OSError(errno.ENOSPC, "No space left on device")

    job = replace(backgrounds_job(skies(), Path()), remote=Location.parse(bucket.location))
    with pytest.raises(PitviperError, match=f"^{bucket.where('part')}: No space"):
        submit(job, InProcessLauncher(Step(type(skies()), work)))


def test_a_command_that_runs_no_job_names_the_location_too(cli, bucket, tmp_path):
    frames = yolo_folder(tmp_path / "given" / "frames")
    for key, data in contents(frames.parent).items():
        bucket.write_bytes(key, data)
    assert cli("data", "stats", bucket.where("frames")).stdout.startswith(f"{bucket.where('frames')} (")
    refusal = cli("detect", frames / "images", "--model", bucket.where("frames"), code=2).stderr
    assert refusal.startswith(f"error: {bucket.where('frames')}: not a Pitviper model")
