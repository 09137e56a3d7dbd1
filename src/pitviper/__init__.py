"""What Pitviper's services share: specs, jobs, datasets, models, scoring and the command line."""

import os

__version__ = "0.1.0"

# Libraries read these when they are imported, and every entry point imports this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
