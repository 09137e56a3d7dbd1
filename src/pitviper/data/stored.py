"""Pitviper's own dataset format.

A stored dataset is `manifest.json`, and WebDataset-style tar shards of `KEY.png` and `KEY.json`. The manifest has a
`format_version`, and the spec and input digests that made it. Shards are checked against their SHA-256 digests on
opening or, above 250 MB, as each is first read.

A rendered frame's `meta` holds the lens, weather, camera and motion, and each target's airframe, range, pose,
temperatures, tight box and `seen_by` (`appearance` or `motion`). Its ignored boxes are in `sample.ignored`.
"""

import hashlib
import io
import json
import re
import struct
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array, Pixels
from pitviper.boxes import as_boxes
from pitviper.data import limits
from pitviper.data.classes import rename_classes
from pitviper.data.dataset import Dataset, Ignored, Sample, stated_time_s
from pitviper.data.media.images import check_frame_size
from pitviper.data.notes import Notes
from pitviper.data.shards import Shard, open_shards
from pitviper.data.timeline import Moment
from pitviper.errors import InputError
from pitviper.specs.data import ImportSpec, ReadOptions
from pitviper.store.manifest import digest_of, output_digest, read_manifest

#: In the manifest of a copy that was made for a server: the digest of the user's own dataset, as it was read.
#: The copy takes that identity, and the options for reading do not apply to it again.
STANDS_FOR = "stands_for"
#: The signature, width, height and bits a pixel.
_PNG_HEADER = struct.Struct(">4s12xIIB")
#: After the key of a later sample: an unlabelled frame of its sequence, with its time in microseconds.
_EARLIER_FRAME = re.compile(r"at(-?[0-9]+)us\.png")


class ShardWriter:
    """Writes samples to one tar shard. The same samples always give the same bytes."""

    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self._images = self._empty_images = 0
        self._boxes: Counter[str] = Counter()

    def add(self, index: int, sample: Sample, pixels: Pixels, layers: Mapping[str, Pixels] | None = None) -> None:
        """Store a sample under a key made from `index`, which must be unique in the dataset.

        `layers` are further images of the same sample, stored as KEY.NAME.png.
        """
        key = f"{index:09d}"
        self._add_file(f"{key}.json", json.dumps(sample_to_json(sample), allow_nan=False).encode())
        self._add_file(f"{key}.png", _encode_grey(pixels))
        for name, layer in (layers or {}).items():
            self._add_file(f"{key}.{name}.png", _encode_grey(layer))
        self._images += 1
        self._empty_images += not sample.labels
        self._boxes.update(sample.labels)

    def add_earlier(self, index: int, time_s: float, pixels: Pixels) -> None:
        """Store an unlabelled frame with the sample of this `index`, which needs a `sequence` and a `time_s`.

        It is part of the past of every later sample of that sequence. Add it just before or just after the sample.
        """
        self._add_file(f"{index:09d}.at{round(time_s * 1e6)}us.png", _encode_grey(pixels))

    @property
    def summary(self) -> dict[str, Any]:
        return {"images": self._images, "empty_images": self._empty_images, "boxes": dict(self._boxes)}

    def _add_file(self, name: str, data: bytes) -> None:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        self._archive.addfile(member, io.BytesIO(data))


def shard_name(shard: int) -> str:
    return f"shard-{shard:05d}.tar"


@contextmanager
def shard_writer(file: Any) -> Iterator[ShardWriter]:
    """Use as `with task.writer(shard_name(task.shard)) as file, shard_writer(file) as shard:`."""
    # With so large a buffer, a picture is written in one piece.
    with tarfile.TarFile(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT, copybufsize=2**20) as archive:
        yield ShardWriter(archive)


def dataset_fields(summaries: Iterable[Mapping[str, Any]], labelled: bool = True) -> dict[str, Any]:
    """The manifest's fields, from each shard's `ShardWriter.summary`."""
    fields: dict[str, Any] = {"labelled": labelled, "images": 0, "empty_images": 0}
    boxes: Counter[str] = Counter()
    for summary in summaries:
        fields["images"] += summary["images"]
        fields["empty_images"] += summary["empty_images"]
        boxes.update(summary["boxes"])
    return {**fields, "boxes": dict(sorted(boxes.items()))}


def encode_png(pixels: Pixels) -> bytes:
    # OpenCV's default (run-length strategy, level 1) is several times faster than Pillow's on noisy frames.
    return cv2.imencode(".png", pixels)[1].tobytes()


def _encode_grey(pixels: Pixels) -> bytes:
    """A PNG in a quarter of OpenCV's time, and of about the same size. Its level 1 is a deflate made for pictures."""
    # Imported only now, since it loads NVIDIA's compiler wherever that is installed.
    import kornia_rs

    return kornia_rs.image.Image.frombuffer(pixels[..., None]).encode("png", compress_level=1)


def _decode_grey(data: bytes, width: int, height: int, bits: int) -> Pixels | None:
    """In less than half of OpenCV's time. None if the PNG is damaged, or is not grey."""
    import kornia_rs

    decode = kornia_rs.io.decode_image_png_u16 if bits == 16 else kornia_rs.io.decode_image_png_u8
    try:
        return decode(data, (height, width), "mono")[..., 0]
    except Exception:  # It raises nothing narrower.
        return None


def sample_to_json(sample: Sample) -> dict[str, Any]:
    return sample_identity(sample) | ({} if sample.time_s is None else {"time_s": sample.time_s})


def sample_identity(sample: Sample) -> dict[str, Any]:
    """What a digest covers. A frame's time follows from its video or its `meta`, which are covered."""
    values = {
        "name": sample.name,
        "size_wh": list(sample.size_wh),
        **_targets_to_json(sample),
        "sequence": sample.sequence,
        "frame": sample.frame,
        "site": sample.site,
        "meta": dict(sample.meta),
    }
    return values | ({"ignored": _targets_to_json(sample.ignored)} if sample.ignored else {})


def _targets_to_json(targets: Sample | Ignored) -> dict[str, Any]:
    return {
        "boxes_xyxy": targets.boxes_xyxy.tolist(),
        "labels": list(targets.labels),
        "track_ids": None if targets.track_ids is None else list(targets.track_ids),
    }


def _targets_from_json(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "boxes_xyxy": as_boxes(values["boxes_xyxy"]),
        "labels": tuple(values["labels"]),
        "track_ids": None if values["track_ids"] is None else tuple(values["track_ids"]),
    }


def sample_from_json(values: Mapping[str, Any]) -> Sample:
    width, height = values["size_wh"]
    return Sample(
        name=values["name"],
        size_wh=(width, height),
        **_targets_from_json(values),
        sequence=values["sequence"],
        frame=values["frame"],
        site=values["site"],
        meta=values["meta"],
        time_s=values.get("time_s", stated_time_s(values["meta"]) if values["sequence"] else None),
        ignored=Ignored(**_targets_from_json(values["ignored"])) if "ignored" in values else Ignored(),
    )


class StoredDataset(Dataset):
    """A stored dataset, read in place: nothing is ever extracted from its shards."""

    def __init__(self, location: Path, options: ReadOptions | None = None) -> None:
        self.location = location
        self.manifest = read_manifest(location, "dataset")
        self.options = ReadOptions() if options is None or STANDS_FOR in self.manifest else options
        self.labelled = self.manifest["labelled"]
        samples: list[Sample] = []
        #: For each sample, its shard and each image's offset and length, by extension.
        self._places: list[tuple[Shard, dict[str, tuple[int, int]]]] = []
        notes = Notes()
        for shard in open_shards(location, self.manifest, notes):
            samples += self._index_shard(shard)
        self.samples = rename_classes(samples, self.options.class_map, notes)
        self._renamed = any(new is not old for new, old in zip(self.samples, samples, strict=True))
        # One set of options serves all of a command's datasets, of which only some may be the camera's own files.
        settled = self.manifest.get("white_hot", self.manifest["job"]["step"] != ImportSpec.step)
        self._inverted = self.options.black_hot and not settled
        self.white_hot = settled or self._inverted
        self.notes = notes.lines()
        if self.options.black_hot and settled:
            self.notes.append("already white-hot, so --black-hot does not apply to it")

    def pixels(self, index: int) -> Pixels:
        return self._white_hot_pixels(index, "png")

    def pixel_digest(self, index: int) -> str:
        return self._image_digest(index, "png")

    def layer(self, index: int, name: str) -> Pixels | None:
        """A further image of the sample, or None if it has no such layer."""
        return self._decode(index, f"{name}.png") if f"{name}.png" in self._places[index][1] else None

    def content_digest(self) -> str:
        stored = self.manifest.get(STANDS_FOR) or output_digest(self.manifest)
        changes = [self._inverted, self._renamed and self.options.class_map]
        return digest_of([stored, *changes]) if any(changes) else stored

    def _moments(self) -> Iterator[tuple[str, Moment]]:
        yield from super()._moments()
        for index, (sample, (_, images)) in enumerate(zip(self.samples, self._places, strict=True)):
            for extension in images:
                if sample.sequence is not None and (earlier := _EARLIER_FRAME.fullmatch(extension)):
                    pixels = partial(self._white_hot_pixels, index, extension)
                    digest = partial(self._image_digest, index, extension)
                    yield sample.sequence, Moment(int(earlier[1]) / 1e6, pixels, digest)

    def _white_hot_pixels(self, index: int, extension: str) -> Pixels:
        pixels = self._decode(index, extension)
        return np.invert(pixels) if self._inverted else pixels

    def _image_digest(self, index: int, extension: str) -> str:
        return f"{hashlib.sha256(self._bytes(index, extension).data).hexdigest()} {self._inverted}"

    def _index_shard(self, shard: Shard) -> list[Sample]:
        samples = []
        places: dict[str, dict[str, tuple[int, int]]] = {}
        try:
            with shard.open() as file:
                with tarfile.open(fileobj=file, mode="r:") as archive:
                    for member in archive:
                        if member.size > limits.MAX_IMAGE_BYTES:
                            raise ValueError(f"{member.name} is over {limits.MAX_IMAGE_BYTES:,} bytes")
                        key, _, extension = member.name.partition(".")
                        places.setdefault(key, {})[extension] = (member.offset_data, member.size)
                for files in places.values():
                    offset, length = files.pop("json")
                    file.seek(offset)
                    samples.append(sample_from_json(json.loads(file.read(length))))
                    self._places.append((shard, files))
        except (tarfile.TarError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{shard.path}: damaged ({error!r}); copy the dataset again or make it again") from None
        return samples

    def _bytes(self, index: int, extension: str) -> Array:
        shard, files = self._places[index]
        offset, length = files.get(extension, (0, 0))
        return np.frombuffer(shard.read(offset, length), np.uint8)

    def _decode(self, index: int, extension: str) -> Pixels:
        shard, data, pixels = self._places[index][0].path, self._bytes(index, extension), None
        if len(data) > _PNG_HEADER.size and (header := _PNG_HEADER.unpack_from(data.data))[0] == b"\x89PNG":
            check_frame_size(header[1], header[2], f"{shard}: {self.samples[index].name}")
            pixels = _decode_grey(data.tobytes(), *header[1:])
        if pixels is None:
            raise InputError(f"{shard}: {self.samples[index].name} is damaged; copy the dataset again or make it again")
        return pixels
