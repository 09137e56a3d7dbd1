"""The user's frames: as they were given, and as stored copies, so that no later job can see any other real frame."""

from dataclasses import dataclass
from typing import Literal

from pitviper.data import Dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.specs.analyze import SelectSpec
from pitviper.steps.import_data import store_subset

#: Of footage, the budget is chosen among this many evenly spaced frames, or this many times its own size.
_POOL_FRAMES, _POOL_BUDGETS = 1500, 4


@dataclass(frozen=True, eq=False)
class UserDataset(Node[Dataset]):
    """One of the experiment's inputs, whole."""

    step = None
    stage = Stage.INPUTS

    role: Literal["birds"]

    def run(self, context: Context) -> Dataset:
        return context.data.datasets[self.role]


@dataclass(frozen=True, eq=False)
class ScoredFrames(Node[Dataset]):
    """The real frames on which mAP is scored: a given `val` as it is, or else a stored copy."""

    stage = Stage.INPUTS

    most_filmed: int

    def run(self, context: Context) -> Dataset:
        val = context.data.parts["val"]
        drone_count = max(1, round(self.most_filmed * len(val.with_drones) / len(val.boxed)))
        drones = val.thinned(val.with_drones, drone_count)
        indices = sorted(drones + val.thinned(val.without_drones, self.most_filmed - drone_count))
        if len(indices) == len(val.dataset):
            return val.dataset
        if len(indices) < len(val.boxed):
            context.notices.say(f"only {len(indices):,} of the {len(val.boxed):,} labelled frames are scored singly")
        return store_subset(val.dataset, indices, context.folder(self), context.progress, overwrite=True)


class GivenVal(ScoredFrames):
    step = None


class HeldOut(ScoredFrames):
    """Of the recordings of `real` that stand in for `val`."""

    step = "import"


@dataclass(frozen=True, eq=False)
class BudgetFrames(Node[Dataset]):
    """Chooses the budget's frames with a drone, or as many others. Their copy lies beside the choice."""

    step = "select"
    stage = Stage.INPUTS

    spec: SelectSpec
    budget: int
    content: Literal["drones", "others"]

    def run(self, context: Context) -> Dataset:
        learning, progress, folder = context.data.parts["learning"], context.progress, context.folder(self)
        real, pool, count = learning.dataset, learning.with_drones, self.budget
        if self.content == "others":
            pool, count = learning.without_drones, min(self.budget, len(learning.with_drones))
        elif len(pool) < count:
            context.notices.say(
                f"the budget of {count:,} is above the {len(pool):,} drone frames available, so all are used"
            )
        chosen = sorted(learning.thinned(pool, max(_POOL_FRAMES, _POOL_BUDGETS * count)))
        if len(chosen) > count:
            spec = self.spec.with_flags(count=count, candidates=chosen)
            selection = context.submit(spec, folder, self.title, dataset=real)["selection"]
            chosen = [frame["index"] for frame in selection["frames"]]
        return store_subset(real, chosen, folder.with_name(f"budget-{self.content}"), progress, overwrite=True)
