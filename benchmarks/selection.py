"""The selected 100 drone frames of Halmstad `train` against random hundreds, by Vendi score and by mAP on `val`.

    python -m benchmarks.selection choose hundreds.json
    python -m benchmarks.selection train hundreds.json --jobs 8 [--init MODEL]

Only `choose` needs DINOv2, so `train` can run on a machine without a network.
"""

import argparse
import json
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import HALMSTAD, result_of
from pitviper.data import DRONE, Dataset, open_dataset
from pitviper.jobs import LocalLauncher
from pitviper.rng import rng_for
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.steps.embedding import with_embedder
from pitviper.steps.import_data import store_subset
from pitviper.steps.select import choose_frames
from pitviper.store import json_bytes
from pitviper_analyzer.embedding.embedder import Embedder, hub_folder
from pitviper_analyzer.embedding.views import crop_view, square_view
from pitviper_analyzer.metrics.feature_stats import vendi

METHODS = ("random", "descriptor", "dinov2")
COUNT = 100


def choose(arguments: argparse.Namespace, real: Dataset, folder: Path) -> None:
    candidates = [index for index, sample in enumerate(real.samples) if DRONE in sample.labels]
    dinov2, _ = with_embedder(SelectSpec())
    frame_px, crop_px = dinov2.frame_px, AnalyzeSpec().crop_px
    print(f"{COUNT} of {len(candidates)} frames; Vendi by {dinov2.embedder}, frames {frame_px} px, crops {crop_px} px")
    print("(the method dinov2 clusters the very features by which frames are scored; nothing clusters the crops')")
    hundreds = []
    with Embedder(hub_folder(dinov2.embedder, print)) as embedder:
        frames = embedder.embed((square_view(real.frame(index), frame_px) for index in candidates), frame_px)
        boxes = [real.samples[index].boxes_of(DRONE)[0] for index in candidates]
        views = (crop_view(real.frame(index), box, crop_px) for index, box in zip(candidates, boxes, strict=True))
        crops = embedder.embed(views, crop_px)
    for method in METHODS:
        for seed in range(arguments.seeds):
            if method == "random":
                chosen = sorted(rng_for(seed, "random hundred").choice(candidates, COUNT, replace=False))
            else:
                spec = SelectSpec(count=COUNT, method=method, seed=seed)
                chosen = choose_frames(spec, real, candidates, folder / f"{method}-{seed}", LocalLauncher(1))
            rows = [candidates.index(index) for index in chosen]
            hundreds.append(
                {
                    "method": method,
                    "seed": seed,
                    "frame Vendi": vendi(frames[rows]),
                    "crop Vendi": vendi(crops[rows]),
                    "sequences": len({real.samples[index].sequence for index in chosen}),
                    "frames": [real.samples[index].name for index in chosen],
                }
            )
    arguments.file.write_bytes(json_bytes({"embedder": dinov2.embedder, "frame_px": frame_px, "hundreds": hundreds}))
    compare(hundreds, ("frame Vendi", "crop Vendi", "sequences"))


def train(arguments: argparse.Namespace, real: Dataset, folder: Path) -> None:
    indices = {sample.name: index for index, sample in enumerate(real.samples)}
    hundreds = [each for each in json.loads(arguments.file.read_bytes())["hundreds"] if each["seed"] < arguments.seeds]
    given = {"--init": arguments.init, "--steps": arguments.steps}
    flags = [word for flag, value in given.items() if value for word in (flag, value)]

    def score(hundred: dict) -> dict:
        name = f"{hundred['method']}-{hundred['seed']}"
        frames = store_subset(real, [indices[each] for each in hundred["frames"]], folder / name).location
        model = folder / f"{name}-model"
        result_of("train", frames, *flags, "--seed", hundred["seed"], "--workers", 1, "--out", model)
        figures = result_of("evaluate", HALMSTAD / "val", "--model", model)["drone_frames"]
        print(f"{name}: mAP@50 {figures['map50']:.3f}, mAP@50:95 {figures['map50_95']:.3f}", flush=True)
        return {**hundred, "mAP@50": figures["map50"], "mAP@50:95": figures["map50_95"]}

    with ThreadPoolExecutor(arguments.jobs) as pool:
        compare(list(pool.map(score, hundreds)), ("frame Vendi", "crop Vendi", "mAP@50", "mAP@50:95"))


def compare(hundreds: list[dict], figures: tuple[str, ...]) -> None:
    for figure in figures:
        print(f"{figure}: mean, standard deviation and range over seeds")
        for method in METHODS:
            values = [each[figure] for each in hundreds if each["method"] == method]
            spread = f"+- {statistics.stdev(values):.3f}" if len(values) > 1 else "(one seed)"
            print(f"  {method:<11}{statistics.mean(values):7.3f} {spread}  {min(values):.3f} to {max(values):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=("choose", "train"))
    parser.add_argument("file", type=Path, help="the chosen frames' names: written by choose, read by train")
    parser.add_argument("--seeds", type=int, default=5, help="hundreds for each method")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at once")
    parser.add_argument("--init", type=Path, help="a model to fine-tune, in place of random weights")
    parser.add_argument("--steps", type=int, help="in place of the default schedule")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (choose if arguments.stage == "choose" else train)(arguments, open_dataset(HALMSTAD / "train"), Path(folder))


if __name__ == "__main__":
    main()
