"""Kills the service at random moments, while three cameras raise alarms and a webhook refuses some messages.

python -m benchmarks.desk_kills [--kills 50] [--seed 0]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import verdict
from tests.desk.kills import faults_after_kills
from tests.serving.helpers import make_model


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        alarms, faults = faults_after_kills(make_model(Path(name, "model")), Path(name), options.kills, options.seed)
    results = [verdict(f"alarms {fault}", count, at_most=0) for fault, count in faults.items()]
    return all([verdict("alarms raised", alarms, at_least=options.kills), *results])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
