"""The Python client of the job API."""

from pitviper.remote.client.client import Client
from pitviper.remote.client.launcher import ServerLauncher
from pitviper.remote.protocol.status import LogLine, Status

__all__ = ["Client", "LogLine", "ServerLauncher", "Status"]
