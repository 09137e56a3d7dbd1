"""What leaves the client's machine, and that a worker makes the same job of it."""

import json
import os
import shutil

import cv2
import numpy as np
import pytest

from pitviper import Client
from pitviper.cli.running import Runner
from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import LocalLauncher, submit
from pitviper.model import ONNX_FILE, SHIPPED_MODEL
from pitviper.progress import Lines
from pitviper.remote.worker.planning import fetch_job
from pitviper.remote.worker.server_steps import ServerSteps
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.specs.backgrounds import PhotoBackgroundsSpec
from pitviper.specs.data import ReadOptions
from pitviper.specs.render import RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.analyze import analyze_job
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.import_data import store_subset
from pitviper.steps.run import experiment_of
from tests.api.helpers import skies, yolo_folder


@pytest.fixture
def workers_job(root, server):
    def plan(status, say=print):
        records = server.operations.records
        return fetch_job(root, records.request(records.record(status.id)), say)

    return plan


@pytest.fixture
def steps_request(client):
    return lambda spec, **inputs: ServerSteps(client, "", {}).request(spec, inputs)


@pytest.mark.parametrize("root", ["folder", "s3"], indirect=True)
def test_a_user_s_dataset_goes_once_as_it_was_read_and_keeps_its_identity(
    root, client, workers_job, steps_request, tmp_path
):
    folder = yolo_folder(tmp_path / "frames")
    (folder / "private.pdf").write_text("not for the server")
    reading = ReadOptions(black_hot=True, class_map={"drone": "bird", "bird": "drone"})
    first = client.submit(TrainSpec(), reading=reading, train=[folder])
    uploaded = set(root.entries("uploads/"))
    assert sorted(entry.key.rpartition("/")[2] for entry in uploaded) == [
        ".complete",
        "manifest.json",
        "shard-00000.tar",
    ]

    moved = shutil.move(folder, tmp_path / "elsewhere" / "frames")
    assert client.submit(TrainSpec(), reading=reading, train=[moved]).id == first.id
    here = Runner(None).plan(TrainSpec(), "model", reading, train=[moved])
    step = client.send(steps_request(TrainSpec(), train=[open_dataset(moved, reading)]))
    assert set(root.entries("uploads/")) == uploaded
    for there in map(workers_job, (first, step)):
        copy, own = there.input("train").dataset(), open_dataset(moved, reading)
        assert (there.id, copy.samples[0].labels) == (here.id, ("bird",))
        assert np.array_equal(copy.pixels(3), own.pixels(3))


def test_each_dataset_of_an_experiment_s_step_is_read_in_its_own_way(client, workers_job, steps_request, tmp_path):
    frames, spec = open_dataset(yolo_folder(tmp_path / "frames")), AnalyzeSpec(features=False, names=("real", "other"))
    plain, stored = (store_subset(frames, range(count), tmp_path / str(count)) for count in (2, 3))
    renamed = open_dataset(stored.location, ReadOptions(class_map={"drone": "bird"}))
    jobs = [client.send(steps_request(spec, reference=plain, datasets=[other])) for other in (stored, renamed)]
    assert jobs[0].id != jobs[1].id
    there = workers_job(jobs[1])
    assert there.id == analyze_job(spec, {"real": plain, "other": renamed}, tmp_path / "out").id
    assert [source.dataset().samples[0].labels for source in there.inputs] == [("drone",), ("bird",)]
    with pytest.raises(InputError, match="names: give 3 different"):
        workers_job(client.send(steps_request(spec, reference=plain, datasets=[stored, frames])))


def test_a_damaged_output_is_not_sent_in_place_of_the_sound_one(root, client, tmp_path):
    model = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    sound = (model / ONNX_FILE).read_bytes()
    (model / ONNX_FILE).write_bytes(sound[:-100] + bytes(100))
    with pytest.raises(InputError, match=r"model\.onnx: damaged"):
        client.uploads.location(model, "model", ReadOptions())

    (model / ONNX_FILE).write_bytes(sound)
    assert root.read_bytes(f"{client.uploads.location(model, 'model', ReadOptions())}/{ONNX_FILE}") == sound


def test_photos_and_a_mesh_s_buffers_stay_together(root, client, workers_job, tmp_path):
    photos = tmp_path / "photos"
    (photos / "deep").mkdir(parents=True)
    for seed, name in enumerate(("a.png", "deep/b.png")):
        cv2.imwrite(str(photos / name), np.random.default_rng(seed).integers(0, 255, (64, 64, 3), np.uint8))
    (photos / "private.txt").touch()
    here = Runner(None).plan(PhotoBackgroundsSpec(), tmp_path / "out", photos=photos)
    there = workers_job(client.submit(PhotoBackgroundsSpec(), photos=photos))
    assert there.id == here.id
    assert all(source.path.is_relative_to(there.input("photo folder").path) for source in there.inputs)
    assert len(root.under("uploads").keys()) == 3

    mesh = photos / "deep" / "drone.gltf"
    mesh.write_text(json.dumps({"buffers": [{"uri": "../vertices.bin"}]}))
    (photos / "vertices.bin").write_text("vertices")
    submit(backgrounds_job(skies(), tmp_path / "skies"), LocalLauncher(1))
    there = workers_job(client.submit(RenderSpec(), backgrounds=tmp_path / "skies", meshes=mesh))
    assert (there.input("mesh").path.parent / "../vertices.bin").read_text() == "vertices"


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos" / "a.png"), np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    return tmp_path / "photos"


def test_photos_that_stay_behind_are_named_and_an_unfinished_folder_is_refused(server, photos):
    (photos / "phone.heic").touch()
    said = []
    with Client(server.address, progress=Lines(said.append)) as client:
        client.submit(PhotoBackgroundsSpec(), photos=photos)
        assert any("left out" in line and "phone.heic" in line for line in said)
        (photos / ".job").mkdir()
        with pytest.raises(InputError, match="unfinished"):
            client.submit(PhotoBackgroundsSpec(), photos=photos)


@pytest.mark.parametrize("root", ["folder", "s3"], indirect=True)
def test_names_travel_with_any_script_s_spaces_and_joiners(client, workers_job, photos):
    # As a Mac names its screenshots, and as Japanese and Persian are typed.
    (photos / "a.png").rename(photos / "10.00\u202fAM \u7a7a\u3000\u0645\u06cc\u200c.png")
    here = Runner(None).plan(PhotoBackgroundsSpec(), "out", photos=photos)
    assert workers_job(client.submit(PhotoBackgroundsSpec(), photos=photos)).id == here.id


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.png"), "day\\a.png", "a\n.png"])
def test_a_name_that_cannot_travel_is_refused_before_any_file_does(root, client, photos, name):
    shutil.copy(photos / "a.png", photos / name)
    with pytest.raises(InputError, match=r"photos.*rename it"):
        client.submit(PhotoBackgroundsSpec(), photos=photos)
    assert root.keys() == []


def test_an_experiment_s_paths_become_inputs_and_come_back(root, client, workers_job, tmp_path):
    (tmp_path / "start.pt").write_text("weights")
    given = {
        "real": str(yolo_folder(tmp_path / "real")),
        "pretrain": {"family": "yolo11", "weights": str(tmp_path / "start.pt")},
    }
    job = workers_job(client.submit(RunSpec(experiment=given)))
    assert str(tmp_path) not in json.dumps(job.record)
    experiment = experiment_of(job)
    assert experiment.model_fields_set == {"real", "pretrain"}
    assert experiment.pretrain.weights == f"file://{job.input('weights').path}"
    assert experiment.real.startswith(f"file://{root.path('uploads')}")


def test_a_worker_s_error_names_the_user_s_own_file(server, client, tmp_path):
    folder, records = yolo_folder(tmp_path / "my frames"), server.operations.records
    job = client.submit(TrainSpec(), train=[folder])
    upload = f"{server.operations.address}/{client.uploads.location(folder, 'dataset', ReadOptions())}"
    records.end(records.record(job.id), "failed", error=f"{upload}: has no labels", bad_input=True)
    with pytest.raises(InputError) as raised:
        client.wait(job.id)
    assert str(raised.value) == f"{folder}: has no labels"


@pytest.mark.parametrize("root", ["s3"], indirect=True)
def test_a_worker_s_remark_on_an_input_names_its_location(root, client, workers_job, tmp_path):
    root.upload("photos/a.png", yolo_folder(tmp_path / "frames") / "images" / "ax.png")
    root.write_bytes("photos/b.heic", b"unread")
    said = []
    workers_job(client.submit(PhotoBackgroundsSpec(), photos=root.where("photos")), said.append)
    assert said[0].startswith(f"{root.where('photos')}: left out")
