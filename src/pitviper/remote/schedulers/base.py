"""How an API server gets workers run. Whoever implements this keeps no state beyond its processes or Kubernetes."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pitviper.specs.base import JobSpec

#: Tells a worker which of its job's workers it is. Kubernetes sets it in the pods of an Indexed Job.
INDEX_VARIABLE = "JOB_COMPLETION_INDEX"
#: Tells a driver its own operation, which is the parent of the jobs that it submits.
OPERATION_VARIABLE = "PITVIPER_OPERATION"
#: A worker's exit code for bad input or a cancelled job, when another try would be in vain.
NO_RETRY_EXIT_CODE = 2


@dataclass(frozen=True)
class Launch:
    """One attempt at an operation."""

    #: A DNS label of at most 50 characters.
    name: str
    operation: str
    spec: JobSpec
    #: How many workers must succeed. Each takes its share of the shards.
    workers: int
    #: Each worker is `python *arguments`.
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Observation:
    state: Literal["absent", "pending", "unschedulable", "running", "succeeded", "failed"]
    #: One line on why workers wait or have failed.
    reason: str = ""


class Scheduler(Protocol):
    """No call waits for workers. UnavailableError says that the same call may work later."""

    def start(self, launch: Launch) -> None:
        """Does nothing if a launch of this name exists. InputError says that such a job cannot run here."""

    def observe(self, name: str) -> Observation: ...

    def cancel(self, name: str) -> None:
        """End the workers and forget the launch. An unknown name is no error."""
