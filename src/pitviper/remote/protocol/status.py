"""What servers, workers and clients say of a job."""

from dataclasses import dataclass
from typing import Literal, get_args

Ending = Literal["succeeded", "failed", "cancelled"]
State = Literal["pending", "unschedulable", "running", Ending]
ENDED, STATES = get_args(Ending), get_args(State)


@dataclass(frozen=True)
class Status:
    id: str
    step: str
    state: State
    output: str
    #: Seconds since 1970, when this attempt began and ended.
    created_s: float
    ended_s: float | None = None
    #: Frames, training steps or the like. The total is 0 until a worker has planned the job.
    units_done: int = 0
    units_total: int = 0
    workers: int = 1
    attempt: int = 1
    #: The experiment that this is a step of.
    parent: str = ""
    #: Why the workers wait.
    reason: str = ""
    #: Why the job failed, and whether the request or its data is at fault.
    error: str = ""
    bad_input: bool = False
    #: Of a job that succeeded: its manifest's name in `output`, and the identity that the manifest records.
    manifest: str = ""
    job_id: str = ""

    @property
    def done(self) -> bool:
        return self.state in ENDED


@dataclass(frozen=True)
class LogLine:
    time_s: float
    attempt: int
    worker: int
    text: str
