"""What a run settles before any long work."""

import sys
from pathlib import Path

import pytest

from pitviper.errors import InputError, MissingExtraError
from pitviper.experiment.driver import run_experiment
from pitviper.experiment.folder import RunFolder
from pitviper.experiment.inputs import InputPaths, Notices, open_real_data
from pitviper.experiment.verdict import compare, verdict
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.progress import Silent
from pitviper.specs.base import read_yaml
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.profile import BoxStyle
from pitviper.specs.render import RenderSpec
from pitviper.specs.train import Network, TrainSpec
from tests.core.helpers import contents
from tests.run.helpers import clip, write_coco


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_coco(tmp_path / "real", *(clip(number) for number in range(4)))
    write_coco(tmp_path / "val", clip(10))
    return tmp_path


def spec_of(tmp_path, text, **flags):
    (tmp_path / "experiment.yaml").write_text(text)
    return ExperimentSpec.from_file(tmp_path / "experiment.yaml", **flags)


def test_the_example_is_valid_and_its_paths_are_its_own():
    root = Path(__file__).parents[2]
    spec = ExperimentSpec.from_file(root / "examples/experiment.yaml", val="mine").resolved((320, 256))
    assert (Path(spec.raw_spec.real).resolve(), spec.raw_spec.val) == (root / "data/halmstad/train", "mine")
    assert spec.finetune.augmentation == spec.real_only.augmentation == spec.pretrain.augmentation


@pytest.mark.parametrize(
    ("text", "size_wh", "expected"),
    [
        ("", None, (320, 256, 4000)),
        ("", (160, 120), (160, 120, 4000)),
        ("", (640, 512), (640, 512, 1000)),
        ("", (1280, 1024), (640, 512, 1000)),
        ("", (32, 24), (64, 64, 4000)),
        ("pretrain: {family: yolo11}", None, (320, 256, 4000)),
        ("render: {recipe: radiometric}", None, (320, 256, 6000)),
        ("render: {count: 50}", (640, 512), (640, 512, 50)),
        ("render: {width: 640, height: 512}", (320, 256), (640, 512, 1000)),
    ],
)
def test_frames_have_the_camera_s_size_and_about_the_same_pixels_in_all(tmp_path, text, size_wh, expected):
    render = spec_of(tmp_path, text).resolved(size_wh).render
    assert (render.width, render.height, render.count) == expected


def test_flags_hold_over_the_file_and_the_file_over_quick(tmp_path):
    text = "seed: 1\nrender: {count: 7, seed: 5}\npretrain: {epochs: 2, batch_size: 4}\nreading: {black_hot: true}"
    spec = spec_of(tmp_path, text, seed=2, quick=True, budget=None, reading={"split": "val"}).resolved(None)
    assert (spec.render.count, spec.render.seed, spec.pretrain.seed, spec.select.seed) == (7, 5, 2, 2)
    assert (spec.pretrain.epochs, spec.pretrain.steps, spec.real_only.epochs) == (2, None, None)
    assert spec.real_only.batch_size == 4
    assert spec.real_only.steps < ExperimentSpec().real_only.resolved(100, fine_tuning=False, replaying=False).steps
    assert (spec.raw_spec.reading.black_hot, spec.raw_spec.reading.split, spec.raw_spec.budget) == (True, "val", 100)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("render: {recipe: mixed}\npretrain: {steps: 9}", True),
        ("from_shipped: false", False),
        ("render: {recipe: paper}", False),
        ("render: {recipe: radiometric}", False),
        ("render: {recipe: paper}\nfrom_shipped: true", True),
        ("pretrain: {network: {blocks: [0, 0, 0, 0, 0]}}", False),
        ("pretrain: {family: yolo11}", False),
    ],
)
def test_pretraining_starts_from_the_shipped_detector_unless_that_would_spoil_a_comparison(tmp_path, text, expected):
    given = spec_of(tmp_path, text)
    record = given.resolved(None).record()
    assert given.starts_from_shipped == record["from_shipped"] == expected
    assert ExperimentSpec.parse(record, "results").resolved(None).record() == record


def test_the_examples_agree_with_each_other_and_with_the_shipped_detector():
    examples = Path(__file__).parents[2] / "examples"
    thorough, study, recipe = (
        ExperimentSpec.from_file(examples / f"{name}.yaml").resolved(None) for name in ("thorough", "study", "shipped")
    )
    assert {**thorough.record(), "protocols": 0, "study": 0} == {**study.record(), "protocols": 0, "study": 0}
    card = load_model(SHIPPED_MODEL)
    motion, mixed, land, sequences, stills = (
        read_yaml(examples / "shipped" / f"{name}.yaml") for name in ("motion", "mixed", "land", "sequences", "stills")
    )
    assert [(stage.steps, [data.frames for data in stage.data]) for stage in card.lineage] == [
        (recipe.pretrain.steps, [recipe.render.count]),
        (TrainSpec(**motion).steps, [RenderSpec(**sequences).count]),
        (TrainSpec(**mixed).steps, [RenderSpec(**sequences).count, RenderSpec(**stills).count]),
        (TrainSpec(**land).steps, [RenderSpec(**sequences).count, RenderSpec(**stills).count]),
    ]
    assert all(data.frames == data.synthetic_frames for stage in card.lineage for data in stage.data)
    assert Network(**card.network) == recipe.pretrain.network == Network()
    assert (recipe.raw_spec.real, recipe.raw_spec.starts_from_shipped) == (None, False)
    assert recipe.render.profile.boxes == BoxStyle()


def test_nothing_is_downloaded_by_default(tmp_path):
    spec = spec_of(tmp_path, "select: {pool: 500}\nanalyze: {kdd_subsets: 9}").resolved(None)
    assert "transformers" not in spec.select.required_modules() + spec.analyze.required_modules()


def test_the_recorded_spec_repeats_the_run_and_leaves_calibration_free(tmp_path):
    record = spec_of(tmp_path, "render: {profile: {camera: {blur_px: 1}}}", quick=True).resolved((640, 512)).record()
    profile = dict(record["render"]["profile"])
    assert set(profile.pop("targets")) == {"drones", "birds", "airplanes", "helicopters"}
    assert profile == {"camera": {"blur_px": {"low": 1, "high": 1}}}
    assert ExperimentSpec.parse(record, "results").resolved(None).record() == record


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgit: 5", "budgit: unknown key"),
        ("budget: -1", "budget: "),
        ("pretrain: {steps: 0}", "pretrain.steps: "),
        ("from_shipped: true\npretrain: {network: {blocks: [0, 0, 0, 0, 0]}}", "from_shipped: "),
        ("protocols: [real-only]", "protocols: "),
        ("sequences: {count: 5}", "sequences.count: follows from sequence_share"),
        ("select: {count: 5}", "select.count: follows from the budget"),
    ],
)
def test_a_bad_experiment_file_is_named_with_its_key(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"experiment\.yaml: {message}"):
        spec_of(tmp_path, text)


@pytest.mark.parametrize(
    ("settings", "out", "message"),
    [
        ({"real": "nowhere"}, "out", "nowhere: no such"),
        ({"real": "s3://bucket/real"}, "out", "not a local path"),
        ({"real": "real", "val": "birds"}, "out", r"birds: has no drone class, only bird \(2\)"),
        ({"real": "val"}, "out", "one recording"),
        ({"real": "real", "val": "real"}, "out", "share 8 frames"),
        ({"real": "real", "val": "renamed"}, "out", r"flight_2_0\.png = holiday_0\.png"),
        ({"own_backgrounds": "real"}, "out", "real: "),
        ({"real": "real", "val": "val", "select": {"pool": 100}, "budget": 200}, "out", r"pool \(100\) is below"),
        ({"evaluate": {"track": {}}}, "out", "evaluate.track: a run scores alarms by itself"),
        ({"real": "real"}, "real/out", "inside real"),
        ({}, "val", "not a Pitviper run"),
        ({}, "val/annotations.json", "is a file"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(home, settings, out, message):
    write_coco(home / "birds", clip(20, "bird"))
    write_coco(home / "renamed", clip(2, name="holiday"))
    before = contents(home)
    with pytest.raises(InputError, match=message):
        run_experiment(ExperimentSpec.parse(settings, "test"), Path(out), overwrite=True)
    assert contents(home) == before


@pytest.mark.parametrize(("module", "extra"), [("bpy", "render"), ("torch", "trainer"), ("sklearn", "analyzer")])
def test_a_missing_extra_is_named_at_once(home, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f"{module}.*'{extra}'"):
        run_experiment(ExperimentSpec(real="real", val="val"), home / "out")
    assert not (home / "out").exists()


def test_a_second_run_is_kept_out(home):
    with RunFolder(home / "out").claimed({}, overwrite=False), pytest.raises(InputError, match="another command"):
        run_experiment(ExperimentSpec(), home / "out", overwrite=True)


def write_report(folder, overwrite=False):
    with folder.claimed({}, overwrite):
        folder.write_report(b"<p>helped</p>", {"verdict": ["helped"]})


@pytest.mark.parametrize("name", ["report.html", "results.json"])
def test_a_changed_report_is_replaced_only_with_overwrite(tmp_path, name):
    folder, file = RunFolder(tmp_path), tmp_path / name
    write_report(folder)
    write_report(folder)
    written = contents(tmp_path)
    file.write_text(file.read_text().replace("helped", "harmed"))
    changed = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name}: has been changed"):
        write_report(folder)
    assert contents(tmp_path) == changed
    write_report(folder, overwrite=True)
    assert contents(tmp_path) == written
    file.unlink()
    write_report(folder)
    assert contents(tmp_path) == written


def test_without_val_no_held_out_recording_can_enter_the_budget(home):
    notices = Notices(Silent())
    with open_real_data(ExperimentSpec(real="real"), InputPaths(), notices) as data:
        samples, sides = data.datasets["real"].samples, (data.parts["learning"].with_drones, data.parts["val"].indices)
    pool, held_out = ({samples[index].sequence for index in side} for side in sides)
    assert (len(pool), len(held_out), pool & held_out) == (3, 1, set())
    assert "split by sequence: 2 of its 8 frames" in notices.lines[-1]


def evaluation(on_drones, on_all):
    resamples = {"drone_frames": on_drones, "all_frames": on_all}
    scores = {frames: {"map50": sum(values) / max(len(values), 1)} for frames, values in resamples.items()}
    return {"scores": scores, "resamples": resamples}


@pytest.mark.parametrize(
    ("on_drones", "on_all", "headline"),
    [
        ([0.6, 0.7], [0.6, 0.7], "Synthetic data helped."),
        ([0.6, 0.7], [0.4, 0.7], "Synthetic data helped on the frames with a drone."),
        ([0.4, 0.9], [0.6, 0.7], "Synthetic data helped when all frames count."),
        ([0.3, 0.4], [0.3, 0.4], "Synthetic data did harm."),
        ([0.6, 0.7], [0.3, 0.4], "Synthetic data helped by one measure and did harm by the other."),
        ([0.4, 0.9], [0.4, 0.9], "within noise."),
        ([0.501, 0.502], [0.5, 0.5], "within noise."),
    ],
)
def test_the_verdict_claims_no_more_than_the_paired_interval(on_drones, on_all, headline):
    baseline = evaluation([0.5, 0.5], [0.5, 0.5])
    evaluations = {"synthetic": baseline, "finetune": evaluation(on_drones, on_all), "real-only": baseline}
    assert verdict(evaluations, compare(evaluations), real_val=True)[0].endswith(headline)
