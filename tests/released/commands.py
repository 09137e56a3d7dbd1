"""The command line, called in this process to spare its start-up. Its workers are processes, as always."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from pitviper.cli import main


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def result(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def pitviper(*arguments, code=0):
    """Runs a command with --json, and checks its exit code."""
    out, err = io.StringIO(), io.StringIO()
    with patch.object(sys, "argv", ["pitviper", *map(str, arguments), "--json"]):
        try:
            with redirect_stdout(out), redirect_stderr(err):
                main()
        except SystemExit as end:
            ended_with = end.code
    assert ended_with == code, err.getvalue()
    return Printed(out.getvalue(), err.getvalue())
