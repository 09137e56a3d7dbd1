"""Streaming the frames of whatever a user names as a SOURCE."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Protocol

from pitviper.arrays import Pixels
from pitviper.data import limits
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.findings import Findings
from pitviper.data.media.ahead import read_ahead
from pitviper.data.media.images import decode_image
from pitviper.data.media.video import read_video
from pitviper.data.names import SEQUENCE_INFERRED
from pitviper.data.opening import open_dataset, tree_of
from pitviper.data.tree import IMAGE_SUFFIXES, Tree
from pitviper.data.unread import unread_files, why_unread
from pitviper.errors import InputError, as_user_error
from pitviper.specs.data import ReadOptions
from pitviper.store.manifest import is_output

_LABEL_FILES = (".json", ".yaml", ".yml")
#: A larger number in a file's name is a date or a time, and counts no frames.
_MOST_NAMED_FRAME = 10**7


@dataclass(frozen=True, eq=False)
class SourceFrame:
    #: The file's name, relative to the folder that was given; in a stored dataset, the sample's name.
    source: str
    #: 0-based within a video or a dataset's sequence, and 0 for an image.
    frame: int
    #: White-hot grey at the stored depth, uint8 or uint16 [H, W].
    pixels: Pixels
    #: Frames a second, and the time in seconds; None where the source does not state them.
    frame_rate: float | None = None
    time_s: float | None = None
    #: The recording: a video's name, a dataset's sequence, or else the folder that holds the image.
    sequence: str = ""
    #: Its place in that recording, from 0, counting frames that were thinned out or could not be read.
    position: int = 0
    is_video: bool = False
    #: Whether it is known to be one of a camera's successive frames, and no unrelated still.
    is_footage: bool = False


class Part(Protocol):
    """A file or a dataset that has been listed and not yet read. It can be pickled, for another process to read."""

    @property
    def recording(self) -> str:
        """Neighbours with the same one must be searched in turn."""

    def frames(self, findings: Findings) -> Iterator[SourceFrame]:
        """What cannot be read goes into `findings`."""


def read_source(path: Path, options: ReadOptions | None = None) -> Iterator[SourceFrame]:
    """Every frame of an image, a video, a folder or zip archive of either, or a dataset. Labels are not read.

    What cannot be read is an InputError, after all the frames that can.
    """
    findings = Findings()
    yield from read_sources([path], options or ReadOptions(), findings)
    if failures := findings.failures():
        raise InputError(failures[0])


def read_sources(paths: Sequence[Path], options: ReadOptions, findings: Findings) -> Iterator[SourceFrame]:
    """As `read_source`, but what cannot be read goes into `findings`."""
    for part in list_parts(paths, options, findings):
        yield from part.frames(findings)


def list_parts(
    paths: Sequence[Path], options: ReadOptions, findings: Findings, by_recording: bool = False
) -> list[Part]:
    """All that the sources hold, in the order of reading.

    Several sources' frames are named from the folder that holds them all. `by_recording` keeps the stills of a
    folder together even where a video's name falls among theirs.
    """
    prefixes = _prefixes(paths)
    #: Stills that are given one by one, as by a wildcard, are a recording as they would be in their folder.
    positions: Counter[str] = Counter()
    if by_recording:
        recordings = [str(path.parent if path.suffix.lower() in IMAGE_SUFFIXES else path) for path in prefixes]
        given = list(prefixes.items())
        prefixes = dict(given[index] for index in _gathered(recordings))
    parts: list[Part] = []
    for path, prefix in prefixes.items():
        with _failing_alone(str(path), findings):
            if is_output(path) or not path.exists() or options.split or path.suffix.lower() in _LABEL_FILES:
                parts.append(_DatasetPart(path, prefix, options))
            else:
                parts += _file_parts(_tree(path, findings), prefix, options, findings, positions, by_recording)
    return parts


def by_recordings(parts: Sequence[Part]) -> list[list[Part]]:
    """Runs of parts, each of which can be searched without the others."""
    return [list(run) for _, run in groupby(parts, key=lambda part: part.recording)]


@dataclass(frozen=True, slots=True)
class _FilePart:
    tree: Tree
    name: str
    options: ReadOptions
    #: These three are as in `SourceFrame`, where the recording is `sequence`.
    source: str
    recording: str
    position: int

    def frames(self, findings: Findings) -> Iterator[SourceFrame]:
        with _failing_alone(self.tree.where(self.name), findings):
            yield from self._video(findings) if self.tree.is_video(self.name) else [self._still(findings)]

    def _video(self, findings: Findings) -> Iterator[SourceFrame]:
        for number, frame in enumerate(read_ahead(read_video(self.tree, self.name, self.options))):
            for remark in frame.remarks:
                findings.remark(self.source, remark)
            timing = (frame.frame_rate, frame.time_s)
            yield SourceFrame(
                self.source, number, frame.pixels, *timing, self.recording, number, is_video=True, is_footage=True
            )

    def _still(self, findings: Findings) -> SourceFrame:
        remarks: list[str] = []
        encoded = self.tree.read(self.name, limits.MAX_IMAGE_BYTES)
        pixels = decode_image(encoded, self.options, self.tree.where(self.name), remarks=remarks)
        for remark in remarks:
            findings.remark(self.source, remark)
        return SourceFrame(self.source, 0, pixels, sequence=self.recording, position=self.position)


@dataclass(frozen=True)
class _DatasetPart:
    path: Path
    #: It goes before the names of the frames and of their sequences.
    recording: str
    options: ReadOptions

    def frames(self, findings: Findings) -> Iterator[SourceFrame]:
        with _failing_alone(str(self.path), findings):
            for frame in _dataset_frames(open_dataset(self.path, self.options.for_pixels()), findings):
                source, sequence = (_join(self.recording, name) for name in (frame.source, frame.sequence))
                yield replace(frame, source=source, sequence=sequence)


def _join(prefix: str, name: str) -> str:
    return "/".join(filter(None, (prefix, name)))


def _prefixes(paths: Sequence[Path]) -> dict[Path, str]:
    """Each source once, with what goes before the names of its frames."""
    # Links keep their own names.
    given = {Path(os.path.normpath(path.absolute())): path for path in paths}
    if len(given) == 1:
        return {paths[0]: ""}
    root = os.path.commonpath([place.parent for place in given])
    prefixes = {}
    for place, path in given.items():
        if outer := next((given[folder] for folder in place.parents if folder in given), None):
            raise InputError(f"{path}: lies in {outer}, which is given too; give one of the two")
        is_one_file = place.is_file() and place.suffix.lower() not in (".zip", *_LABEL_FILES)
        prefixes[path] = "/".join((place.parent if is_one_file else place).relative_to(root).parts)
    return prefixes


def _gathered(recordings: Sequence[object]) -> list[int]:
    """The indices in their order, but that each recording's follow its first."""
    firsts: dict[object, int] = {}
    for index, recording in enumerate(recordings):
        firsts.setdefault(recording, index)
    return sorted(range(len(recordings)), key=lambda index: firsts[recordings[index]])


@contextmanager
def _failing_alone(where: str, findings: Findings) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        findings.fail(where, as_user_error(error) or InputError(f"{where}: cannot be read ({error}); copy it again"))


def _tree(path: Path, findings: Findings) -> Tree:
    """The source's files, of which those that are no image or video are told of here."""
    if not path.is_dir() and path.suffix.lower() != ".zip":
        tree = Tree(path.parent, [path.name])
        if not path.is_file():
            raise InputError(f"{path}: a pipe or a device; save its footage as a file, or give it to `pitviper serve`")
        if not (tree.images or tree.videos):
            unread = why_unread(tree, path.name)
            fix = "" if unread.is_footage else "; give an image, a video, a zip archive or a folder"
            raise InputError(f"{path}: {unread.cause}{fix}")
        return tree
    tree, has_footage = tree_of(path), False
    for unread in unread_files(tree):
        where = tree.where(unread.name)
        if unread.is_footage:
            has_footage = True
            findings.fail(where, InputError(f"{where}: not read: {unread.cause}"))
        else:
            findings.remark(where, f"not searched: {unread.cause}")
    if not (tree.images or tree.videos or has_footage):
        raise InputError(f"{path}: holds no images or videos that Pitviper reads; check the path")
    return tree


def _file_parts(
    tree: Tree, prefix: str, options: ReadOptions, findings: Findings, positions: Counter[str], by_recording: bool
) -> Iterator[Part]:
    readable = {*tree.images, *tree.videos}
    names = [name for name in tree.names if name in readable]
    findings.paths += [tree.root / name for name in names]
    recordings = [_join(prefix, name if tree.is_video(name) else posixpath.dirname(name)) for name in names]
    for index in _gathered(recordings) if by_recording else range(len(names)):
        name, recording = names[index], recordings[index]
        yield _FilePart(tree, name, options, _join(prefix, name), recording, positions[recording])
        positions[recording] += 1


def _dataset_frames(dataset: Dataset, findings: Findings) -> Iterator[SourceFrame]:
    """An alarm store has its cameras' frames in turn, so each sequence's are gathered."""
    findings.paths += dataset.paths()
    for note in dataset.notes:
        findings.remark(str(dataset.location), note)
    firsts: dict[str, Sample] = {}
    before: dict[str, int] = {}
    for index in _gathered([sample.sequence for sample in dataset.samples]):
        sample = dataset.samples[index]
        sequence = sample.sequence or ""
        position = _position(sample, firsts.setdefault(sequence, sample))
        position = before[sequence] = max(position, before.get(sequence, -1) + 1)
        is_footage = bool(sequence) and sample.frame is not None
        # Alarm frames have the camera's own timestamp.
        stated_s = sample.meta.get("timestamp_s") if sample.time_s is None else sample.time_s
        time_s = stated_s if is_footage else None
        with _failing_alone(sample.name, findings):
            pixels = dataset.pixels(index)
            yield SourceFrame(
                sample.name, sample.frame or 0, pixels, None, time_s, sequence, position, is_footage=is_footage
            )


def _position(sample: Sample, first: Sample) -> int:
    """0 where it is not known. Numbers in file names may start anywhere, so they count from the sequence's first."""
    if sample.frame is None or sample.frame > _MOST_NAMED_FRAME:
        return 0
    is_stated = sample.sequence and not sample.meta.get(SEQUENCE_INFERRED)
    return sample.frame - (0 if is_stated else first.frame or 0)
