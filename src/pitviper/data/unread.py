"""The files of a folder or archive that are neither image nor video to Pitviper, each with the cause."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pitviper.data.media.npy import NPY_SUFFIX
from pitviper.data.tree import Tree, suffix_of
from pitviper.errors import InputError

_EXPORT = "export it as 16-bit TIFF frames, or as a video"
_RADIOMETRIC = f"a radiometric file in its camera maker's own format; {_EXPORT}"
_ARCHIVE = "an archive; unpack it"
_OTHER_VIDEO = "a video in a format that Pitviper does not read; convert it to MP4"
_OTHER_PICTURE = "a picture in a format that Pitviper does not read; convert it to PNG or TIFF"
_FOOTAGE = {
    ".seq .csq .fff .ats .sfmov .ptw .ravi .is2 .is3 .irb .iri .irg .irv .hcc .bmt .tmc": _RADIOMETRIC,
    ".raw .yuv .y16 .y8 .gray .nv12": "bare pixels, of no stated size or depth; save them as .npy or as 16-bit TIFF",
    ".npz": "an archive of NumPy arrays; save the frames alone as .npy",
    ".h5 .hdf5 .fits .fit .bag .mcap .db3": f"a container of recorded data; {_EXPORT}",
    ".zip .7z .rar .tar .gz .tgz .bz2 .xz .zst": _ARCHIVE,
    ".ogv .rm .rmvb .nut .y4m .ivf .dv .cine .ser .ifv .g64 .g64x .irf .h266 .vvc": _OTHER_VIDEO,
    ".avif .heic .heif .jp2 .j2k .jxl .dng .exr .hdr .gif .pfm .tga .dcm": _OTHER_PICTURE,
}
_CAUSES = {suffix: cause for suffixes, cause in _FOOTAGE.items() for suffix in suffixes.split()}
_LABELS = frozenset({".csv", ".json", ".mat", ".names", ".tsv", ".txt", ".xml", ".yaml", ".yml"})
#: Documents, sound, weights, caches, and the previews that cameras keep beside a recording.
_NO_FOOTAGE = frozenset({
    ".aac", ".cache", ".db", ".dll", ".docx", ".exe", ".idx", ".log", ".lrf", ".lrv", ".mp3", ".onnx", ".pdf", ".pptx",
    ".pt", ".pth", ".safetensors", ".srt", ".thm", ".wav", ".xlsx",
})  # fmt: skip
#: How files begin that have lost their ending, or were given another.
_SIGNATURES = {
    rb"FFF\0": _RADIOMETRIC,
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "an image under another ending; rename it to .png, .jpg or .tif",
    rb"....ftyp|\x1aE\xdf\xa3|RIFF....AVI |\0\0\0?\x01[\x09\x27\x40\x46\x47\x67\xba]|DHAV|DAHUA|IMKH|FLV\x01"
    rb"|G(?=.{0,186}\0)(.{187}G){3}": "a video under another ending; rename it to .mp4",
    rb"\x93NUMPY": "a NumPy array under another ending; rename it to .npy",
}
#: A binary file of no known kind may be footage if it has room for one frame of the smallest cameras, 80x60.
_LEAST_FOOTAGE_BYTES = 80 * 60 * 2


@dataclass(frozen=True)
class Unread:
    name: str
    #: What the file is and, for footage, how to make it readable. It follows "FILE: " in a message.
    cause: str
    #: Whether it holds, or may hold, frames that nobody has looked at.
    is_footage: bool = False
    #: Whether its ending is that of label files, which a dataset's layout may have read.
    may_be_labels: bool = False


def unread_files(tree: Tree) -> Iterator[Unread]:
    """Everything in the tree but `tree.images` and `tree.videos`."""
    read = {*tree.images, *tree.videos}
    for name in tree.own_outputs:
        yield Unread(name, "a folder that Pitviper wrote, which is read only when it is given itself")
    for name in tree.names:
        if name not in read:
            yield why_unread(tree, name)


def why_unread(tree: Tree, name: str) -> Unread:
    suffix = suffix_of(name)
    if suffix in _LABELS:
        return Unread(name, "labels or text", may_be_labels=True)
    if suffix == NPY_SUFFIX:
        return Unread(name, "an array that holds no frames, or repeats the image of the same name")
    if suffix in _CAUSES:
        return Unread(name, _CAUSES[suffix], is_footage=True)
    if suffix not in _NO_FOOTAGE:
        try:
            with tree.open(name) as file:
                start = file.read(_LEAST_FOOTAGE_BYTES)
        except (InputError, OSError):
            return Unread(name, "cannot be opened; mend or remove it", is_footage=True)
        for signature, cause in _SIGNATURES.items():
            if re.match(signature, start, re.DOTALL):
                return Unread(name, cause, is_footage=True)
        if len(start) == _LEAST_FOOTAGE_BYTES and b"\0" in start:
            cause = f"of no kind that Pitviper knows; if it is footage, {_EXPORT}, and otherwise move it away"
            return Unread(name, cause, is_footage=True)
    return Unread(name, "neither an image nor a video")
