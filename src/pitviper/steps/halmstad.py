"""The public Halmstad drone detection set: fetching it, and building `train` and `val` by site."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.arrays import Pixels
from pitviper.boxes import xywh_to_xyxy, xyxy_to_xywh
from pitviper.data.checks.splitting import evenly_spaced
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.opening import open_dataset
from pitviper.data.stored import sample_identity
from pitviper.errors import InputError
from pitviper.progress import Progress, Silent
from pitviper.specs.data import DatasetExportSpec
from pitviper.steps.export_data import export_dataset
from pitviper.steps.github import fetch_files
from pitviper.store import FolderStore
from pitviper.store.lease import exclusive
from pitviper.store.manifest import digest_of

REPOSITORY = "DroneDetectionThesis/Drone-detection-dataset"
COMMIT = "442d0c6750708cc221636f7a1fd31cbd8cb0aeb8"
CREDIT = (
    "Recorded and labelled by Fredrik Svanström, Fernando Alonso-Fernandez and Cristofer Englund: "
    f'"A dataset for multi-sensor drone detection", 2021. CC0 1.0. https://github.com/{REPOSITORY}'
)

#: The clips of each site, as runs of numbers. The source names no sites: these are model-labelled from the backgrounds.
_SITES = {
    "train": {
        "forest": {"AIRPLANE": "24-26", "DRONE": "56-137"},
        "spruce": {"AIRPLANE": "40-42", "BIRD": "45-46 54-59 67-68 71"},
        "fence": {"AIRPLANE": "66-70"},
        "harbour": {"BIRD": "14-25"},
        "helibase": {"HELICOPTER": "1-43"},
    },
    "val": {
        "airport": {"AIRPLANE": "1-2 27-39 43-45 49-65 71-74", "BIRD": "38-44 47-53 60-66 69-70 72-76"},
        "rocks": {"BIRD": "78", "HELICOPTER": "52-55"},
        "cloudbank": {"DRONE": "138-143 145-147 151-157"},
    },
}
#: Frames taken from a clip with a drone, and from any other.
_FRAMES_PER_CLIP = {"train": (8, 8), "val": (12, 6)}
#: The frames and boxes behind the project's published figures.
_EXPECTED = {
    "train": (1266, {"airplane": 87, "bird": 204, "drone": 652, "helicopter": 344}),
    "val": (620, {"airplane": 233, "bird": 189, "drone": 236, "helicopter": 24}),
}
_CREDIT_FILE = "CREDIT.txt"


def clip_sites(split: str) -> dict[str, str]:
    """The site of each of a split's clips."""
    sites: dict[str, str] = {}
    for site, kinds in _SITES[split].items():
        for kind, runs in kinds.items():
            for run in runs.split():
                first, _, last = run.partition("-")
                sites |= {f"IR_{kind}_{number:03d}": site for number in range(int(first), int(last or first) + 1)}
    return sites


def pull_halmstad(
    output: Path, progress: Progress | None = None, mirror: str | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Make `clips/`, `train/` and `val/` in `output`, doing only what is missing. Returns each split's counts."""
    progress, store = progress or Silent(), FolderStore(output)
    visible = [path for path in output.iterdir() if not path.name.startswith(".")] if output.exists() else []
    if visible and not (store.exists(_CREDIT_FILE) and REPOSITORY.encode() in store.read_bytes(_CREDIT_FILE)):
        raise InputError(f"{output}: holds other files; choose an empty or new folder")
    store.write_bytes(_CREDIT_FILE, f"{CREDIT}\nCommit {COMMIT}\n".encode())
    names = [name for split in _SITES for name in clip_sites(split)]
    paths = [f"Data/Video_IR/{name}{ending}" for name in names for ending in (".mp4", "_LABELS.mat")]
    about = {"info": {"description": CREDIT, "version": COMMIT}, "licenses": [{"id": 1, "name": "CC0-1.0"}]}
    counts = {}
    with exclusive(output, output / ".lock"):
        fetch_files(REPOSITORY, COMMIT, paths, output / "clips", progress, mirror)
        progress.say("reading the clips' labels")
        clips = open_dataset(output / "clips")
        for note in clips.notes:
            progress.say(f"{clips.location}: {note}")
        for split in _SITES:
            sampled = SampledClips(clips, split)
            manifest = export_dataset(sampled, DatasetExportSpec(), output / split, progress, overwrite, about)
            counts[split] = {key: manifest[key] for key in ("images", "empty_images", "boxes")}
            if (manifest["images"], manifest["boxes"]) != _EXPECTED[split]:
                frames, boxes = _EXPECTED[split]
                progress.say(f"{split} differs from the set behind Pitviper's figures, of {frames} frames and {boxes}")
    return counts


class SampledClips(Dataset):
    """Evenly spaced frames of a split's clips. Frames without a box are passed over, as a target may be unlabelled."""

    def __init__(self, clips: Dataset, split: str) -> None:
        self.location, self.options, self._clips = clips.location, clips.options, clips
        sites, frames = clip_sites(split), defaultdict(list)
        for index, sample in enumerate(clips.samples):
            if sample.sequence in sites:
                frames[sample.sequence].append(index)
        with_drone, without = _FRAMES_PER_CLIP[split]
        self._indices = [
            indices[place]
            for name, indices in frames.items()
            for place in evenly_spaced(len(indices), with_drone if "DRONE" in name else without)
            if clips.samples[indices[place]].labels
        ]
        self.samples = [_still(clips.samples[index], sites) for index in self._indices]

    def pixels(self, index: int) -> Pixels:
        return self._clips.pixels(self._indices[index])

    def content_digest(self) -> str:
        return digest_of([COMMIT, [sample_identity(sample) for sample in self.samples]])


def _still(sample: Sample, sites: dict[str, str]) -> Sample:
    return replace(
        sample,
        name=f"{sample.sequence}_f{sample.frame:04d}.png",
        boxes_xyxy=xywh_to_xyxy(xyxy_to_xywh(sample.boxes_xyxy).round(2)),
        site=sites[str(sample.sequence)],
        time_s=None,
    )
