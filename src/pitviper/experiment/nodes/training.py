"""Training one protocol's detector or the classifier, and scoring a model on frames."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

from pitviper.data import Dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.experiment.nodes.footage import FoundTracks
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.classifier import ClassifierTraining
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.experiment import ProtocolName
from pitviper.specs.families import DEFAULT_FAMILY, FAMILIES
from pitviper.specs.train import Sampling, TrainSpec
from pitviper.steps.evaluate import Evaluation, stored_evaluation

#: These need no real frame, and come first, since others start from them.
PRETRAININGS: tuple[ProtocolName, ...] = ("synthetic", "synthetic-birds")
BOX_STYLE = "box-style"
_BOX_STYLE_STEPS = 500


@dataclass(frozen=True, eq=False)
class ShippedModel(Node[Path]):
    step = None
    stage = Stage.INPUTS

    def run(self, context: Context) -> Path:
        return SHIPPED_MODEL


@dataclass(frozen=True, eq=False)
class Fitting(Node[Path]):
    """Makes a model, and may run beside others."""

    @property
    @abstractmethod
    def max_parallel(self) -> int:
        """How many such jobs one machine's memory holds."""

    @property
    @abstractmethod
    def length(self) -> float:
        """The longest start first."""


@dataclass(frozen=True, eq=False)
class ClassifierFitting(Fitting):
    """The shipped model, with its classifier taught by real tracks."""

    step = "train-classifier"
    stage = Stage.TRAINING
    max_parallel = FAMILIES[DEFAULT_FAMILY].max_parallel
    length = 0

    spec: ClassifierTraining
    real: Node[FoundTracks]
    rendered: Node[Path]

    def run(self, context: Context) -> Path:
        real, rendered, folder = context.output(self.real).folder, context.output(self.rendered), context.folder(self)
        context.submit(self.spec, folder, self.title, tracks=[real], model=SHIPPED_MODEL, replay=[rendered])
        return folder


@dataclass(frozen=True, eq=False)
class BoxStyleFitting(Fitting):
    """The shipped detector, with its boxes drawn as the budget's are. It finds exactly what it found before."""

    step = "train"
    stage = Stage.TRAINING
    max_parallel = FAMILIES[DEFAULT_FAMILY].max_parallel
    length = 0

    finetune: TrainSpec
    drones: Node[Dataset]
    #: Calibrated frames, which show the same style on targets of every size.
    replay: tuple[Node[Dataset], ...]

    def details(self) -> dict[str, str]:
        return {"detector": DEFAULT_FAMILY, "protocol": BOX_STYLE}

    def run(self, context: Context) -> Path:
        # Only a few hundred weights learn, so they take a high rate, and crops without a target teach them nothing.
        spec = TrainSpec(
            boxes_only=True,
            seed=self.finetune.seed,
            steps=min(_BOX_STYLE_STEPS, self.finetune.steps or _BOX_STYLE_STEPS),
            learning_rate=0.03,
            builtin_replay=False,
            sampling=Sampling(class_balance=0, target_share=1, clutter_share=0, mined_share=0),
        )
        replay, folder = [context.output(node) for node in self.replay], context.folder(self)
        drones = context.output(self.drones)
        context.submit(spec, folder, f"train {BOX_STYLE}", train=[drones], init=SHIPPED_MODEL, replay=replay)
        return folder


@dataclass(frozen=True, eq=False)
class Training(Fitting):
    step = "train"

    detector: str
    protocol: ProtocolName
    spec: TrainSpec
    datasets: tuple[Node[Dataset], ...]
    init: Node[Path] | None = None
    replay: tuple[Node[Dataset], ...] = ()

    @property
    def stage(self) -> Stage:
        return Stage.PRETRAINING if self.protocol in PRETRAININGS else Stage.TRAINING

    @property
    def title(self) -> str:
        return self.scope.describe(self.protocol)

    @property
    def max_parallel(self) -> int:
        return FAMILIES[self.spec.family_name].max_parallel

    @property
    def length(self) -> float:
        # Without `steps`, the length is the family's default, which is longer than any preset.
        return self.spec.steps or math.inf

    def details(self) -> dict[str, str]:
        return {"detector": self.detector, "protocol": self.protocol}

    def run(self, context: Context) -> Path:
        weights = None if self.spec.weights is None else context.paths.of(self.spec.weights)
        spec, folder = self.spec.model_copy(update={"weights": None}), context.folder(self)
        datasets = [context.output(node) for node in self.datasets]
        replay = [context.output(node) for node in self.replay]
        init = None if self.init is None else context.output(self.init)
        context.submit(spec, folder, f"train {self.title}", train=datasets, init=init, replay=replay, weights=weights)
        return folder


@dataclass(frozen=True, eq=False)
class Scoring(Node[Evaluation]):
    step = "evaluate"
    stage = Stage.SCORING

    spec: EvaluateSpec
    model: Node[Path]
    val: Node[Dataset]

    @property
    def title(self) -> str:
        return f"scoring {self.model.title}"

    def details(self) -> dict[str, str]:
        return self.model.details()

    def run(self, context: Context) -> Evaluation:
        val, model = context.output(self.val), context.output(self.model)
        return stored_evaluation(self.spec, val, model, context.folder(self), context.progress, context.threads)
