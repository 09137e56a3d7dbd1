"""Where outputs live: a folder, or a bucket on MinIO or any S3. A file is whole or absent, whenever its writer dies."""

from pitviper.store.base import WORK_FOLDER, Entry, Files, Store, json_bytes
from pitviper.store.folder import PARTIAL_SUFFIX, FolderStore, atomic_file, cache_folder
from pitviper.store.location import Location, LocationLike, is_remote

__all__ = [
    "PARTIAL_SUFFIX",
    "WORK_FOLDER",
    "Entry",
    "Files",
    "FolderStore",
    "Location",
    "LocationLike",
    "Store",
    "atomic_file",
    "cache_folder",
    "is_remote",
    "json_bytes",
    "open_store",
]

#: Long enough to ride out a restart of the S3 server, for those whom nobody is watching.
WORKER_RETRY_TIMEOUT_S = 600.0


def open_store(location: LocationLike, retry_timeout_s: float = 20.0) -> Store:
    """The store at a folder or an `s3://` location. Calls to an S3 server that is down are repeated for so long."""
    location = Location.parse(location)
    if location.scheme != "s3":
        return FolderStore(location.path if location.scheme == "file" else str(location))
    from pitviper.store.s3 import S3Settings, S3Store

    return S3Store(str(location), S3Settings.from_environment(), retry_timeout_s)
