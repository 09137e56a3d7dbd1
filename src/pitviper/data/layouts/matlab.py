"""The `groundTruth` files of MATLAB's Video Labeler, in which the Halmstad set is labelled.

SciPy does not decode MATLAB objects, but it hands over the workspace in which their properties are saved. There
the labels are a plain struct array, with a row for each frame and a field for each class. (mat-io decodes the whole
object, but needs NumPy 2, which Blender on Python 3.11 rules out.)
"""

import io
import struct
import warnings
import zlib

import numpy as np

from pitviper.arrays import Array
from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Reader, four_numbers, number
from pitviper.data.layouts.shapes import centred_xywh, rotated_xywh
from pitviper.errors import InputError

_HEADER_BYTES = 128
#: An element's type and length.
_TAG = struct.Struct("<II")
_COMPRESSED = 15
_WORKSPACE = "__function_workspace__"
#: MATLAB lists a video's frames by their times, so its count can differ from a decoder's.
_FRAME_COUNT_SLACK = 0.1


def label(reader: Reader, name: str, entries: list[Entry]) -> list[Entry]:
    where = reader.tree.where(name)
    rows = _label_data(reader.tree.read(name, limits.MAX_MATLAB_BYTES), where)
    entries = reader.aligned(entries, len(rows), where, _FRAME_COUNT_SLACK)
    for row_number, (entry, row) in enumerate(zip(entries, rows, strict=False), 1):
        for class_name in rows.dtype.names or ():
            if class_name == "Time":
                continue
            place, boxes = f"{where}, row {row_number}, {class_name}", row[class_name]
            if boxes.dtype.names and "Position" in boxes.dtype.names:
                # Labels with attributes are structs.
                boxes = np.array(
                    [position.ravel() for position in boxes["Position"].ravel() if position.size in (4, 5)]
                )
            if boxes.size and (boxes.dtype.kind not in "fiu" or boxes.ndim != 2 or boxes.shape[1] not in (4, 5)):
                reader.notes.count("MATLAB labels dropped, as they are not rectangles", place)
                continue
            for box in boxes.tolist() if boxes.size else ():
                x, y, w, h = four_numbers(box[:4], place, "a rectangle")
                if len(box) == 5:
                    # A rotated rectangle is its centre, its size and its yaw in degrees.
                    x, y, w, h = rotated_xywh(centred_xywh(x, y, w, h), number(box[4], place, "the yaw"))
                entry.add(place, class_name.lower(), x - 1, y - 1, w, h)
    return entries


def _label_data(data: bytes, where: str) -> Array:
    from scipy.io import loadmat

    if data[_HEADER_BYTES - 4 : _HEADER_BYTES] != b"\x00\x01IM":
        raise InputError(f"{where}: not a MATLAB file of version 7; in MATLAB, run save(FILE, 'gTruth', '-v7')")
    try:
        with warnings.catch_warnings(action="ignore"):
            workspace = loadmat(io.BytesIO(_unpacked(data, where)))[_WORKSPACE].tobytes()
            # The workspace is a MAT file behind a short header. Its first element holds all objects' properties.
            first = workspace[8 : 8 + _TAG.size + _TAG.unpack_from(workspace, 8)[1]]
            objects = loadmat(io.BytesIO(_unpacked(data[:_HEADER_BYTES] + first, where)))[_WORKSPACE]
        properties = objects["MCOS"][0, 0][0][-1].ravel()
        (truth,) = (value for value in properties if value.size == 1 and "LabelData" in (value.dtype.names or ()))
        rows = truth["LabelData"].item().ravel()
        if "Time" not in rows.dtype.names:
            raise KeyError("Time")
    except InputError:
        raise
    except Exception as error:  # SciPy's parser raises nearly every kind of error on a damaged file.
        raise InputError(
            f"{where}: damaged, or not one video's groundTruth from MATLAB's Video Labeler ({error!r:.80}); "
            "copy it again, or write the labels as MOT CSV"
        ) from None
    return rows


def _unpacked(data: bytes, where: str) -> bytes:
    """The file with its compressed elements expanded, up to the limit, which SciPy would not keep to."""
    result, position = bytearray(data[:_HEADER_BYTES]), _HEADER_BYTES
    while position < len(data):
        kind, length = _TAG.unpack_from(data, position)
        element = data[position : position + _TAG.size + length]
        position += len(element)
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            element = stream.decompress(element[_TAG.size :], limits.MAX_MATLAB_BYTES + 1)
            if not stream.eof and len(element) <= limits.MAX_MATLAB_BYTES:
                raise EOFError("the file is cut short")
        result += element
        if len(result) > limits.MAX_MATLAB_BYTES:
            raise InputError(
                f"{where}: unpacks to over the limit of {limits.MAX_MATLAB_BYTES:,} bytes; split the video"
            )
    return bytes(result)
