"""A run on several devices: a process for each, joined in the group that the libraries' trainers look for.

The libraries' own launchers would start this program anew, and meet at a port that is open to the network.
"""

import multiprocessing
import os
import threading
from importlib import import_module
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.multiprocessing.spawn import ProcessException, ProcessExitedException, start_processes

from pitviper.errors import PitviperError, explain
from pitviper.model import LossPoint
from pitviper.specs.families import FAMILIES
from pitviper.store import FolderStore
from pitviper_trainer.checkpoint import CHECKPOINT_FILE, load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.device import explaining_memory_errors
from pitviper_trainer.family import Assignment
from pitviper_trainer.library.base import Library
from pitviper_trainer.library.journal import NOBODY, Journal, Listener, Tensors
from pitviper_trainer.library.lesson import Lesson, Place

_FIRST, _LAST = "first.safetensors", "last.safetensors"
_POLL_S = 0.2


def fit_on_several(work: Assignment, network: nn.Module, lesson: Lesson) -> tuple[Tensors, list[LossPoint]]:
    """The processes see only the workspace. This one passes on what the first of them reports."""
    local = FolderStore(work.workspace)
    local.write_bytes(_FIRST, weights_bytes(network.state_dict()))
    if work.scratch.exists(CHECKPOINT_FILE):
        work.scratch.copy_to(CHECKPOINT_FILE, local)
    events: SimpleQueue[tuple[str, Any]] = multiprocessing.get_context("spawn").SimpleQueue()
    history: list[LossPoint] = []

    def relay() -> None:
        while not events.empty():
            match events.get():
                case "advance", steps:
                    work.advance(steps)
                case "record", points:
                    history[:] = points
                    work.record(points)
                case "saved", _:
                    local.copy_to(CHECKPOINT_FILE, work.scratch)
                case "error", error:
                    raise error

    threads = max(1, torch.get_num_threads() // len(work.devices))
    arguments = (work.devices, threads, lesson, work.workspace.absolute(), events)
    group = start_processes(_fit_one, arguments, len(work.devices), join=False, start_method="spawn")
    try:
        while not group.join(_POLL_S, grace_period=1):
            relay()
    except ProcessException as error:
        relay()
        if not isinstance(error, ProcessExitedException):
            raise
        cause = error.signal_name or f"exit code {error.exit_code}"
        raise PitviperError(
            f"the process on {work.devices[error.error_index]} was stopped ({cause}); repeat the command to resume, "
            "or, if memory ran out, lower batch_size and add --overwrite"
        ) from None
    finally:
        for process in group.processes:
            process.kill()
            process.join()
    relay()
    return safetensors.torch.load(local.read_bytes(_LAST)), history


def _fit_one(
    rank: int, devices: tuple[torch.device, ...], threads: int, lesson: Lesson, workspace: Path, events: Any
) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    place, local = Place(devices, rank), FolderStore(workspace)
    # The libraries read these when they are imported.
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(place.ranks), NODE_RANK="0")
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    library: Library = import_module(f"pitviper_trainer.{FAMILIES[lesson.spec.family_name].package}").LIBRARY

    def save(tensors: Tensors, facts: object) -> None:
        save_checkpoint(local, tensors, facts)
        events.put(("saved", None))

    first = Listener(lambda steps: events.put(("advance", steps)), lambda all: events.put(("record", all)), save)
    try:
        with explaining_memory_errors():
            if place.device.type == "cuda":
                torch.cuda.set_device(place.device)
            meeting = dist.FileStore(str(workspace / "meeting"), place.ranks)  # type: ignore[attr-defined]
            backend = "nccl" if place.device.type == "cuda" else "gloo"
            dist.init_process_group(backend, store=meeting, rank=rank, world_size=place.ranks)
            network = library.build(lesson.spec.family_name, lesson.shape, lesson.classes)
            network.load_state_dict(safetensors.torch.load(local.read_bytes(_FIRST)))
            journal = Journal(lesson, place, NOBODY if rank else first, load_checkpoint(local))
            weights = library.fit(network, lesson, place, journal)
            _check_agreement(network.to(place.device))
            if rank == 0:
                local.write_bytes(_LAST, weights_bytes(weights))
            dist.destroy_process_group()
    except Exception as error:
        if (known := explain(error)) is not None:
            events.put(("error", PitviperError(str(known))))
        raise


def _check_agreement(network: nn.Module) -> None:
    """Processes that shared no gradients would give a model of the first one's frames alone, and no error."""
    own = torch.stack([weight.detach().double().sum() for weight in network.parameters()])
    first = own.clone()
    dist.broadcast(first, 0)
    assert torch.allclose(own, first, rtol=1e-6, atol=1e-6), "the processes ended with different weights"


def _end_with_parent() -> None:
    """A process that outlived a killed worker would hold its GPU."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
