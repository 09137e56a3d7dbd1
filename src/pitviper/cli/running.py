"""Running a command's jobs where its flags say."""

from pitviper.cli.output import TerminalProgress
from pitviper.runner import JobRunner


class Runner(JobRunner):
    """With its progress on the terminal."""

    def __init__(self, server: str | None, workers: int | None = None, overwrite: bool = False) -> None:
        super().__init__(server, workers, overwrite, TerminalProgress())
