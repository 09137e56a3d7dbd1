"""Training one protocol's model, and scoring it."""

from dataclasses import dataclass
from pathlib import Path

from pitviper.data import Dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.experiment import ProtocolName
from pitviper.specs.train import TrainSpec
from pitviper.steps.evaluate import Evaluation, stored_evaluation
from pitviper.steps.train import train_job

#: These need no real frame, and come first, since others start from them.
PRETRAININGS: tuple[ProtocolName, ...] = ("synthetic", "synthetic-birds")


@dataclass(frozen=True, eq=False)
class ShippedModel(Node[Path]):
    step = None
    stage = Stage.INPUTS

    def run(self, context: Context) -> Path:
        return SHIPPED_MODEL


@dataclass(frozen=True, eq=False)
class Training(Node[Path]):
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

    def details(self) -> dict[str, str]:
        return {"detector": self.detector, "protocol": self.protocol}

    def run(self, context: Context) -> Path:
        spec = self.spec
        if spec.weights is not None:
            spec = spec.with_flags(weights=str(context.paths.of(spec.weights)))
        datasets = [context.output(node) for node in self.datasets]
        replay = [context.output(node) for node in self.replay]
        init = None if self.init is None else context.output(self.init)
        context.submit(train_job(spec, datasets, context.folder(self), init, replay), f"train {self.title}")
        return context.folder(self)


@dataclass(frozen=True, eq=False)
class Scoring(Node[Evaluation]):
    step = "evaluate"
    stage = Stage.SCORING

    spec: EvaluateSpec
    training: Training
    val: Node[Dataset]

    @property
    def title(self) -> str:
        return f"scoring {self.training.title}"

    def details(self) -> dict[str, str]:
        return self.training.details()

    def run(self, context: Context) -> Evaluation:
        val, model = context.output(self.val), context.output(self.training)
        return stored_evaluation(self.spec, val, model, context.folder(self), context.progress, context.threads)
