"""`python -m pitviper.worker STORE OPERATION ATTEMPT`.

Shards run in the same service's process as on a laptop. So this one can still report if that one crashes.
"""

import argparse
import os
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import chdir, suppress
from typing import NoReturn

from pitviper.cpu import usable_cores
from pitviper.errors import InputError, MissingExtraError, PitviperError, as_user_error
from pitviper.jobs import LocalLauncher
from pitviper.jobs.processes import when_parent_ends
from pitviper.remote.records import OperationRecord, OperationStore
from pitviper.remote.schedulers.base import INDEX_VARIABLE, NO_RETRY_EXIT_CODE, OPERATION_VARIABLE
from pitviper.remote.worker.log import WorkerLog, as_utf8
from pitviper.remote.worker.planning import fetch_job
from pitviper.store import WORKER_RETRY_TIMEOUT_S, open_store

_LAST_WORDS_S = 3


def main() -> NoReturn:
    parser = argparse.ArgumentParser(description="Run one worker's share of a job that a Pitviper server accepted.")
    parser.add_argument("store")
    parser.add_argument("operation")
    parser.add_argument("attempt", type=int)
    parser.add_argument("--while-stdin-open", action="store_true", help="end when whoever holds stdin does")
    arguments = parser.parse_args()
    try:
        records = OperationStore(open_store(arguments.store, WORKER_RETRY_TIMEOUT_S))
        record = records.record(arguments.operation).model_copy(update={"attempt": arguments.attempt})
        worker = Worker(records, record, int(os.environ.get(INDEX_VARIABLE, 0)))
        signal.signal(signal.SIGTERM, lambda *_: worker.stop("this worker was told to stop", 128 + signal.SIGTERM))
        if arguments.while_stdin_open:
            when_parent_ends(lambda: worker.stop("the server has ended, and this worker with it", 1))
        code = worker.run()
    except PitviperError as error:
        print(f"error: {error}", file=sys.stderr)
        code = error.exit_code
    sys.exit(code)


class Worker:
    def __init__(self, records: OperationStore, record: OperationRecord, index: int) -> None:
        self._records, self._record, self._index = records, record, index
        self._log = WorkerLog(records, record, index)
        # A pod's memory is for one process.
        self._launcher = LocalLauncher(1, self._log.log, threads=usable_cores())
        self._folder = tempfile.TemporaryDirectory(prefix="pitviper-", ignore_cleanup_errors=True)
        self._stopping = False

    def run(self) -> int:
        """Do this worker's share, and return the process's exit code."""
        records, record, log = self._records, self._record, self._log
        try:
            if records.end_if_finished(record) is None:
                threading.Thread(target=log.keep, args=(self._stop_unless_succeeded,), daemon=True).start()
                self._work()
                log.flush()
                records.end_if_finished(record)
        except Exception as error:
            # Two workers can both begin the manifest. The first removes the files that the second is reading.
            if records.end_if_finished(record) is None and self._may_retry(error):
                return 1
        finally:
            self._folder.cleanup()
        outcome = records.outcome(record)
        return 0 if outcome is None or outcome.state == "succeeded" else NO_RETRY_EXIT_CODE

    def stop(self, why: str, code: int) -> NoReturn:
        """End at once, from any thread, even if the store does not answer."""
        threading.Timer(_LAST_WORDS_S, os._exit, [code]).start()
        # Whatever the other threads do about the killed process must not make the job fail.
        self._stopping = True
        self._launcher.cancel()
        with suppress(Exception):
            self._log.add(why)
            self._log.flush()
            self._folder.cleanup()
        os._exit(code)

    def _stop_unless_succeeded(self) -> None:
        if (outcome := self._records.outcome(self._record)) and outcome.state != "succeeded":
            self.stop("the job has ended", NO_RETRY_EXIT_CODE)

    def _work(self) -> None:
        records, record, log = self._records, self._record, self._log
        request = records.request(record)
        self._launcher.check(request.spec)
        log.add(f"worker {self._index + 1} of {record.workers} starts")
        os.environ[OPERATION_VARIABLE] = record.id
        # A service's temporary files go with this folder. Relative paths in a spec lead nowhere from it.
        os.environ["TMPDIR"] = tempfile.tempdir = self._folder.name
        with chdir(self._folder.name):
            # One worker tells what it finds in the data. An experiment's driver has told that already.
            is_telling = self._index == 0 and not record.parent
            job = fetch_job(records.root, request, log.say if is_telling else log.log)
            records.take_up(record, job.claim(overwrite=True))
            if records.end_if_finished(record):
                return
            with job.prepared(record.launch_name) as job:
                own = range(self._index, job.shards, record.workers)
                pending = job.unfinished(own)
                log.begin(job.units * (len(own) - len(pending)) // job.shards, job.units)
                # With every receipt in place, the manifest may still have to be written.
                self._launcher.run(job, pending or own[:1], log.advance, log.say)

    def _may_retry(self, error: Exception) -> bool:
        """Report the error, and end the job if another try would be in vain."""
        if self._stopping:
            threading.Event().wait()
        known = as_user_error(error)
        message = as_utf8(str(known or f"a worker failed: {error!r}"))
        self._log.add(f"error: {message}" if known else traceback.format_exc())
        self._log.flush()
        # The rest is a traceback, which the log has.
        first, _, rest = message.partition("\n")
        line = " ".join([first, *rest.splitlines()[-1:]])[:2000]
        if isinstance(known, InputError | MissingExtraError):
            self._records.end(self._record, "failed", error=line, bad_input=isinstance(known, InputError))
            return False
        self._records.attempt(self._record).write_json("error.json", line)
        return True
