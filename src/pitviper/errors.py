"""Errors that end in one line for the user, and the exit code of each."""

import errno
import re
import sys

#: The user and password of an address. `Path` drops one of its slashes, and messages show the form with these words.
_USER_AND_PASSWORD = re.compile(r"(\w://?)(?!USER:PASSWORD@)[^\s/:]{0,256}:\S{0,256}@")


class PitviperError(Exception):
    """A failure whose message says all that the user needs; no traceback is shown."""

    exit_code = 1

    def __str__(self) -> str:
        """A camera's address may be given wherever a path may, and any message may quote a path."""
        return _USER_AND_PASSWORD.sub(r"\1...@", super().__str__())


class InputError(PitviperError):
    """Bad input. The message names the file or key, the cause and the fix."""

    exit_code = 2


class NotFoundError(InputError):
    """A request names a job or a file that a server does not have."""


class ForbiddenError(InputError):
    """A request names a location that it may not use."""


class ConflictError(InputError):
    """An output is another job's, or is in use."""


class UnavailableError(PitviperError):
    """A server does not answer. The same call may work later."""


class LimitError(PitviperError):
    """A server has as much work as it takes."""


class MissingExtraError(PitviperError):
    """A step needs a package that the base install leaves out."""

    def __init__(self, module: str, extra: str) -> None:
        fix = f"install Pitviper with its '{extra}' extra (pip install '.[{extra}]' in a checkout)"
        if extra in ("render", "analyzer", "trainer", "inference"):
            fix += ", or with 'local', which has all that `run` and `serve` need"
        if module == "bpy" and sys.version_info[:2] == (3, 12):
            fix = f"Blender has no wheel for Python 3.12, so use 3.11 or 3.13, and {fix}"
        if module == "detectron2":
            fix = "run scripts/tools/detectron2.sh DIR in a checkout, and set PITVIPER_PYTHON_DETECTRON2=DIR/bin/python"
        super().__init__(f"this step needs {module}, which is not installed; {fix}")


def as_user_error(error: BaseException) -> PitviperError | None:
    """The user's version of an error, or None for a bug, which keeps its traceback."""
    if isinstance(error, PitviperError):
        return error
    if isinstance(error, MemoryError):
        return PitviperError("out of memory; close other programs or use fewer --workers, then repeat the command")
    if not isinstance(error, OSError) or error.errno is None:
        return None
    where = f"{error.filename}: " if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return PitviperError(f"{where}{error.strerror}; free some space, then repeat the command to resume")
    if isinstance(error, FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError):
        return InputError(f"{where}{error.strerror}; check the path")
    if isinstance(error, PermissionError) or error.errno == errno.EROFS:
        return InputError(f"{where}{error.strerror}; change its permissions or choose another path")
    return PitviperError(f"{where}{error.strerror}")
