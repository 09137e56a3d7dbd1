"""What the release stored opens whole, and can be used. The pins' steps use the samples too."""

import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

from pitviper import Client
from pitviper.data import open_dataset
from pitviper.runtime import Detector
from pitviper.specs.backgrounds import BackgroundsSpec
from tests.api.helpers import TOKEN, api_process
from tests.released import pinning, reading
from tests.released.commands import pitviper
from tests.released.samples import ARCHIVE, differences, read_json
from tests.serving.helpers import PATIENT, png, serving

#: Well above the small model's threshold of 0.13.
CLEAR_SCORE = 0.2
TIMING = "--size 96x64 --latency-runs 2 --data sequences"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", reading.DATASETS)
def test_a_dataset_has_every_frame_box_and_field_and_reading_changes_no_file(recorded, name):
    before, then = contents(name), recorded["datasets"][name]
    assert differences(then, reading.dataset(name)) == []
    assert pitviper("data", "stats", name).result["images"] == len(then["frames"]) > 0
    assert contents(name) == before


@pytest.mark.parametrize("name", ["sequences", "counts", "imported", "alarms"])
def test_a_copy_of_a_dataset_loses_nothing(recorded, name):
    pitviper("data", "import", name, "--out", "copy")
    assert differences(recorded["datasets"][name], reading.dataset("copy")) == []


@pytest.mark.parametrize("name", reading.MODELS)
def test_a_model_has_every_field_of_its_card(recorded, name):
    assert differences(recorded["cards"][name], reading.card(name)) == []


def check_finds_the_same(recorded, found):
    """Commands may prepare a frame in other ways than the release did, so only clear detections must stay."""
    clear = [(index, box) for index, boxes in enumerate(recorded) for box in boxes if box["score"] > CLEAR_SCORE]
    assert clear
    for index, box in clear:
        assert any(not differences(box, other, tolerance=1) for other in found[index]), (box, found[index])


@pytest.mark.parametrize("name", ["model", "int8"])
def test_a_model_finds_what_it_found(recorded, name):
    check_finds_the_same(recorded["detections"][name], reading.detections(name))


def test_a_network_gives_the_answers_that_it_gave(recorded):
    answers = Detector(Path("model")).detect_batch(reading.frames_of("stills"))
    for answer, boxes in zip(answers, recorded["detections"]["model"], strict=True):
        best_first = sorted(boxes, key=lambda box: -box["score"])
        assert list(answer.labels) == [box["label"] for box in best_first]
        assert differences([box["score"] for box in best_first], answer.scores.tolist(), 1e-4) == []
        assert differences([box["box_xyxy"] for box in best_first], answer.boxes_xyxy.tolist(), 0.01) == []


def test_a_profile_has_every_setting(recorded):
    assert differences(recorded["profile"], reading.profile()) == []


@pytest.mark.parametrize(
    ("step", "manifest", "command"),
    [
        ("bggen-backgrounds", "backgrounds/manifest.json", "backgrounds --count 2 --size 128x96"),
        ("bggen-site-backgrounds", "site-backgrounds/manifest.json", "backgrounds --site coco/images --count 2"),
        ("local-import", "imported/manifest.json", "data import coco"),
        ("local-export", "coco/export.json", "data export sequences --format coco"),
        ("local-export", "yolo/export.json", "data export counts --format yolo"),
        ("analyzer-select", "selected/manifest.json", "select stills --count 3 --method descriptor --model model"),
        ("trainer-export", "triton/export.json", f"export model --format triton {TIMING}"),
        ("trainer-export", "int8/export.json", f"export model --format onnx --precision int8 {TIMING}"),
    ],
)
def test_an_output_is_reused_until_its_step_has_a_new_version_and_is_never_replaced(samples, step, manifest, command):
    """So neither the release's number nor the folder is part of a job's identity, and nothing else has crept in."""
    out = Path(manifest).parent
    before = contents(out)
    if pinning.job_specs()[step].version == read_json(manifest)["job"]["version"]:
        assert "already done" in pitviper(*command.split(), "--out", out).err
    else:
        assert "--overwrite" in pitviper(*command.split(), "--out", out, code=2).err
    assert contents(out) == before


def test_a_runs_results_still_name_its_models_and_its_frames(samples):
    results = read_json("run/results.json")
    assert list(results["protocols"]) == ["synthetic", "finetune"]
    for protocol in results["protocols"].values():
        assert reading.card(Path("run", protocol["model"]))["threshold"] == protocol["threshold"]
    assert open_dataset(Path("run/steps/synthetic")).digest == results["synthetic"]["digest"]
    assert open_dataset(Path("stills")).digest == results["val"]["digest"]


@pytest.mark.parametrize("name", ["run", "study"])
def test_a_run_of_earlier_steps_is_left_whole(samples, name):
    before = contents(name)
    refusal = pitviper("run", f"{name}.yaml", "--out", name, code=2).err
    assert "algorithm version" in refusal
    assert "--overwrite" in refusal
    assert contents(name) == before


def test_a_run_is_renewed_when_the_user_asks(samples):
    """Without a budget, which leaves one model to train."""
    then = read_json("run/results.json")
    Path("run/notes.txt").write_text("mine")
    now = pitviper("run", "run.yaml", "--budget", 0, "--out", "run", "--overwrite", "--workers", 1).result
    assert then.keys() <= now.keys()
    assert then["protocols"]["synthetic"].keys() <= now["protocols"]["synthetic"].keys()
    assert (now["recommended"], len(reading.card("run/model")["lineage"])) == ("synthetic", 1)
    assert Path("run/notes.txt").read_text() == "mine"


def test_a_registry_lists_its_models_rolls_back_and_takes_a_new_one(recorded):
    promoted, (earlier,) = recorded["registry"]["model"], recorded["registry"]["earlier"]
    assert reading.registry() == recorded["registry"]
    assert pitviper("models", "rollback", "--registry", "registry").result["model"] == earlier
    pitviper("models", "promote", "shipped", "--registry", "registry")
    assert reading.registry()["earlier"] == [earlier]
    pitviper("models", "promote", "model", "--registry", "registry", "--data", "stills", "--max-loss", 1)
    assert reading.registry()["model"] == promoted


def test_the_service_takes_up_its_registry_its_zones_and_its_alarm_frames(recorded):
    stored = "--registry", "registry", "--alarms", "alarms", "--zone-file", "zones.json"
    with serving(*stored, config={"limits": PATIENT}) as server:
        server.wait_until_ready()
        assert server.status()["model"] == recorded["registry"]["model"]
        assert differences(recorded["zones"], server.client.get("/v1/zones/north").json()["zones"]) == []
        answers = [server.detect(png(frame)).json()["detections"] for frame in reading.frames_of("stills")]
        check_finds_the_same(recorded["detections"]["model"], answers)
        clearest = np.argmax([max((box["score"] for box in boxes), default=0) for boxes in answers])
        still = reading.frames_of("stills")[clearest]
        server.stream([np.roll(still, step % 2, axis=1) for step in range(10)], "east")
    then, now = recorded["datasets"]["alarms"]["frames"], reading.dataset("alarms")["frames"]
    assert len(now) > len(then)
    assert differences(then, now[: len(then)]) == []


def test_a_server_lists_its_jobs_gives_their_outputs_and_resumes_one(recorded, monkeypatch):
    monkeypatch.setenv("PITVIPER_TOKEN", TOKEN)
    by_output = {job["output"]: job for job in recorded["jobs"].values()}
    assert {job["state"] for job in by_output.values()} == {"succeeded", "failed", "cancelled"}
    with api_process("server") as server, Client(server.address, connect_s=60) as client:
        assert differences(recorded["jobs"], reading.jobs(server.address)) == []
        client.download(by_output["skies"]["id"], "downloaded")
        assert reading.dataset("downloaded") == reading.dataset("server/skies")

        cancelled = by_output["cancelled"]
        resumed = client.submit(BackgroundsSpec(count=2, width=64, height=64), "cancelled")
        assert client.wait(resumed.id).state == "succeeded"
        if BackgroundsSpec.version == read_json("server/skies/manifest.json")["job"]["version"]:
            assert (resumed.id, resumed.attempt) == (cancelled["id"], 2)
            found = client.submit(BackgroundsSpec(count=1, width=64, height=64), "skies")
            assert (found.id, found.state, found.attempt) == (by_output["skies"]["id"], "succeeded", 1)


def test_the_samples_are_small_and_name_no_folder_of_the_machine_that_made_them():
    assert ARCHIVE.stat().st_size < 1_000_000
    with tarfile.open(ARCHIVE) as archive:
        for entry in archive:
            content = archive.extractfile(entry).read()
            assert not re.search(rb"/(home|root|tmp|work|Users)/|site-packages", content), entry.name


def test_differences_are_found():
    recorded = {"name": "a", "boxes": [[1.0, 2.0]], "frame": 3}
    assert differences(recorded, {"name": "a", "boxes": [[1.0, 2.05]], "frame": 3, "new": 1}, 0.1) == []
    assert differences(recorded, {"boxes": [[1.0, 2.2]], "frame": 4}, 0.1) == [
        "/name: is missing",
        "/boxes/0/1: was 2.0, is 2.2",
        "/frame: was 3, is 4",
    ]
    assert differences(recorded, {**recorded, "boxes": []}) == ["/boxes: was [[1.0, 2.0]], is []"]
