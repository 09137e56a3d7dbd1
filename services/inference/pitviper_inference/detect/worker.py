"""A process that searches a batch's last recordings for `detect`, as `sharing` describes."""

import gzip
import pickle
import signal
import sys
from contextlib import closing
from pathlib import Path

from pitviper.data.findings import Findings
from pitviper.data.sources import Part
from pitviper.errors import as_user_error
from pitviper.jobs.processes import when_parent_ends
from pitviper.registry.version import version_of
from pitviper.runtime import Detector
from pitviper_inference.detect.alarms import RecordedAlarms
from pitviper_inference.detect.detecting import detect_parts
from pitviper_inference.detect.sharing import TASK_FILE, Outcome, Task, claim


def search_from_last(folder: Path) -> None:
    task: Task = pickle.loads((folder / TASK_FILE).read_bytes())
    detector, model_name = Detector(task.model), version_of(task.model).name
    # The first recording is always the command's.
    for index in range(len(task.recordings) - 1, 0, -1):
        if path := claim(folder, index):
            _search(task, detector, model_name, task.recordings[index], path)


def _search(task: Task, detector: Detector, model_name: str, parts: list[Part], path: Path) -> None:
    findings = Findings()
    with gzip.open(path, "wb", compresslevel=1) as file:
        with closing(RecordedAlarms(model_name, task.join_s, task.state)) as recorded:
            for result in detect_parts(task.spec, detector, parts, task.reading, findings):
                pickle.dump(result.detached(), file)
                recorded.add(result)
        if recorded.failure:
            raise recorded.failure
        pickle.dump(Outcome(findings, recorded.alarms, recorded.track_ids), file)


def main() -> None:
    # As an exception, so that an alarm that is being recorded is closed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    when_parent_ends(lambda: signal.raise_signal(signal.SIGTERM))
    try:
        search_from_last(Path(sys.argv[1]))
    except Exception as error:
        if user_error := as_user_error(error):
            sys.exit(f"a worker stopped: {user_error}")
        raise


if __name__ == "__main__":
    main()
