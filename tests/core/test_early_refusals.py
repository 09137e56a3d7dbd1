"""Commands that make backgrounds first must refuse before they do."""

import pytest

from pitviper.cli import render as commands
from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.runner import JobRunner
from pitviper.specs.analyze import SelectSpec
from pitviper.specs.data import DatasetExportSpec
from pitviper.specs.export import ExportSpec
from pitviper.steps.calibrate import profile_header
from pitviper.steps.import_data import store_subset
from tests.api.helpers import yolo_folder
from tests.core.helpers import contents


@pytest.fixture
def frames(tmp_path, monkeypatch):
    monkeypatch.delenv("PITVIPER_SERVER", raising=False)
    monkeypatch.setattr(commands.Runner, "run", lambda *_, **__: pytest.fail("work began"))
    store_subset(open_dataset(yolo_folder(tmp_path / "mine")), range(4), tmp_path / "frames")
    return tmp_path / "frames"


def refusal(folder, *arguments):
    before = contents(folder)
    with pytest.raises(InputError) as raised:
        commands.app([*map(str, arguments)], standalone_mode=False)
    assert contents(folder) == before
    return str(raised.value)


def test_render_into_another_dataset(frames, tmp_path):
    assert "other settings" in refusal(tmp_path, "render", "--out", frames)
    assert "not a Pitviper dataset" in refusal(tmp_path, "render", "--out", tmp_path / "mine", "--overwrite")


@pytest.mark.parametrize("text", ["camera: {}", f"{profile_header('0')}# Frames and settings: others"])
def test_calibrate_over_another_profile(frames, tmp_path, text):
    (out := tmp_path / "other.yaml").write_text(text)
    assert "another profile" in refusal(tmp_path, "calibrate", frames, "--out", out)


def test_calibrate_over_a_file_of_its_own_dataset(frames, tmp_path):
    (out := frames / "data.yaml").write_text("names: [drone]")
    assert "its own input" in refusal(tmp_path, "calibrate", frames, "--out", out, "--overwrite")


def test_a_download_that_would_replace_the_input_is_refused_before_the_server_is_asked(frames, monkeypatch):
    monkeypatch.setattr(JobRunner, "client", None)
    with pytest.raises(InputError, match="its own input"):
        JobRunner("127.0.0.1:1", overwrite=True).run(SelectSpec(), frames, dataset=frames)


def test_a_download_over_another_job_is_refused_before_the_server_is_asked(tmp_path, monkeypatch):
    class Asked(Exception):
        pass

    def ask(runner):
        raise Asked

    monkeypatch.setattr(JobRunner, "client", property(ask))
    frames, others = yolo_folder(tmp_path / "frames"), yolo_folder(tmp_path / "others", seed=1)
    out, runner = tmp_path / "out", JobRunner("127.0.0.1:1")
    # A worker with a GPU chooses other defaults than this machine would.
    job = JobRunner().plan(SelectSpec(count=2, frame_px=644), out, dataset=frames)
    submit(job, InProcessLauncher(Step(SelectSpec, lambda context: {}, lambda *_: {})))
    for spec, dataset in ((SelectSpec(count=3), frames), (SelectSpec(count=2), others)):
        with pytest.raises(InputError, match="other settings or inputs"):
            runner.run(spec, out, dataset=dataset)
    with pytest.raises(Asked):
        runner.run(SelectSpec(count=2), out, dataset=frames)


@pytest.mark.parametrize("specs", [(ExportSpec(), DatasetExportSpec()), (DatasetExportSpec(), ExportSpec())])
def test_a_model_s_export_and_a_dataset_s_never_replace_each_other(tmp_path, specs):
    def export(spec):
        return submit(Job(spec, tmp_path), InProcessLauncher(Step(type(spec), lambda context: {})), overwrite=True)

    first = export(specs[0])
    with pytest.raises(InputError, match="another kind of export"):
        export(specs[1])
    assert export(specs[0]) == first
