"""Whether the data commands take time in proportion to the frames, and no more memory for their pixels."""

import json
import tempfile
from pathlib import Path

import av
import numpy as np

from benchmarks.common import Cost, pitviper, verdict
from pitviper.data.stored import encode_png

FEW, MANY = 2_000, 20_000
WIDTH, HEIGHT = 160, 128
BOX_XYWH = (40, 30, 8, 6)
#: Decoding costs the same for a repeated picture, and making the inputs stays quick.
PICTURES = np.random.default_rng(0).integers(80, 88, (50, HEIGHT, WIDTH), np.uint8)


def write_coco(folder: Path, count: int) -> None:
    files = [encode_png(picture) for picture in PICTURES]
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for index in range(count):
        name = f"flight{index // 100}_f{index % 100:04d}.png"
        (folder / "images" / name).write_bytes(files[index % len(files)])
        images.append({"id": index, "file_name": name, "width": WIDTH, "height": HEIGHT})
        annotations.append({"id": index, "image_id": index, "category_id": 1, "bbox": BOX_XYWH})
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "drone"}]}
    (folder / "annotations.json").write_text(json.dumps(document))


def write_video(folder: Path, count: int) -> None:
    folder.mkdir()
    with av.open(str(folder / "flight.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast"}, width=WIDTH, height=HEIGHT)
        for index in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURES[index % len(PICTURES)], "gray")))
        container.mux(stream.encode())
    box = ",".join(map(str, BOX_XYWH))
    (folder / "flight.csv").write_text("".join(f"{frame},1,{box},1,drone\n" for frame in range(1, count + 1)))


def costs_of(count: int, folder: Path) -> dict[str, Cost]:
    coco, stored, yolo, video = (folder / name for name in ("coco", "stored", "yolo", "video"))
    write_coco(coco, count)
    write_video(video, count)
    return {
        "import COCO": pitviper("data", "import", coco, "--out", stored),
        "export stored to YOLO": pitviper("data", "export", stored, "--format", "yolo", "--out", yolo),
        "stats of YOLO": pitviper("data", "stats", yolo),
        "stats of a video": pitviper("data", "stats", video),
    }


def main() -> int:
    start_s = pitviper("--version").cpu_s
    costs = []
    for count in (FEW, MANY):
        with tempfile.TemporaryDirectory() as folder:
            costs.append(costs_of(count, Path(folder)))
    met = []
    for name, few in costs[0].items():
        many = costs[1][name]
        print(
            f"       {name}: {few.cpu_s:.1f} and {many.cpu_s:.1f} CPU seconds, "
            f"{few.peak_mb:.0f} and {many.peak_mb:.0f} MB, for {FEW:,} and {MANY:,} frames"
        )
        # Left in, the time to start would hide a slowdown.
        slowdown = ((many.cpu_s - start_s) / MANY) / ((few.cpu_s - start_s) / FEW)
        met.append(verdict(f"{name}: time a frame, many over few", slowdown, at_most=1.5))
        # Labels are held in memory. Holding the pixels too would add a whole frame's size for each.
        added_kb = (many.peak_mb - few.peak_mb) * 1024 / (MANY - FEW)
        met.append(verdict(f"{name}: kB of memory for each further frame", added_kb, at_most=WIDTH * HEIGHT / 1024 / 4))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
