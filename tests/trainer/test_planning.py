"""What a training job takes from its parent and its frames."""

from dataclasses import replace

import numpy as np
import pytest

from pitviper.boxes import as_boxes, sizes_wh
from pitviper.data import Sample
from pitviper.data.builtin import CLEAR_DRONES, MANY_SITES, BuiltinDataset
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.export import ExportSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.export import export_job
from pitviper.steps.train import train_job
from pitviper_trainer.frames import split_frames
from pitviper_trainer.replay import builtin_replay
from tests.trainer.helpers import scenes, store_dataset
from tests.trainer.test_promotion import shipped_with


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return store_dataset(tmp_path_factory.mktemp("frames"), scenes(5))


def test_a_parent_with_other_class_names_makes_another_job(frames, tmp_path):
    renamed = shipped_with(tmp_path / "renamed", classes=["drone", "plane", "bird", "helicopter"])
    assert len({train_job(TrainSpec(), [frames], tmp_path, init).id for init in (SHIPPED_MODEL, renamed)}) == 2


def test_the_family_is_the_parents_and_a_contrary_one_is_refused(frames, tmp_path):
    yolo = shipped_with(tmp_path / "yolo", family="yolo11", network={"size": "s", "input_px": 320})
    spec = train_job(TrainSpec(), [frames], tmp_path, yolo).spec
    assert (spec.family, spec.size, spec.input_px) == ("yolo11", "s", 320)
    assert train_job(TrainSpec(), [frames], tmp_path).spec.family == "pitnet"
    with pytest.raises(InputError, match="is a yolo11"):
        train_job(TrainSpec(family="pitnet"), [frames], tmp_path, yolo)


@pytest.mark.parametrize(
    ("settings", "size_wh", "drone_px", "input_px"),
    [
        ({"family": "yolo11"}, (320, 256), 8, 640),
        ({"family": "yolo11"}, (1280, 1024), 8, 1280),
        ({"family": "yolo11"}, (1920, 1080), 64, 960),
        ({"family": "yolo11"}, (1920, 1080), 200, 640),
        ({"family": "yolo11", "input_px": 320}, (1280, 1024), 8, 320),
        ({"family": "rfdetr"}, (640, 512), 8, 640),
        ({"family": "faster-rcnn"}, (1280, 1024), 8, 1024),
        ({"family": "faster-rcnn"}, (1920, 1080), 8, 1184),
    ],
)
def test_small_drones_are_not_shrunk_unasked(tmp_path, settings, size_wh, drone_px, input_px):
    sample = Sample("a.png", size_wh, as_boxes([0, 0, drone_px, drone_px / 2]), ("drone",))
    frames = store_dataset(tmp_path / "frames", [(sample, np.zeros(size_wh[::-1], np.uint8))])
    assert train_job(TrainSpec(**settings), [frames], tmp_path / "model").spec.input_px == input_px


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"meta": {"labelled_by": "model"}}, "--reviewed"), ({"labels": ("drone", "bi\x1brd")}, "control character")],
)
def test_bad_labels_are_refused_before_training(frames, tmp_path, changes, cause):
    ((sample, pixels),) = scenes(1)
    bad = store_dataset(tmp_path / "bad", [(replace(sample, **changes), pixels)])
    with pytest.raises(InputError, match=cause):
        train_job(TrainSpec(), [bad], tmp_path / "model")
    with pytest.raises(InputError, match=cause):
        train_job(TrainSpec(), [frames], tmp_path / "model", replay=[bad])


@pytest.mark.parametrize(("sequences", "length", "held"), [(60, 3, 9), (5, 30, 30), (2, 30, 0), (10, 1, 0)])
def test_sequences_are_held_out_whole(tmp_path, sequences, length, held):
    ((sample, pixels),) = scenes(1, meta={"synthetic": True})
    pairs = [(replace(sample, sequence=f"s{index % sequences}"), pixels) for index in range(sequences * length)]
    training, held_out = split_frames([store_dataset(tmp_path, pairs)])
    assert (len(training), len(held_out)) == (len(pairs) - held, held)
    assert not {frame.sample.sequence for frame in training} & {frame.sample.sequence for frame in held_out}


def test_only_fine_tuning_with_nothing_else_to_replay_takes_the_built_in_frames(frames, tmp_path):
    def replays(spec, init=SHIPPED_MODEL, replay=()):
        return train_job(spec, [frames], tmp_path, init, replay).spec.builtin_replay

    assert replays(TrainSpec())
    assert not replays(TrainSpec(), init=None)
    assert not replays(TrainSpec(), replay=[frames])
    assert not replays(TrainSpec(replay_share=0))
    assert not replays(TrainSpec(), shipped_with(tmp_path / "uav", classes=["uav", "airplane", "bird", "helicopter"]))
    assert not replays(ExperimentSpec().resolved(None).pretrain)


def test_only_a_few_frames_with_the_built_in_replay_are_fine_tuned_gently():
    def schedule(frames, replaying=False, **settings):
        spec = TrainSpec(**settings).resolved(frames, fine_tuning=True, replaying=replaying)
        return spec.learning_rate, spec.replay_share

    assert schedule(100) == (0.001, 0.75)
    assert schedule(100, replay_share=0.25) == (0.001, 0.25)
    assert schedule(5000) == schedule(100, replaying=True) == (0.003, 0.5)


def test_fine_tuning_on_a_larger_camera_raises_the_parents_size(tmp_path):
    yolo = shipped_with(tmp_path / "yolo", family="yolo11", network={"size": "s", "input_px": 640})
    frames = store_dataset(tmp_path / "frames", scenes(1, size_wh=(1280, 1024)))
    assert train_job(TrainSpec(), [frames], tmp_path / "model", yolo).spec.input_px == 1280


def test_replayed_boxes_take_the_users_margins_and_the_parents_classes(tmp_path):
    loose, margins_xyxy = BuiltinDataset(CLEAR_DRONES), np.array([-4, -2, 4, 2])
    loose.samples = [replace(sample, boxes_xyxy=sample.boxes_xyxy + margins_xyxy) for sample in loose.samples]
    parent = shipped_with(tmp_path / "parent", classes=["drone", "a", "b", "c"])
    replayed, tight = builtin_replay(parent, [loose], threads=1), BuiltinDataset(MANY_SITES)
    assert {label for sample in replayed.samples for label in sample.labels} == {"drone"}
    pairs = zip(replayed.samples, tight.samples, strict=True)
    margins_wh = np.concatenate([sizes_wh(new.boxes_xyxy) - sizes_wh(old.boxes_of("drone")) for new, old in pairs])
    assert np.median(margins_wh, axis=0) == pytest.approx([8, 4], abs=0.5)


def test_another_card_makes_another_engine_but_the_same_onnx_file(tmp_path, monkeypatch):
    def job_ids(spec):
        for card in ("Tesla T4", "NVIDIA L4"):
            monkeypatch.setattr("pitviper.steps.export.first_gpu_name", lambda card=card: card)
            yield export_job(spec, SHIPPED_MODEL, tmp_path).id

    assert len(set(job_ids(ExportSpec(format="tensorrt")))) == 2
    assert len(set(job_ids(ExportSpec(format="onnx")))) == 1
