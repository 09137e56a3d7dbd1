"""Where outputs live: a folder, or a bucket on MinIO or any S3. A file is whole or absent, whenever its writer dies."""

from pathlib import Path

from pitviper.store.base import WORK_FOLDER, Entry, Files, Store, is_remote, json_bytes, location_of
from pitviper.store.folder import PARTIAL_SUFFIX, FolderStore, atomic_file, cache_folder

__all__ = [
    "PARTIAL_SUFFIX",
    "WORK_FOLDER",
    "Entry",
    "Files",
    "FolderStore",
    "Store",
    "atomic_file",
    "cache_folder",
    "is_remote",
    "json_bytes",
    "location_of",
    "open_store",
]

#: Long enough to ride out a restart of the S3 server, for those whom nobody is watching.
WORKER_RETRY_TIMEOUT_S = 600.0


def open_store(location: str | Path, retry_timeout_s: float = 20.0) -> Store:
    """The store at a folder or an `s3://` location. Calls to an S3 server that is down are repeated for so long."""
    text = location_of(location)
    if not text.startswith("s3://"):
        return FolderStore(text.removeprefix("file://"))
    from pitviper.store.s3 import S3Settings, S3Store

    return S3Store(text, S3Settings.from_environment(), retry_timeout_s)
