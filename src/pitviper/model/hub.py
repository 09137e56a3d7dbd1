"""Pretrained models: on the Hugging Face Hub, in a folder, or in a single file that its authors publish."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from pitviper.data.tree import Tree
from pitviper.errors import InputError, MissingExtraError, PitviperError
from pitviper.store import atomic_file, cache_folder
from pitviper.store.manifest import digest_of, file_digest

#: The address of a folder that has the authors' files under their own names, in place of their several hosts.
MIRROR_VARIABLE = "PITVIPER_WEIGHTS_MIRROR"
MAX_DOWNLOAD_BYTES = 2 * 2**30
_TIMEOUT_S = 30

#: Settings, vocabularies and safetensors: no pickles and no code. It also leaves out the single-file copy of
#: the weights that lies at the top of a FLUX repository.
_WANTED_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors", "*/*.safetensors", "LICENSE*"]


class Download(NamedTuple):
    url: str
    name: str
    #: How the file's MD5 begins, where its authors publish that.
    md5: str = ""


def downloaded(download: Download, say: Callable[[str], None], other_ways: str) -> Path:
    """A published file in the cache. The network is used only if it is not there yet."""
    import httpx

    path = cache_folder() / "weights" / download.name
    if path.is_file():
        return path
    mirror = os.environ.get(MIRROR_VARIABLE)
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"{MIRROR_VARIABLE}: must begin with http:// or https://; correct or unset it")
    try:
        url = httpx.URL(f"{mirror.rstrip('/')}/{download.name}" if mirror else download.url)
    except httpx.InvalidURL:
        raise InputError(f"{MIRROR_VARIABLE}: not a valid address; correct or unset it") from None
    # A mirror's address may hold a password.
    shown = url.copy_with(userinfo=b"")

    def failure(cause: str) -> InputError:
        return InputError(f"{shown}: could not be downloaded ({cause}); repeat the command, {other_ways}")

    say(f"downloading {shown}")
    digest = hashlib.md5(usedforsecurity=False)
    try:
        with httpx.stream("GET", url, timeout=_TIMEOUT_S, follow_redirects=True) as response:
            if not response.is_success:
                raise failure(f"HTTP {response.status_code}")
            with atomic_file(path) as file:
                for chunk in response.iter_bytes():
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > MAX_DOWNLOAD_BYTES:
                        raise failure(f"over {MAX_DOWNLOAD_BYTES:,} bytes")
                if not digest.hexdigest().startswith(download.md5):
                    raise failure("its MD5 is not the published one")
    except httpx.HTTPError as error:
        raise failure(type(error).__name__) from None
    return path


def cached_model(name: str, say: Callable[[str], None]) -> Path:
    """A hub model's folder on this machine. The network is used only if the model is not here yet."""
    import huggingface_hub
    from huggingface_hub.errors import LocalEntryNotFoundError

    with _explained(name):
        try:
            return Path(huggingface_hub.snapshot_download(name, allow_patterns=_WANTED_FILES, local_files_only=True))
        except LocalEntryNotFoundError:
            return pull_model(name, None, say)


def pull_model(name: str, folder: Path | None, say: Callable[[str], None]) -> Path:
    """Fetch a model into the hub's cache, or into `folder`, which appears only once it is whole."""
    if find_spec("huggingface_hub") is None:
        raise MissingExtraError("huggingface_hub", "bggen")
    import huggingface_hub

    if folder is not None and folder.exists():
        if not folder.is_dir() or not any(folder.rglob("*.safetensors")):
            raise InputError(f"{folder}: exists and holds no model; remove it or choose another --out")
        say(f"{name}: already in {folder}; remove that folder to fetch it again")
        return folder
    partial = None if folder is None else folder.with_name(f".{folder.name}.partial")
    with _explained(name):
        # Without a network, snapshot_download would hand back whatever it has; this call fails instead.
        files = huggingface_hub.list_repo_files(name)
        if not any(file.endswith(".safetensors") for file in files):
            raise InputError(f"{name}: has no safetensors weights, and Pitviper loads no pickles; choose another model")
        say(f"downloading {name} from the Hugging Face Hub")
        fetched = Path(huggingface_hub.snapshot_download(name, allow_patterns=_WANTED_FILES, local_dir=partial))
    return fetched if folder is None else fetched.replace(folder)


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in Tree(folder).names]


def model_digest(folder: Path) -> str:
    return digest_of({path.relative_to(folder).as_posix(): file_digest(path) for path in model_files(folder)})


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError:
        raise InputError(f"{name}: a gated model; accept its terms on the Hugging Face Hub and set HF_TOKEN") from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise InputError(f"{name}: neither a folder nor a model on the Hugging Face Hub; check the name") from None
    # HTTPError is the base of a failed connection too, in whichever HTTP library this version of the hub uses.
    except (errors.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:  # type: ignore[attr-defined]
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise PitviperError(
            f"{name}: could not be downloaded ({cause}); repeat the command to resume, or fetch it on another "
            "machine with `pitviper models pull NAME --out DIR` and give that folder"
        ) from None
