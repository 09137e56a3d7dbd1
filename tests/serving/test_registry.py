"""Promotion and rollback, on a folder."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from pitviper.errors import InputError
from pitviper.jobs import Input, Job, Step
from pitviper.jobs.shard import run_shard
from pitviper.model import SHIPPED_MODEL
from pitviper.registry import Registry
from pitviper.registry.version import TensorRtPlan, version_of
from pitviper.specs.export import ExportSpec
from pitviper.store import atomic_file
from tests.programs import free_port, wait_for
from tests.serving.helpers import BRIGHTEST, PATIENT, brightest, make_model, png, serving, sky, under_load


def names(registry):
    return [version.name for version in registry.versions()]


def test_rollback_walks_back_through_the_promotions(tmp_path):
    registry = Registry(tmp_path / "registry")
    folders = [make_model(tmp_path / str(reach), brightest(reach)) for reach in (1, 2, 3)]
    a, b, c = (version_of(folder).name for folder in folders)
    for folder in (*folders, folders[2]):
        registry.promote(folder)
    assert names(registry) == [c, b, a]
    assert len(list((tmp_path / "registry/history").iterdir())) == 3
    registry.roll_back(tmp_path / "scratch")
    assert names(registry) == [b, a]
    registry.promote(folders[2])
    registry.roll_back(tmp_path / "scratch", a)
    with pytest.raises(InputError, match="no earlier model"):
        registry.roll_back(tmp_path / "scratch")
    with pytest.raises(InputError, match="has no 'other'"):
        registry.roll_back(tmp_path / "scratch", "other")
    assert names(registry) == [a]


def test_of_promotions_at_once_none_is_lost(tmp_path):
    folders = [make_model(tmp_path / str(reach), brightest(reach)) for reach in range(1, 7)]
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: Registry(tmp_path / "registry").promote(folder), folders))
    assert sorted(names(Registry(tmp_path / "registry"))) == sorted(version_of(folder).name for folder in folders)


def test_a_name_follows_the_content_and_the_threshold_but_not_the_folder(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    assert version_of(copy) == version_of(model)
    (copy / "model.json").write_text(json.dumps({**json.loads((copy / "model.json").read_text()), "threshold": 0.7}))
    assert version_of(copy) != version_of(model)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (b"no network", "cannot be loaded"),
        (brightest(white=0), "not numbers"),
        (brightest(white=1), "scores exceed 1"),
        (brightest(text=BRIGHTEST.replace("1, H, W", "1, 256, 320")), "fails on a 83x61 frame"),
        (brightest(text=BRIGHTEST.replace("Sub(scores, scores)", "Add(scores, scores)")), "fewer classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_model_is_not_promoted(model, tmp_path, network, cause):
    registry = Registry(tmp_path / "registry")
    before = registry.promote(model)
    with pytest.raises(InputError, match=cause):
        registry.promote(make_model(tmp_path / "broken", network))
    assert registry.versions() == before
    assert len(list((tmp_path / "registry/models").iterdir())) == 1


def test_rollback_refuses_a_model_that_has_been_damaged_since(model, tmp_path):
    registry = Registry(tmp_path / "registry")
    (old,) = registry.promote(model)
    before = registry.promote(make_model(tmp_path / "new", brightest(3)))
    (tmp_path / "registry/models" / old.name / "model.onnx").unlink()
    with pytest.raises(InputError, match="no longer works"):
        registry.roll_back(tmp_path / "scratch")
    assert registry.versions() == before


def test_a_folder_of_other_files_is_not_made_a_registry(model):
    with pytest.raises(InputError, match="not a model registry"):
        Registry(model).promote(model)
    assert sorted(path.name for path in model.iterdir()) == ["model.json", "model.onnx"]


def test_an_engine_goes_to_triton_only_with_the_model_that_it_was_built_from(model, tmp_path):
    def work(task):
        task.write_bytes("model.plan", b"stands in for an engine")
        return {"frame": {"width": 320, "height": 256}, "max_batch": 4}

    job = Job(ExportSpec(format="tensorrt"), tmp_path / "engine", (Input.of_model("model", model),))
    run_shard(Step(ExportSpec, work), job, 0, lambda units: None, print)
    with pytest.raises(InputError, match="another model"):
        TensorRtPlan.read(job.store.root, make_model(tmp_path / "other", brightest(3)))

    registry = Registry(tmp_path / "registry")
    (version,) = registry.promote(model, TensorRtPlan.read(job.store.root, model))
    assert version.name.startswith(f"{version_of(model).name}-trt")
    config = (tmp_path / "registry/triton" / version.name / "config.pbtxt").read_text()
    assert config.startswith('backend: "tensorrt"\nmax_batch_size: 4\n')
    assert (tmp_path / "registry/triton" / version.name / "1/model.plan").read_bytes() == b"stands in for an engine"
    assert registry.fetch(version, tmp_path / "scratch").is_dir()


def test_a_model_that_does_worse_on_the_users_frames_is_refused(model, cli, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "classes.txt").write_text("drone\n")
    cv2.imwrite(str(data / "a.png"), sky((80, 60)))
    (data / "a.txt").write_text(f"0 0.5 0.5 {10 / 160} {10 / 120}\n")
    registry = Registry(tmp_path / "registry")
    before = registry.promote(model)
    loose = make_model(tmp_path / "loose", brightest(20))
    result = cli("models", "promote", loose, "--registry", registry.location, "--data", data, code=2)
    assert "0.000, against 1.000" in result.stderr
    assert registry.versions() == before


def test_a_service_changes_models_without_dropping_a_request_and_keeps_a_working_one(model, cli, tmp_path):
    registry, new = Registry(tmp_path / "registry"), make_model(tmp_path / "new", brightest(3))
    first, second = version_of(model).name, version_of(new).name
    registry.create()
    with serving("--registry", registry.location, config={"limits": PATIENT}) as server:
        server.wait_until_ready()
        assert all(server.client.get(path).is_success for path in ("/readyz", "/readyz?empty=ok"))
        assert server.detect(png(sky())).json()["model"] == version_of(SHIPPED_MODEL).name
        registry.promote(model)
        wait_for(lambda: server.status()["model"] == first, "the first promotion")
        assert "using the shipped detector" in server.log

        with under_load(server) as load:
            load.wait_for(first)
            printed = cli("models", "promote", new, "--registry", registry.location, "--json").stdout
            assert json.loads(printed) == {"registry": registry.location, "model": second, "earlier": [first]}
            load.wait_for(second)
            cli("models", "rollback", "--registry", registry.location)
            load.wait_for(first)

            # A model that passed its check where it was promoted, and is damaged by the time a service reads it.
            staged = Registry(shutil.copytree(registry.location, tmp_path / "staged"))
            staged.promote(new)
            (tmp_path / "registry/models" / second / "model.onnx").write_bytes(bytes(len(brightest(3))))
            (tmp_path / "staged/history/000004.json").rename(tmp_path / "registry/history/000004.json")
            wait_for(lambda: server.metric("model_outdated"), "the refusal")
            load.wait_for(first)
        assert load.box_sides == {first: {10}, second: {6}}
        assert load.track_ids == {1}
        assert (server.status()["ready"], "damaged" in server.status()["problem"]) == (True, True)

    with serving("--registry", registry.location) as server:
        server.wait_until_ready()
        assert server.status()["model"] == first
        registry.promote(new)
        wait_for(lambda: server.status()["model"] == second and not server.metric("model_outdated"), "the repair")


def test_the_shipped_detector_needs_no_triton_and_does_not_hide_that_a_promoted_model_does(model, tmp_path):
    Registry(tmp_path / "registry").create()
    with serving("--registry", tmp_path / "registry", "--triton", f"127.0.0.1:{free_port()}") as server:
        server.wait_until_ready()
        Registry(tmp_path / "registry").promote(model)
        wait_for(lambda: server.metric("model_outdated"), "the refusal")
        assert "Triton does not answer" in server.status()["problem"]
        assert server.detect(png(sky())).json()["model"] == version_of(SHIPPED_MODEL).name


def test_a_marker_that_is_still_being_written_is_no_strangers_file(tmp_path):
    with atomic_file(tmp_path / "registry" / "slow"):
        Registry(tmp_path / "registry").create()
    assert Registry(tmp_path / "registry").versions() == ()
