"""An experiment is a graph. Each node makes one output in the run's folder from the outputs of the nodes it needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum, auto
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

from pitviper.experiment.inputs import InputPaths, Notices, RealData
from pitviper.experiment.running import StepInput, StepRunner
from pitviper.progress import Progress
from pitviper.specs.base import JobSpec

STEPS_FOLDER = "steps"

OutputT = TypeVar("OutputT")


class Stage(IntEnum):
    """Nodes run in this order, and need only nodes of their own or an earlier stage."""

    INPUTS = auto()
    TRACKING = auto()
    RENDERING = auto()
    PRETRAINING = auto()
    TRAINING = auto()
    CHOICE = auto()
    SCORING = auto()
    ANALYSIS = auto()
    #: Last, so that no other job disturbs it.
    TIMING = auto()


@dataclass(frozen=True)
class Scope:
    """Which of a study's variables a node's output depends on. In a single run, nothing varies."""

    seed: int | None = None
    budget: int | None = None
    detector: str | None = None

    @property
    def folder(self) -> str:
        parts = [STEPS_FOLDER, *(f"{name}-{value}" for name, value in self._numbers())]
        if self.detector:
            parts.append(self.detector)
        return "/".join(parts)

    def describe(self, words: str) -> str:
        """For instance `pitnet finetune (seed 0, budget 100)`, from `finetune`."""
        if self.detector:
            words = f"{self.detector} {words}"
        numbers = ", ".join(f"{name} {value}" for name, value in self._numbers())
        return f"{words} ({numbers})" if numbers else words

    def _numbers(self) -> list[tuple[str, int]]:
        return [(name, value) for name, value in (("seed", self.seed), ("budget", self.budget)) if value is not None]


@dataclass(frozen=True, eq=False)
class Node(ABC, Generic[OutputT]):
    """A subclass holds the nodes that it reads in fields, alone or in tuples. Those are its `needs`."""

    #: The kind of job that it runs. None for an input of the experiment, which is only handed on.
    step: ClassVar[str | None]

    scope: Scope
    name: str

    @property
    def key(self) -> str:
        """Its folder within the run's. Nodes with one key are one node, whichever cell of a study asks for it."""
        return f"{self.scope.folder}/{self.name}"

    @property
    def title(self) -> str:
        """What progress and failures call it."""
        return self.scope.describe(self.name.replace("-", " "))

    @property
    def needs(self) -> list["Node[Any]"]:
        values: list[Any] = []
        for node_field in fields(self):
            value = getattr(self, node_field.name)
            values += value if isinstance(value, tuple) else [value]
        return [value for value in values if isinstance(value, Node)]

    def details(self) -> dict[str, str]:
        """What a dry run adds about it."""
        return {}

    def missing_need(self, context: "Context") -> "Node[Any] | None":
        """A need without whose output it cannot run."""
        return next((need for need in self.needs if not context.has(need)), None)

    @property
    @abstractmethod
    def stage(self) -> Stage: ...

    @abstractmethod
    def run(self, context: "Context") -> OutputT: ...


@dataclass(frozen=True)
class Context:
    """What nodes run with, and what they have made so far."""

    root: Path
    data: RealData
    paths: InputPaths
    runner: StepRunner
    notices: Notices
    #: For the work that runs in this process. None is all cores.
    threads: int | None = None
    _outputs: dict[str, Any] = field(default_factory=dict)

    @property
    def progress(self) -> Progress:
        return self.notices.progress

    def folder(self, node: Node[Any]) -> Path:
        return self.root / node.key

    def with_runner(self, runner: StepRunner) -> "Context":
        return replace(self, runner=runner)

    def submit(self, spec: JobSpec, output: Path, title: str, **inputs: StepInput | None) -> dict[str, Any]:
        """Reuse, resume or make a job's output. The run's folder has already refused to replace a user's work."""
        given = {role: source for role, source in inputs.items() if source is not None}
        return self.runner.run(spec, given, output, self.progress, title)

    def once(self, job_id: str, make: Callable[[], OutputT]) -> OutputT:
        """For a job that several nodes may come to ask for, which only shows once their inputs are known."""
        if job_id not in self._outputs:
            self._outputs[job_id] = make()
        return cast(OutputT, self._outputs[job_id])

    def has(self, node: Node[Any]) -> bool:
        return node.key in self._outputs

    def output(self, node: Node[OutputT]) -> OutputT:
        return cast(OutputT, self._outputs[node.key])

    def record(self, node: Node[OutputT], output: OutputT) -> None:
        self._outputs[node.key] = output


def in_order(goals: Iterable[Node[Any]]) -> list[Node[Any]]:
    """These nodes and all that they need, each key once, in the order in which they run."""
    seen: set[str] = set()

    def after_their_needs(nodes: Iterable[Node[Any]]) -> Iterator[Node[Any]]:
        for node in nodes:
            if node.key not in seen:
                seen.add(node.key)
                yield from after_their_needs(node.needs)
                yield node

    return sorted(after_their_needs(goals), key=lambda node: node.stage)
