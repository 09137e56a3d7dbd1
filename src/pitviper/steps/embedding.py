"""What must be known of DINOv2 before a job's identity is hashed, found out without importing torch."""

import math
import shutil
import subprocess
from pathlib import Path
from typing import TypeVar

from pitviper.errors import InputError
from pitviper.gpu import wanted_devices
from pitviper.jobs import Input
from pitviper.jobs.launchers import interpreter
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.base import JobSpec
from pitviper.store.manifest import digest_of, file_digest

EMBEDDER_FILES = ("config.json", "model.safetensors")
_EXIT_0_WITH_A_GPU = "import pitviper.gpu, torch; raise SystemExit(pitviper.gpu.device_names(torch.cuda) == ['cpu'])"

SpecT = TypeVar("SpecT", AnalyzeSpec, SelectSpec)


def with_embedder(spec: SpecT) -> tuple[SpecT, tuple[Input, ...]]:
    """The spec with this machine's defaults, and the embedder as an input if it is a folder."""
    spec = spec.resolved(worker_has_gpu(spec))
    folder = Path(str(spec.embedder))
    if not folder.exists():
        return spec, ()
    model = Input(role="embedder", path=folder.absolute(), digest=embedder_digest(folder))
    return spec.with_flags(embedder=folder.resolve().name), (model,)


def embedder_digest(folder: Path) -> str:
    for name in EMBEDDER_FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder}: not a DINOv2 folder, as it has no {name}; save the model with save_pretrained")
    return digest_of([file_digest(folder / name) for name in EMBEDDER_FILES])


def worker_has_gpu(spec: JobSpec) -> bool:
    # A GPU that was asked for and cannot be used must fail the job, and not shrink it.
    if (wanted := wanted_devices()) != "auto":
        return "cuda" in wanted
    # Only the worker's own torch can tell, and asking it takes seconds; without a driver there is no need.
    if shutil.which("nvidia-smi") is None:
        return False
    question = [interpreter(spec), "-P", "-c", _EXIT_0_WITH_A_GPU]
    return subprocess.run(question, capture_output=True, check=False).returncode == 0


def shard_count(light_frames: int, embedded_frames: int) -> int:
    """Enough shards to share the work out. Each opens the datasets anew, so their number is bounded."""
    return min(max(1, math.ceil(light_frames / 2500), math.ceil(embedded_frames / 32)), 16)
