"""What Pitviper's services share: specs, jobs, datasets, models, scoring and the command line."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitviper.remote.client import Client as Client

__version__ = "0.2.0"

# Libraries read these when they are imported, and every entry point imports this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """`pitviper.Client`, without gRPC being imported for everybody."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pitviper.remote.client import Client

    return Client
