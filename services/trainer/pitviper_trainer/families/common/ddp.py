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

from pitviper.errors import PitviperError, as_user_error
from pitviper.model import LossPoint
from pitviper.specs.families import FAMILIES
from pitviper.store import FolderStore
from pitviper_trainer.checkpoint import CHECKPOINT_FILE, load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.device import explaining_memory_errors
from pitviper_trainer.families.common.adapter import FamilyAdapter
from pitviper_trainer.families.common.data import Rank, TrainingSet
from pitviper_trainer.families.common.loop_state import NOBODY, Listener, LoopState, Tensors
from pitviper_trainer.family import TrainContext

_FIRST, _LAST = "first.safetensors", "last.safetensors"
_POLL_S = 0.2


def fit_distributed(
    context: TrainContext, network: nn.Module, training_set: TrainingSet
) -> tuple[Tensors, list[LossPoint]]:
    """The processes see only the workspace. This one passes on what the first of them reports."""
    local = FolderStore(context.workspace)
    local.write_bytes(_FIRST, weights_bytes(network.state_dict()))
    if context.scratch.exists(CHECKPOINT_FILE):
        context.scratch.copy_to(CHECKPOINT_FILE, local)
    events: SimpleQueue[tuple[str, Any]] = multiprocessing.get_context("spawn").SimpleQueue()
    history: list[LossPoint] = []

    def relay() -> None:
        while not events.empty():
            match events.get():
                case "advance", steps:
                    context.advance(steps)
                case "record", points:
                    history[:] = points
                    context.record(points)
                case "saved", _:
                    local.copy_to(CHECKPOINT_FILE, context.scratch)
                case "error", error:
                    raise error

    threads = max(1, torch.get_num_threads() // len(context.devices))
    arguments = (context.devices, threads, training_set, context.workspace.absolute(), events)
    group = start_processes(_fit_one, arguments, len(context.devices), join=False, start_method="spawn")
    try:
        while not group.join(_POLL_S, grace_period=1):
            relay()
    except ProcessException as error:
        relay()
        if not isinstance(error, ProcessExitedException):
            raise
        cause = error.signal_name or f"exit code {error.exit_code}"
        raise PitviperError(
            f"the process on {context.devices[error.error_index]} was stopped ({cause}); repeat the command to resume, "
            "or, if memory ran out, lower batch_size and add --overwrite"
        ) from None
    finally:
        for process in group.processes:
            process.kill()
            process.join()
    relay()
    return safetensors.torch.load(local.read_bytes(_LAST)), history


def _fit_one(
    index: int, devices: tuple[torch.device, ...], threads: int, training_set: TrainingSet, workspace: Path, events: Any
) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    rank, local = Rank(devices, index), FolderStore(workspace)
    # The libraries read these when they are imported.
    os.environ.update(RANK=str(index), LOCAL_RANK=str(index), WORLD_SIZE=str(rank.world_size), NODE_RANK="0")
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    adapter: FamilyAdapter = import_module(
        f"pitviper_trainer.families.{FAMILIES[training_set.spec.family_name].package}"
    ).ADAPTER

    def save(tensors: Tensors, facts: object) -> None:
        save_checkpoint(local, tensors, facts)
        events.put(("saved", None))

    first = Listener(lambda steps: events.put(("advance", steps)), lambda points: events.put(("record", points)), save)
    try:
        with explaining_memory_errors():
            if rank.device.type == "cuda":
                torch.cuda.set_device(rank.device)
            meeting = dist.FileStore(str(workspace / "meeting"), rank.world_size)  # type: ignore[attr-defined]
            backend = "nccl" if rank.device.type == "cuda" else "gloo"
            dist.init_process_group(backend, store=meeting, rank=index, world_size=rank.world_size)
            network = adapter.build(training_set.spec.family_name, training_set.config, training_set.classes)
            network.load_state_dict(safetensors.torch.load(local.read_bytes(_FIRST)))
            loop = LoopState(training_set, rank, NOBODY if index else first, load_checkpoint(local))
            weights = adapter.fit(network, training_set, rank, loop)
            _check_agreement(network.to(rank.device))
            if index == 0:
                local.write_bytes(_LAST, weights_bytes(weights))
            dist.destroy_process_group()
    except Exception as error:
        if (known := as_user_error(error)) is not None:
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
