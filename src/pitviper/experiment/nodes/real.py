"""The user's frames: as they were given, and as stored copies, so that no later job can see any other real frame."""

from dataclasses import dataclass
from typing import Literal

from pitviper.data import Dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.specs.analyze import SelectSpec
from pitviper.steps.import_data import store_subset
from pitviper.steps.select import choose_frames


@dataclass(frozen=True, eq=False)
class UserDataset(Node[Dataset]):
    """One of the experiment's inputs, whole."""

    step = None
    stage = Stage.INPUTS

    role: Literal["val", "birds"]

    def run(self, context: Context) -> Dataset:
        return context.data.datasets[self.role]


@dataclass(frozen=True, eq=False)
class HeldOut(Node[Dataset]):
    """The recordings of `real` that stand in for `val`."""

    step = "import"
    stage = Stage.INPUTS

    def run(self, context: Context) -> Dataset:
        real, folder = context.data.datasets["real"], context.folder(self)
        return store_subset(real, context.data.held_out, folder, context.progress, overwrite=True)


@dataclass(frozen=True, eq=False)
class BudgetFrames(Node[Dataset]):
    """Chooses the budget's frames with a drone, or as many others. Their copy lies beside the choice."""

    step = "select"
    stage = Stage.INPUTS

    spec: SelectSpec
    budget: int
    content: Literal["drones", "others"]

    def run(self, context: Context) -> Dataset:
        data, progress, folder = context.data, context.progress, context.folder(self)
        real, pool, count = data.datasets["real"], data.drone_pool, self.budget
        if self.content == "others":
            pool, count = data.other_pool, min(self.budget, len(data.drone_pool))
        elif len(pool) < count:
            context.notices.say(
                f"the budget of {count:,} is above the {len(pool):,} drone frames available, so all are used"
            )
        spec = self.spec.with_flags(count=count)
        chosen = choose_frames(spec, real, pool, folder, context.launcher, progress, overwrite=True, title=self.title)
        return store_subset(real, chosen, folder.with_name(f"budget-{self.content}"), progress, overwrite=True)
