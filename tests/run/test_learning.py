"""A whole run on sorted clips without a box, with real Blender and real training, at a tiny size. And verdicts."""

import asyncio
import json
import re

import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.experiment.driver import run_experiment
from pitviper.experiment.executor import Executor
from pitviper.experiment.graph import Context, in_order
from pitviper.experiment.inputs import InputPaths, Notices, open_real_data
from pitviper.experiment.plan import plan_of
from pitviper.experiment.running import LocalSteps
from pitviper.history import History
from pitviper.jobs import InProcessLauncher, LocalLauncher
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.progress import Silent
from pitviper.specs.experiment import ExperimentSpec
from pitviper.steps import find_tracks
from pitviper.tracklets import NO_DRONE
from pitviper.tracklets.files import read_tracks
from pitviper_bggen.steps import STEPS
from pitviper_trainer.classifier_step import TRAIN_CLASSIFIER
from pitviper_trainer.step import TRAIN
from tests.desk.helpers import Camera, desk_at, listed
from tests.released.commands import pitviper
from tests.run.helpers import write_clip

TINY = {
    "backgrounds": {"count": 2, "width": 192, "height": 160},
    "calibrate": {"scenes": 4, "iterations": 0},
    "render": {"count": 8},
    "pretrain": {"steps": 1, "batch_size": 4},
    "finetune": {"steps": 2},
    "tracks": {"count": 10, "duration_s": 1, "frame_rate_hz": 9},
    "classifier": {"steps": 2, "examples": 40, "batch_size": 8},
    "footage": {"model_labelled_frames": 4, "views": 8},
}
MARKUP = "<b>gull"


class MostlyHere(LocalLauncher):
    """Spares the start of a process for each job but Blender's, and counts the jobs."""

    def __init__(self):
        super().__init__(1)
        self.jobs = []

    def split(self, jobs):
        return 1, self

    def cancel(self):
        """Nothing runs on."""

    def run(self, job, *arguments):
        self.jobs.append(job)
        steps = {step.spec_type: step for step in (*STEPS, TRAIN, TRAIN_CLASSIFIER, find_tracks.STEP)}
        launcher = InProcessLauncher(steps[type(job.spec)]) if type(job.spec) in steps else super()
        launcher.run(job, *arguments)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    for view in range(6):
        word = "drone" if view < 3 else "bird"
        write_clip(folder / f"taught/{word}/{view}.avi", view, target=word)
    write_clip(folder / "scored/drone/flight.avi", 10)
    write_clip(folder / f"scored/bird/{MARKUP}.avi", 11, target="bird")
    return folder


def run(home, launcher):
    spec = ExperimentSpec.parse({**TINY, "real": str(home / "taught"), "val": str(home / "scored")}, "test")
    return run_experiment(spec, home / "out", runner=LocalSteps(launcher), workers=1)


@pytest.fixture(scope="module")
def launcher():
    return MostlyHere()


@pytest.fixture(scope="module")
def results(home, launcher):
    return json.loads(json.dumps(run(home, launcher)))


def test_both_networks_learn_from_clips_that_the_choice_and_val_do_not_share(home, results):
    tracks = read_tracks(home / "out/steps/real-tracks")
    learnt = {track.recording for track in tracks}
    assert sorted(track.labels for track in tracks) == [("bird",)] * 2 + [("drone",)] * 2
    assert (len(learnt), results["choice"]["recordings"]) == (4, {"real": 2})
    taught = load_model(home / "out/steps/train-classifier").classifier
    assert set(taught.recordings) - set(load_model(SHIPPED_MODEL).classifier.recordings) == learnt
    assert taught.lineage[-1].synthetic_tracks == 10
    stage = load_model(home / "out/models/finetune-birds").lineage[-1]
    own = [(data.frames - data.synthetic_frames, data.boxes) for data in stage.data if data.role == "train"]
    assert (own[:2], own[2][0]) == ([(4, {"drone": 4}), (4, {"bird": 4})], 0)
    assert results["protocols"]["finetune-birds"]["model_labelled_frames"] == 8
    assert results["synthetic"]["calibrated"]


def test_targets_are_rendered_onto_every_word_s_views_with_the_real_ones_painted_over(home, results):
    views = open_dataset(home / "out/steps/views")
    assert {sample.meta["credit"].split("/")[0] for sample in views.samples} == {"drone", "bird"}
    assert max(np.max(views.pixels(index)) for index in range(len(views))) < 140
    for name in ("on-views", "rendered-tracks"):
        inputs = json.loads((home / "out/steps" / name / "manifest.json").read_bytes())["job"]["inputs"]
        assert views.digest in [source["digest"] for source in inputs]


def test_the_reported_alarms_are_those_that_evaluate_gives(home, results):
    (alarms,) = results["alarms"]
    for name, model in (("recommended", home / "out/model"), ("shipped", "shipped")):
        assert pitviper("evaluate", home / "scored", "--track", "--model", model).result["alarms"] == alarms[name]
    assert (alarms["source"], alarms["shipped"]["flights_tracked"]) == ("val", 1)
    bar, chosen = results["choice"]["tried"][0], results["choice"]
    assert chosen["flights_alarmed"]["real"] >= bar["flights_alarmed"]["real"]
    assert chosen["recordings_alarmed"]["real"] <= bar["recordings_alarmed"]["real"]


def test_the_report_answers_the_operator_first(home, results):
    page = (home / "out/report.html").read_text()
    assert re.findall("<h2>(.*?)</h2>", page)[:2] == ["Alarms", "How the model was chosen"]
    assert results["alarm_verdict"][0] in page
    assert MARKUP not in page


def test_nothing_is_tracked_twice_and_a_repeated_run_does_nothing(home, results, launcher):
    ids = [job.id for job in launcher.jobs]
    assert len(ids) == len(set(ids))
    again = MostlyHere()
    assert json.loads(json.dumps(run(home, again))) == results
    assert again.jobs == []


def test_tracks_of_one_kind_alone_cannot_train_a_classifier(home, tmp_path):
    found = pitviper("find-tracks", home / "scored/bird", "--out", tmp_path / "birds").result
    assert found["labels"] == {"bird": 1}
    refusal = pitviper("train-classifier", tmp_path / "birds", "--out", tmp_path / "model", code=2).err
    assert "none of the tracks are drones" in refusal


def test_a_state_folder_teaches_by_its_verdicts_as_they_were_when_the_run_began(tmp_path):
    state = tmp_path / "state"

    async def fill():
        async with desk_at(state) as desk:
            Camera(desk, "gate/north").incident({1: ("drone", 40, 40)})
            Camera(desk, "pier").incident({1: ("unidentified", 40, 40)})

    asyncio.run(fill())
    spec, notices = ExperimentSpec(real=str(state)), Notices(Silent())
    with pytest.raises(InputError, match="has a verdict yet"), open_real_data(spec, InputPaths(), notices):
        pass
    (alarm,), history = listed(state), History(state)
    history.give_verdict("alarm", alarm.id, "not_drone")
    history.give_verdict("track", listed(state, "track")[0].id, "drone")
    with open_real_data(spec, InputPaths(), notices) as data:
        history.give_verdict("alarm", alarm.id, "drone")
        reviewed = plan_of(spec, data.material).recommendation.classifier.real
        context = Context(tmp_path / "run", data, InputPaths(), LocalSteps(LocalLauncher(1)), notices)
        Executor(context, keep_going=False).run(in_order([reviewed]))
        assert data.parts["learning"].words == ["empty"]
    labels = {track.labels: track.recording for track in read_tracks(context.output(reviewed).folder)}
    assert labels.keys() == {NO_DRONE, ("drone",)}
    assert labels[NO_DRONE].endswith(alarm.id)
