"""How well the leak check tells shared frames and recordings from a shared view, on Halmstad."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, verdict
from pitviper.arrays import Frame
from pitviper.data import Dataset, open_dataset
from pitviper.data.checks.leaks import Fingerprints, Leak, LeakFinder, refuse_leaks
from pitviper.data.checks.similarity import THUMBNAIL_LENGTH, nearest

LARGE = 20_000


class Disguised(Dataset):
    """Some of a dataset's frames, altered, and under names that say nothing."""

    def __init__(self, source: Dataset, indices: Sequence[int], alter: Callable[[Frame], Frame] = lambda f: f) -> None:
        self.location, self._source, self._indices, self._alter = source.location, source, indices, alter
        self.samples = [replace(source.samples[i], name=f"{i}", sequence=None, frame=None) for i in indices]

    def pixels(self, index: int) -> Frame:
        return self._alter(self._source.frame(self._indices[index]))

    def content_digest(self) -> str:
        return self._source.digest


def jpeg(quality: int) -> Callable[[Frame], Frame]:
    return lambda frame: cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def search_over_reading(dataset: Dataset) -> float:
    """Only the search among thumbnails compares all pairs. Its cost for two large sets, over that of reading them."""
    started_s = time.process_time()
    Fingerprints(dataset)
    reading_s = (time.process_time() - started_s) * 2 * LARGE / len(dataset)
    real, val = np.random.default_rng(0).standard_normal((2, LARGE, THUMBNAIL_LENGTH), np.float32)
    started_s = time.process_time()
    nearest(val, real, 8)
    search_s = time.process_time() - started_s
    print(f"       {LARGE:,} frames a side: {search_s:.0f} CPU seconds to search, and {reading_s:.0f} to read")
    return search_s / reading_s


def main() -> int:
    train, val = open_dataset(HALMSTAD / "train"), open_dataset(HALMSTAD / "val")
    started_s = time.process_time()
    refuse_leaks(train, val)
    met = [verdict("CPU seconds to pass train against val", time.process_time() - started_s, at_most=10)]
    met.append(verdict("searching all pairs, over reading them", search_over_reading(train), at_most=1))

    # The thresholds were set on train, so val shows how they carry over.
    for dataset in (train, val):
        prints, everything = Fingerprints(dataset), range(len(dataset))
        sequences = [str(sample.sequence) for sample in dataset.samples]

        def leaks_of(other: Dataset, among: Sequence[int], prints: Fingerprints = prints) -> list[Leak]:
            return LeakFinder(prints, Fingerprints(other)).between(among, range(len(other)))

        copied = everything[::9]
        for name, alter in {
            "JPEG 90": jpeg(90),
            "JPEG 50": jpeg(50),
            "416x416 JPEG 75": lambda frame: jpeg(75)(cv2.resize(frame, (416, 416))),
            "inverted, at lower gain": lambda frame: 230 - cv2.convertScaleAbs(frame, alpha=0.8),
        }.items():
            found = sum(leak.same_frame for leak in leaks_of(Disguised(dataset, copied, alter), everything))
            met.append(verdict(f"{dataset.name}: single frames found as {name}", found / len(copied), at_least=0.95))

        clips = sorted(set(sequences))[::3]
        found = 0
        for clip in clips:
            frames = [index for index in everything if sequences[index] == clip]
            found += bool(leaks_of(Disguised(dataset, frames[1::2]), sorted(set(everything) - set(frames[1::2]))))
        print(f"       {dataset.name}: renamed clips found from other frames, 1 to 2 s apart: {found} of {len(clips)}")

        flagged = Counter[str]()
        for clip in clips:
            frames = [index for index in everything if sequences[index] == clip]
            leaks = LeakFinder(prints, prints).between(sorted(set(everything) - set(frames)), frames)
            steps = {abs(int(sequences[leak.real][-3:]) - int(clip[-3:])) for leak in leaks}
            flagged.update("next" if step == 1 else "other" for step in steps)
        # The source cut long recordings into clips, so a clip can run on into the next.
        print(f"       {dataset.name}: clips that match the next or previous clip: {flagged['next']} of {len(clips)}")
        met.append(verdict(f"{dataset.name}: clips that match any other clip", flagged["other"], at_most=0))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
