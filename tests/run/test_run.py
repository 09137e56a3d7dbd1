"""The real command from end to end, with real Blender and real training, at a tiny size."""

import json
import re
import resource
import shutil
import subprocess
import sys

import psutil
import pytest

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.experiment.driver import run_experiment
from pitviper.experiment.nodes import choosing
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.motion import PAST_AGES_S
from pitviper.specs.experiment import ExperimentSpec
from tests.core.helpers import contents, has_ended
from tests.programs import wait_for
from tests.run.helpers import SIZE_WH, clip, write_coco

TINY = """
budget: 6
synthetic_val_frames: 8
backgrounds: {count: 3, width: 192, height: 160}
calibrate: {scenes: 4, iterations: 1}
render: {count: 24}
pretrain: {steps: 6, batch_size: 8}
finetune: {steps: 3}
real_only: {steps: 3}
"""
PROTOCOLS = ["synthetic", "finetune", "finetune-birds", "real-only"]
MARKUP = "<b>val"


def real_clips():
    """Stills. In video, the frames before the budget's would count as their past."""
    return [clip(number, "drone" if number < 5 else "bird", step=30) for number in range(9)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    write_coco(folder / "real", *real_clips())
    write_coco(folder / MARKUP, *(clip(number, "drone" if number < 26 else "bird") for number in range(20, 28)))
    write_coco(folder / "other val", clip(30), clip(31))
    (folder / "tiny.yaml").write_text(TINY)
    return folder


def arguments(home, out, real="real", val=MARKUP, file="tiny.yaml"):
    data = [word for flag, name in (("--real", real), ("--val", val)) if name for word in (flag, home / name)]
    return ["run", home / file, *data, "--out", out, "--workers", "1", "--json"]


def shown(out):
    """What looks whole in a run's folder."""
    return {path.name for path in (out / "report.html", out / "results.json") if path.exists()} | {
        path.parent.name for path in out.glob("model*/**/model.json")
    }


def steps_run(result):
    return set(re.findall(r"^(.+): done in", result.stderr, re.MULTILINE))


def models(out):
    return {name: data for name, data in contents(out).items() if name.startswith("model")}


def weights(model):
    return {name: data for name, data in contents(model).items() if name.endswith((".onnx", ".safetensors"))}


@pytest.fixture(scope="module")
def first(home, cli):
    """A run that was killed while it trained, and then repeated."""
    out = home / "first"
    command = [sys.executable, "-m", "pitviper", *map(str, arguments(home, out))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            training = out / "steps/train-synthetic/.job/job.json"
            wait_for(lambda: training.exists() or process.poll() is not None, "training to start", 600)
            workers = wait_for(psutil.Process(process.pid).children, "a worker")
        finally:
            process.kill()
    wait_for(lambda: all(has_ended(worker.pid) for worker in workers), "the workers to end")
    assert shown(out) == set()
    result = cli(*arguments(home, out))
    assert "train synthetic" in steps_run(result)
    assert not steps_run(result) & {"backgrounds", "calibrate", "render synthetic", "choose drones"}
    assert json.loads(result.stdout) == json.loads((out / "results.json").read_bytes())
    return out


@pytest.fixture
def copy(first, tmp_path):
    return shutil.copytree(first, tmp_path / "copy")


def test_a_run_gives_every_protocol_and_says_what_each_saw(first):
    results = json.loads((first / "results.json").read_bytes())
    assert shown(first) == {"report.html", "results.json", "model", *PROTOCOLS}
    assert results["recommended"] == "finetune"
    assert weights(first / "model") == weights(first / "models/finetune")
    assert "unchecked" in results["alarm_verdict"][0]
    assert (results["spec"]["render"]["width"], results["spec"]["render"]["height"]) == SIZE_WH
    assert results["protocols"]["synthetic"]["seen_real_labels"]
    assert any("has seen real labels" in note for note in results["notes"])
    for protocol, real_frames in zip(PROTOCOLS, (0, 6, 12, 6), strict=True):
        lineage = load_model(first / "models" / protocol).lineage
        shipped = load_model(SHIPPED_MODEL).lineage
        assert (lineage[: len(shipped)] == shipped) == (protocol != "real-only")
        data = [dataset for stage in lineage for dataset in stage.data]
        assert sum(dataset.frames - dataset.synthetic_frames for dataset in data) == real_frames
        assert any(dataset.synthetic_frames for dataset in data) == (protocol != "real-only")
        scores = results["protocols"][protocol]
        assert scores["real_frames"] == real_frames
        assert (scores["drone_frames"]["frames"], scores["all_frames"]["frames"]) == (12, 16)


def test_the_shipped_detector_with_the_box_style_comes_first_where_it_suits_the_camera(copy, home, monkeypatch):
    # Three steps do not teach it these boxes, which is why the first run has recommended another.
    monkeypatch.setattr(choosing, "LEAST_SUITED_MAP50", 0)
    spec = ExperimentSpec.from_file(home / "tiny.yaml", real=str(home / "real"), val=str(home / MARKUP))
    results = run_experiment(spec, copy, workers=1, overwrite=True)
    assert results["recommended"] == "box-style"
    assert weights(copy / "model") == weights(copy / "steps/train-box-style")
    figures = results["protocols"]["box-style"]
    assert (figures["model"], figures["real_frames"], figures["steps"]) == ("model", 6, 3)
    assert results["model"]["real_data"]["boxed_frames"] == 6
    assert "shipped detector with your box style" in (copy / "report.html").read_text()


def test_pretraining_and_replay_hold_sequences_with_a_past(first):
    sequences = open_dataset(first / "steps/sequences")
    assert len(sequences) == json.loads((first / "results.json").read_bytes())["synthetic"]["sequence_frames"] == 8
    ages_s = sequences.past(3, PAST_AGES_S).ages_s
    assert min(ages_s) < 0.5 < 1 < max(ages_s)
    for protocol in PROTOCOLS:
        inputs = json.loads((first / "models" / protocol / "model.json").read_bytes())["job"]["inputs"]
        roles = [source["role"] for source in inputs if source["digest"] == sequences.digest]
        assert roles == {"synthetic": ["train"], "real-only": []}.get(protocol, ["replay"])


def test_the_report_stands_alone_and_keeps_names_as_text(first):
    page = (first / "report.html").read_text()
    assert json.loads((first / "results.json").read_bytes())["verdict"][0] in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert MARKUP not in page
    assert "To move rendered frames" not in page
    assert "&lt;b&gt;val" in page
    for heading in ("Curves", "Worst misses", "Worst false alarms", "Calibration", "The largest gaps"):
        assert f">{heading}</h" in page


def test_evaluate_and_detect_agree_with_the_run(first, home, cli):
    scores = json.loads(cli("evaluate", home / MARKUP, "--model", first / "model", "--json").stdout)
    reported = json.loads((first / "results.json").read_bytes())["model"]["all_frames"]
    assert scores["all_frames"]["map50"] == pytest.approx(reported["map50"])
    lines = cli("detect", home / MARKUP, "--model", first / "model", "--json").stdout.splitlines()
    drones = [box for line in lines for box in json.loads(line)["detections"] if box["label"] == "drone"]
    assert len(lines) == 16
    assert len(drones) == reported["at_threshold"]["found"] + reported["at_threshold"]["false_alarms"]
    assert "trained on these" in cli("evaluate", first / "steps/budget-drones", "--model", first / "model").stdout


def test_a_new_val_is_only_scored(first, copy, home, cli):
    result = cli(*arguments(home, copy, val="other val"))
    scorings = {f"score {name}" for name in (*PROTOCOLS, "recommended")}
    assert {step for step in steps_run(result) if not step.startswith("compare")} == scorings
    assert models(copy) == models(first)
    results = json.loads(result.stdout)
    assert results["val"]["frames"] == 4
    assert results["verdict"][0].startswith("Too few recordings")


def test_neither_val_nor_frames_outside_the_budget_nor_a_kill_change_the_weights(first, home, cli, tmp_path):
    budget = json.loads((first / "results.json").read_bytes())["budget"]
    names = budget["drone_frames"] + budget["other_frames"]
    write_coco(home / "budget only", *([row for row in rows if row[0] in names] for rows in real_clips()))
    (home / "two.yaml").write_text(TINY + "protocols: [synthetic, finetune-birds]")
    result = cli(*arguments(home, tmp_path, "budget only", "other val", "two.yaml"), "--budget", "50")
    assert weights(tmp_path / "model") == weights(first / "models/finetune-birds")
    assert "above the 6 drone frames available" in " ".join(json.loads(result.stdout)["notes"])


def test_other_settings_need_overwrite_and_leave_nothing_stale(first, copy, home, cli):
    (copy / "model/notes.txt").write_text("mine")
    before = contents(copy)
    assert re.search(r"\(.*seed.*--overwrite", cli(*arguments(home, copy), "--seed", "1", code=2).stderr)
    assert contents(copy) == before

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    failed = cli(*arguments(home, copy), "--budget", "10", "--overwrite", code=1, preexec_fn=small_disk)
    assert "free some space" in failed.stderr
    assert shown(copy) == set()
    with pytest.raises(InputError):
        load_model(copy / "model")

    (home / "fewer.yaml").write_text(TINY + "protocols: [synthetic, finetune]")
    result = cli(*arguments(home, copy, file="fewer.yaml"), "--overwrite")
    assert not [step for step in steps_run(result) if step.startswith(("train", "render", "score"))]
    assert shown(copy) == {"report.html", "results.json", "model", "synthetic", "finetune"}
    assert contents(copy / "model") == {**contents(first / "model"), "notes.txt": b"mine"}


def test_without_real_frames_the_scores_are_said_to_be_synthetic(home, cli, tmp_path):
    results = json.loads(cli(*arguments(home, tmp_path, real=None, val=None)).stdout)
    assert shown(tmp_path) == {"report.html", "results.json", "model", "synthetic"}
    assert "scores are on synthetic frames" in (tmp_path / "report.html").read_text()
    assert not results["protocols"]["synthetic"]["seen_real_labels"]
    seeds = [
        json.loads((tmp_path / "steps" / name / "manifest.json").read_bytes())["job"]["spec"]["seed"]
        for name in ("synthetic", "synthetic-val", "backgrounds", "backgrounds-val")
    ]
    assert seeds[0] != seeds[1]
    assert seeds[2] != seeds[3]

    # A budget of 0 must give this very model, and without --val it is scored on whole sequences of --real.
    before = models(tmp_path)
    result = cli(*arguments(home, tmp_path, val=None), "--budget", "0", "--overwrite")
    results = json.loads(result.stdout)
    assert models(tmp_path) == before
    assert "split by sequence" in result.stderr
    assert (results["val"]["source"], results["synthetic"]["calibrated"]) == ("split", False)
    assert "cannot say" in results["verdict"][0]
