"""The five protocols: what each starts from and trains on, and which one is recommended."""

from collections.abc import Collection
from dataclasses import dataclass

from pitviper.data import Dataset
from pitviper.experiment.folder import Steps
from pitviper.experiment.inputs import Budget, RealData, Remarks, store_budget, usual_size
from pitviper.experiment.synthesis import Synthesis
from pitviper.jobs import Job, Launcher
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.experiment import ExperimentSpec, Protocol
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job

#: These need no real frame, and come first, since others start from them.
PRETRAININGS: tuple[Protocol, ...] = ("synthetic", "synthetic-birds")
#: The recommended model is the first of these that was trained: the one that has seen most. No score has a say.
_PREFERENCE: tuple[Protocol, ...] = ("finetune-birds", "finetune", "synthetic-birds", "synthetic", "real-only")


@dataclass(frozen=True)
class Material:
    """All that the protocols of one budget and seed may train on."""

    budget: Budget
    synthetic: Dataset
    birds: Dataset | None = None

    def of(self, protocol: Protocol) -> list[Dataset]:
        """What the protocol's own stage trains on, replay aside. Empty where the data does not allow it."""
        parts: dict[Protocol, list[Dataset | None]] = {
            "synthetic": [self.synthetic],
            "synthetic-birds": [self.synthetic, self.birds],
            "finetune-birds": [self.budget.drones, self.budget.others],
        }
        wanted = parts.get(protocol, [self.budget.drones])
        found = [dataset for dataset in wanted if dataset is not None]
        return found if len(found) == len(wanted) else []

    def real_frames(self, protocol: Protocol) -> int:
        """Of the user's camera."""
        return 0 if protocol in PRETRAININGS else sum(len(dataset) for dataset in self.of(protocol))


def gather_material(
    given: ExperimentSpec, data: RealData, folder: Steps, launcher: Launcher, remarks: Remarks
) -> tuple[ExperimentSpec, Material]:
    """Choose the budget and render, and return the spec as resolved for the budget's frames."""
    budget = store_budget(given.resolved(None), data, folder, launcher, remarks)
    # Nothing of the real frames but the budget has a say; not even in the size of the frames.
    spec = given.resolved(usual_size(budget.drones.samples if budget.drones and given.calibrated else ()))
    render_birds = "synthetic-birds" in spec.trained_protocols and data.birds is None
    synthesis = Synthesis(spec, folder, launcher, remarks.progress)
    synthetic, birds = synthesis.training_frames(budget.drones, birds=render_birds)
    return spec, Material(budget, synthetic, birds or data.birds)


def parent_of(protocol: Protocol, spec: ExperimentSpec) -> Protocol | None:
    """The protocol whose model this one starts from."""
    parents: dict[Protocol, Protocol] = {"finetune": "synthetic", "finetune-birds": spec.finetune_birds_from}
    return parents.get(protocol)


def protocol_job(protocol: Protocol, spec: ExperimentSpec, material: Material, folder: Steps) -> Job[TrainSpec]:
    """`spec` must be resolved, and the protocol's parent trained."""
    datasets, output = material.of(protocol), folder.step(f"train-{protocol}")
    if protocol == "real-only":
        return train_job(spec.real_only, datasets, output)
    if (parent := parent_of(protocol, spec)) is None:
        return train_job(spec.pretrain, datasets, output, SHIPPED_MODEL if spec.starts_from_shipped else None)
    replay = material.of(parent) if spec.finetune.replayed_share else []
    return train_job(spec.finetune, datasets, output, folder.step(f"train-{parent}"), replay)


def recommended(trained: Collection[str]) -> str:
    return next(protocol for protocol in _PREFERENCE if protocol in trained)
