"""The Python client of the job API."""

from pitviper.api.status import LogLine, Status
from pitviper.client.client import Client
from pitviper.client.launcher import ServerLauncher

__all__ = ["Client", "LogLine", "ServerLauncher", "Status"]
