"""A real-only baseline with an ImageNet backbone, since the paper's own baselines do not start from random weights.

    python -m benchmarks.pretrained runs/study/steps/seed-*/budget-100

It is timm's ResNet-18 (downloaded) to stride 16, under pitnet's input stage, head, loss, crops and mining. Each budget
trains it on its drone frames, on those with its other frames, and on as many drone frames chosen at random.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

import safetensors.torch
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torchvision.models import resnet18

from benchmarks.common import HALMSTAD
from pitviper.data import DRONE, Dataset, open_dataset
from pitviper.detections import Detections
from pitviper.rng import rng_for
from pitviper.scoring import score
from pitviper.specs.train import BASE_CROP_PX, Network, TrainSpec
from pitviper_trainer.families.pitnet.augment import vary_tones
from pitviper_trainer.families.pitnet.crops import Sampler
from pitviper_trainer.families.pitnet.export import ExportWrapper
from pitviper_trainer.families.pitnet.frame_cache import FrameCache
from pitviper_trainer.families.pitnet.loss import detection_loss
from pitviper_trainer.families.pitnet.mining import mine_hard_negatives
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.optimizer import rate_share
from pitviper_trainer.families.pitnet.precision import quick_forward
from pitviper_trainer.families.pitnet.training import MIN_ROUNDS
from pitviper_trainer.frames import FrameRef

BACKBONE = "timm/resnet18.a1_in1k"
CLASSES = (DRONE, "airplane", "bird", "helicopter")
CPU = torch.device("cpu")
NECK_WIDTH = 64


class Pretrained(PitNet):
    def __init__(self) -> None:
        super().__init__(Network(widths=(8, NECK_WIDTH, 8, 8, 8)), len(CLASSES))
        body = resnet18()
        body.load_state_dict(safetensors.torch.load_file(hf_hub_download(BACKBONE, "model.safetensors")))
        stem = nn.Sequential(body.conv1, body.bn1, body.relu, body.maxpool, body.layer1)
        self.down = nn.ModuleList([stem, body.layer2, body.layer3])
        self.up = nn.ModuleList(nn.Conv2d(width, NECK_WIDTH, 1) for width in (64, 128, 256))
        del self.motion
        self.mix = nn.Conv2d(NECK_WIDTH, NECK_WIDTH, 3, padding=1)
        # ImageNet's statistics stay, as is usual with small batches, and as those of crops do not hold on frames.
        self.eval()

    def features(self, contrast: Tensor) -> Tensor:
        features, levels = contrast[:, :1].expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last), []
        for stage, narrow in zip(self.down, self.up, strict=True):
            features = stage(features)
            levels.append(narrow(features))
        merged = levels.pop()
        for fine in reversed(levels):
            merged = F.interpolate(merged, scale_factor=2.0) + fine
        return self.mix(merged).relu()


def trained(frames: list[FrameRef], spec: TrainSpec) -> Pretrained:
    torch.manual_seed(spec.seed)
    network, rng = Pretrained().to(memory_format=torch.channels_last), rng_for(spec.seed, "pretrained")
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=spec.decay, fused=True)
    cache = FrameCache(frames, CLASSES, math.inf, rng)
    cache.move_to(0)
    sampler, round_steps = Sampler(cache, None, spec), spec.steps // MIN_ROUNDS
    for step in range(spec.steps):
        if step and step % round_steps == 0:
            mining_px = spec.sampling.mining_effort * round_steps * spec.batch * BASE_CROP_PX**2
            mine_hard_negatives(network, cache, mining_px, rng, CPU)
        batch = sampler.batch(rng, CPU)
        batch = replace(batch, crops=vary_tones(batch.crops, spec.augmentation, rng))
        optimiser.zero_grad()
        detection_loss(*quick_forward(network, batch.crops), batch, spec.loss).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.param_groups[0]["lr"] = spec.learning_rate * rate_share(step, spec.steps)
        optimiser.step()
    return network


@torch.no_grad()
def map50(network: Pretrained, dataset: Dataset) -> tuple[float, float]:
    """On drone frames, and on all."""
    detector, found = ExportWrapper(network, CLASSES), []
    for index in range(len(dataset)):
        boxes, scores, classes = (each[0].numpy() for each in detector(torch.tensor(dataset.frame(index))[None, None]))
        kept = (classes == 0) & (scores > 0.01)
        found.append(Detections(boxes[kept].astype(float), scores[kept].astype(float), (DRONE,) * kept.sum()))
    figures = score(dataset.samples, found, 0.3)
    return figures["drone_frames"]["map50"], figures["all_frames"]["map50"]


def frame_sets(budget: Path, seed: int) -> dict[str, list[FrameRef]]:
    drones, others = (open_dataset(budget / name) for name in ("budget-drones", "budget-others"))
    drones, others = ([FrameRef(each, index) for index in range(len(each))] for each in (drones, others))
    train = open_dataset(HALMSTAD / "train")
    candidates = [index for index, sample in enumerate(train.samples) if DRONE in sample.labels]
    at_random = sorted(rng_for(seed, "random hundred").choice(candidates, len(drones), replace=False))
    return {
        "the budget's drone frames": drones,
        "those and its other frames": drones + others,
        "random drone frames": [FrameRef(train, index) for index in at_random],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("budgets", type=Path, nargs="+", help="folders with budget-drones and budget-others, by seed")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    arguments = parser.parse_args()
    val, results = open_dataset(HALMSTAD / "val"), defaultdict(list)
    for seed, budget in enumerate(arguments.budgets):
        spec = TrainSpec(seed=seed, steps=arguments.steps, learning_rate=arguments.learning_rate, batch_size=16)
        for name, frames in frame_sets(budget, seed).items():
            network = trained(frames, spec.resolved(len(frames), fine_tuning=True, replaying=False))
            results[name].append(map50(network, val))
            print("seed {}, {}: {:.3f} / {:.3f}".format(seed, name, *results[name][-1]), flush=True)
    print("\nmAP@50 on val's drone frames / on all its frames, mean of the seeds:")
    for name, runs in results.items():
        print("{}: {:.3f} / {:.3f}".format(name, *map(mean, zip(*runs, strict=True))))


if __name__ == "__main__":
    main()
