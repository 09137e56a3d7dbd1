"""A study from end to end, with real rendering and training at a tiny size."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pitviper.model import load_model
from tests.core.helpers import contents
from tests.run.helpers import clip, write_coco

TINY = """
real: real
val: val
protocols: [synthetic, synthetic-birds, finetune-birds]
finetune_birds_from: synthetic-birds
calibrated: false
sequence_share: 0
backgrounds: {count: 3, width: 192, height: 160}
render: {count: 24, width: 128, height: 96}
pretrain: {steps: 4, batch_size: 4}
finetune: {steps: 2}
study:
  budgets: [0, 4]
  costs: {width: 96, height: 64, check_frames: 2, latency_runs: 2}
"""


def run(cli, home, out, more="", *flags, code=0):
    (home / "study.yaml").write_text(TINY + more)
    return cli("run", home / "study.yaml", "--out", out, "--workers", 1, "--json", *flags, code=code)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_coco(folder / "real", *(clip(number, "drone" if number < 4 else "bird") for number in range(7)))
    write_coco(folder / "val", *(clip(number, "drone" if number < 26 else "bird") for number in range(20, 28)))
    return folder


@pytest.fixture(scope="module")
def study(cli, home):
    run(cli, home, home / "out", "  seeds: [0, 1]")
    return home / "out"


def test_every_combination_is_reported_and_budgets_share_their_pretraining(study):
    results = json.loads((study / "results.json").read_bytes())
    rows = {(row["budget"], row["protocol"]): row for row in results["table"]}
    assert {key: (row["training_frames"], row["real_frames"]) for key, row in rows.items()} == {
        (0, "synthetic"): (24, 0),
        (0, "synthetic-birds"): (36, 0),
        (4, "synthetic"): (24, 0),
        (4, "synthetic-birds"): (36, 0),
        (4, "finetune-birds"): (8, 8),
    }
    assert all(row["seeds"] == [0, 1] and row["all_frames"]["map50"]["over_sequences"] for row in rows.values())
    assert len({run["model"] for run in results["runs"]}) == len(list(study.glob("steps/**/train-*"))) == 6
    assert results["costs"]["pitnet"]["parameters"] == load_model(study / "model").parameters
    assert all(run["gaps"]["frame htv"] > 0 for run in results["runs"])
    assert not results["failures"]


def test_the_birds_are_birds_and_finetuning_starts_from_them(study):
    shared = study / "steps/seed-1"
    alone, with_birds = (load_model(shared / "pitnet" / name) for name in ("train-synthetic", "train-synthetic-birds"))
    frames, birds = with_birds.lineage[-1].data
    assert frames == alone.lineage[-1].data[0]
    assert birds.boxes["bird"] > birds.frames / 2
    assert "drone" not in birds.boxes
    assert load_model(shared / "budget-4/pitnet/train-finetune-birds").lineage[:-1] == with_birds.lineage


def test_the_first_seed_and_largest_budget_are_published(study):
    first = study / "steps/seed-0/budget-4/pitnet/train-finetune-birds"
    assert (study / "model/model.json").read_bytes() == (first / "model.json").read_bytes()
    assert {path.name for path in (study / "models").iterdir()} == {"synthetic", "synthetic-birds", "finetune-birds"}


def test_the_report_stands_alone(study):
    page = (study / "report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    for heading in ("Protocols", "Differences in mAP@50", "Learning curves", "Cost", "Does the gap predict the score?"):
        assert f">{heading}</h2>" in page


def test_a_dry_run_lists_the_very_jobs_that_ran(study, cli, home, tmp_path):
    jobs = json.loads(run(cli, home, tmp_path / "none", "  seeds: [0, 1]", "--dry-run").stdout)["jobs"]
    manifests = ("manifest.json", "model.json", "evaluation.json", "analysis.json", "export.json")
    outputs = {path.parent.relative_to(study) for name in manifests for path in study.glob(f"steps/**/{name}")}
    # The rest are copies of frames, which the command makes itself.
    assert {Path(job["folder"]) for job in jobs} == {
        output for output in outputs if not output.name.startswith(("budget-", "sample."))
    }
    assert not (tmp_path / "none").exists()


def test_a_failed_detector_loses_nothing_of_the_rest(study, cli, home, tmp_path):
    copy = shutil.copytree(study, tmp_path / "copy")
    (home / "<b>broken.pt").write_bytes(b"no checkpoint")
    detectors = "  detectors: [{family: yolo11, weights: <b>broken.pt, input_px: 64}, pitnet]"
    result = run(cli, home, copy, detectors, code=1)
    results = json.loads(result.stdout)
    failures = {failure["job"]: failure["error"] for failure in results["failures"]}
    assert len(failures) == 3
    assert "starts from yolo11-n synthetic-birds" in failures["yolo11-n finetune-birds (seed 0, budget 4)"]
    assert "3 of the study's jobs failed" in result.stderr
    assert {row["detector"] for row in results["table"]} == {"pitnet"}
    assert not re.search(r"^train .*: done in", result.stderr, re.MULTILINE)
    assert contents(copy / "model") == contents(study / "model")
    assert "<b>" not in (copy / "report.html").read_text()


def test_other_settings_are_refused_before_they_replace_anything(study, cli, home):
    before = contents(study)
    assert "bird_share" in run(cli, home, study, "bird_share: 1", code=2).stderr
    assert contents(study) == before
