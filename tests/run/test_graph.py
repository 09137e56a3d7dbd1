"""The graph that runs, studies and dry runs share, and its executor."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

from pitviper.errors import InputError, PitviperError
from pitviper.experiment.executor import Executor
from pitviper.experiment.graph import Context, Node, Scope, Stage, in_order
from pitviper.experiment.inputs import InputPaths, Notices, RealData, open_real_data
from pitviper.experiment.material import Material
from pitviper.experiment.nodes.synthetic import bird_frames, overridden
from pitviper.experiment.plan import listed_jobs, plan_of
from pitviper.experiment.running import LocalSteps
from pitviper.jobs import LocalLauncher
from pitviper.motion import FAR_AGES_S, NEAR_AGES_S, PAST_AGES_S
from pitviper.progress import Silent
from pitviper.specs.experiment import PROTOCOLS, ExperimentSpec
from pitviper.specs.profile import Profile
from tests.run.helpers import clip, write_coco


def spec_of(**settings):
    return ExperimentSpec.parse(settings, "test")


def needs_by_folder(material=None, **settings):
    plan = plan_of(spec_of(**settings), material)
    return {job["folder"].removeprefix("steps/"): job["needs"] for job in listed_jobs(plan)}


@pytest.mark.parametrize("study", [None, {"detectors": ["pitnet", "yolo11"], "budgets": [0, 5, 50], "seeds": [0, 1]}])
@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("data", [{}, {"real": "a"}, {"real": "a", "val": "b", "birds": "c", "own_backgrounds": "d"}])
def test_every_node_comes_once_and_after_all_that_it_needs(study, calibrated, data):
    nodes = plan_of(spec_of(protocols=PROTOCOLS, study=study, calibrated=calibrated, **data)).nodes
    earlier = set()
    for node in nodes:
        assert node.key not in earlier
        assert {need.key for need in node.needs} <= earlier
        earlier.add(node.key)
    # Failures are listed by title.
    assert len({node.title for node in nodes}) == len(nodes)


def test_a_run_has_the_steps_of_a_study_of_one_cell_and_then_chooses():
    run, study = (needs_by_folder(real="a", val="b", study=study) for study in (None, {}))
    choosing = {"train-box-style", "recordings", "recommended", "score-recommended"}
    choosing |= {"alarms-rendered-shipped", "alarms-rendered-recommended"}
    assert {Path(folder).name for folder in study if folder != "costs/pitnet"} == set(run) - choosing


def all_needs(node):
    return {node.name}.union(*map(all_needs, node.needs))


@pytest.mark.parametrize(
    "material",
    [
        Material(),
        Material(drone_footage=True, other_footage=True, other_clips=True, choice_footage=True, val_footage=True),
        Material(drone_boxes=False, drone_footage=True, drone_clips=True, val_footage=True, val_flights=True),
        Material(drone_boxes=False, verdicts=True, val_boxes=False),
    ],
)
def test_whatever_the_data_val_has_no_say_in_the_recommendation(material):
    plan = plan_of(spec_of(real="a", val="b"), material)
    assert not {"given-val", "val-footage"} & all_needs(plan.recommendation.choosing)
    assert plan.recommendation.comparisons
    earlier = set()
    for node in plan.nodes:
        assert {need.key for need in node.needs} <= earlier
        earlier.add(node.key)


def test_footage_without_a_drone_teaches_both_networks_beside_rendered_drones_on_its_views():
    material = Material(drone_boxes=False, other_frames=False, other_footage=True, other_clips=True, val_boxes=False)
    needs = needs_by_folder(material, real="a")
    assert needs["train-finetune-birds"][:2] == ["steps/tracked-others", "steps/on-views"]
    assert needs["train-classifier"] == ["steps/real-tracks", "steps/rendered-tracks"]
    assert needs["on-views"] == ["steps/views"]
    assert "steps/views" in set(needs["rendered-tracks"]) & set(needs["recordings"])
    assert not {"calibration", "train-finetune", "train-real-only"} & needs.keys()


def test_without_other_frames_only_finetune_birds_is_left_out():
    left_out = needs_by_folder(real="a").keys() - needs_by_folder(Material(other_frames=False), real="a").keys()
    assert left_out == {"choose-others", "train-finetune-birds", "score-finetune-birds"}


def test_sequences_are_pretrained_on_and_replayed_but_never_reach_real_only():
    needs = needs_by_folder(real="a", val="b")
    readers = {folder for folder in needs if "steps/sequences" in needs[folder]}
    assert readers == {"train-synthetic", "train-finetune", "train-finetune-birds", "train-box-style"}
    assert needs["sequences"] == needs["synthetic"] == ["steps/backgrounds", "steps/calibration"]
    assert needs["train-real-only"] == ["steps/choose-drones"]


def test_a_studys_detectors_share_their_stills_and_only_a_pitnet_gets_sequences():
    needs = needs_by_folder(val="b", study={"detectors": ["yolo11", "pitnet"]})
    assert needs["seed-0/yolo11-n/train-synthetic"] == ["steps/seed-0/synthetic"]
    assert needs["seed-0/pitnet/train-synthetic"] == ["steps/seed-0/synthetic", "steps/seed-0/sequences"]


@pytest.mark.parametrize(
    "settings", [{"sequence_share": 0}, {"pretrain": {"family": "yolo11"}}, {"render": {"sequence_frames": 5}}]
)
def test_no_sequences_are_added_where_they_are_of_no_use(settings):
    assert "sequences" not in needs_by_folder(**settings)


@pytest.mark.parametrize(
    ("settings", "size_wh", "scenes", "frames"),
    [
        ({}, None, 300, 1200),
        ({}, (640, 512), 75, 300),
        ({"render": {"count": 2}}, None, 1, 4),
        ({"sequence_share": 1, "sequences": {"sequence_frames": 7}}, None, 571, 3997),
        ({"sequences": {"sequence_times_s": [0, 1], "profile": {"camera": {"blur_px": 1}}}}, None, 600, 1200),
    ],
)
def test_sequences_are_whole_and_show_other_scenes_of_the_same_camera(settings, size_wh, scenes, frames):
    spec = spec_of(**settings).resolved(size_wh)
    assert (spec.sequences.scenes, spec.sequences.count) == (scenes, frames)
    assert (spec.sequences.size_wh, spec.sequences.profile.targets) == (
        spec.render.size_wh,
        spec.render.profile.targets,
    )
    assert spec.sequences.seed not in (spec.render.seed, bird_frames(spec).seed)
    assert ExperimentSpec.parse(spec.record(), "results").resolved(None).sequences == spec.sequences


def test_a_sequences_last_frame_has_a_near_and_a_far_past():
    *earlier_s, last_s = spec_of().resolved(None).sequences.sequence_times_s
    for ages_s in (NEAR_AGES_S, FAR_AGES_S):
        assert any(min(ages_s) <= last_s - time_s <= max(ages_s) for time_s in earlier_s)


def test_rendered_birds_keep_the_fitted_camera():
    fitted = Profile().changed("test", {"camera": {"blur_px": 1.9}, "scene": {"tones": [{"greys": list(range(20))}]}})
    profile = overridden(fitted, bird_frames(spec_of().resolved(None)).profile)
    assert (profile.camera, profile.scene, profile.targets.drones) == (fitted.camera, fitted.scene, (1,))


def test_a_fetched_input_is_read_from_its_copy_and_keeps_its_name(tmp_path):
    copy = write_coco(tmp_path / "copy", clip(0), clip(1))
    (copy / "annotations.json").write_text((copy / "annotations.json").read_text().replace(", 15, 11]", ", 500, 11]"))
    name, notices = "s3://bucket/R&D's frames", Notices(Silent())
    with open_real_data(spec_of(val=name), InputPaths({name: copy}), notices) as data:
        assert len(data.datasets["val"]) == 4
    assert notices.lines[0].startswith(f"{name}: ")
    assert str(copy) not in " ".join(notices.lines)


def write_video(path, seed):
    """Three seconds at 10 Hz, of which the labels name only two late frames."""
    sky = cv2.resize(np.random.default_rng(seed).uniform(40, 110, (5, 6)), (128, 96), interpolation=cv2.INTER_CUBIC)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (128, 96), isColor=False)
    for frame in range(30):
        writer.write(cv2.circle(sky.astype(np.uint8), (10 + 3 * frame, 40), 3, 230, -1))
    writer.release()
    rows = [f"{frame + 1},1,{6 + 3 * frame},36,9,9,1,1,1" for frame in (22, 29)]
    path.with_suffix(".txt").write_text("\n".join(rows))


def test_the_copies_of_frames_from_video_keep_their_past(tmp_path):
    (tmp_path / "real").mkdir()
    for seed in range(2):
        write_video(tmp_path / f"real/flight{seed}.avi", seed)
    spec, notices = spec_of(real=str(tmp_path / "real"), protocols=["synthetic", "finetune"]), Notices(Silent())
    with open_real_data(spec, InputPaths(), notices) as data:
        plan = plan_of(spec, data.material)
    context = Context(tmp_path / "run", data, InputPaths(), LocalSteps(LocalLauncher(1)), notices)
    copies = {plan.cells[0].sets.drones: data.parts["learning"].with_drones, plan.val: data.parts["val"].indices}
    Executor(context, keep_going=False).run(in_order(copies))
    for node, indices in copies.items():
        copy = context.output(node)
        assert len(copy) == len(indices)
        for index in (-2, -1):
            kept = copy.past(len(copy) + index, PAST_AGES_S)
            # Neighbours share their earlier frames, so the ages are only near those that were asked for.
            assert kept.ages_s == pytest.approx(sorted(PAST_AGES_S, reverse=True), abs=0.25)
            original = data.datasets["real"].past(indices[index], kept.ages_s)
            assert np.array_equal(kept.frames, original.frames)


@dataclass(frozen=True, eq=False)
class Sum(Node):
    step = "sum"
    stage = Stage.INPUTS

    terms: tuple = ()
    error: Exception | None = None

    def run(self, context):
        if self.error:
            raise self.error
        return 1 + sum(context.output(term) for term in self.terms)


def execute(error, keep_going):
    first, broken = Sum(Scope(), "first"), Sum(Scope(seed=3), "broken", error=error)
    goals = [Sum(Scope(), "lost", (first, broken)), Sum(Scope(), "last", (first, Sum(Scope(), "first")))]
    context = Context(Path(), RealData({}), InputPaths(), LocalSteps(LocalLauncher(1)), Notices(Silent()))
    executor, nodes = Executor(context, keep_going=keep_going), in_order(goals)
    executor.run(nodes)
    return {node.name: context.output(node) for node in nodes if context.has(node)}, executor.failures


def test_a_failure_skips_only_the_nodes_that_need_it():
    error = InputError("no good")
    assert execute(error, keep_going=True) == ({"first": 1, "last": 3}, {"broken (seed 3)": error})


@pytest.mark.parametrize(("error", "keep_going"), [(PitviperError("no good"), False), (KeyError("a bug"), True)])
def test_a_single_run_ends_at_a_failure_and_a_study_at_a_bug(error, keep_going):
    with pytest.raises(type(error)):
        execute(error, keep_going)
