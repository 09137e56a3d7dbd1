"""Running a graph's nodes: trainings side by side, and the others one by one, since each of those fills the cores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from pitviper.errors import PitviperError, as_user_error
from pitviper.experiment.graph import Context, Node
from pitviper.experiment.nodes.training import Fitting
from pitviper.experiment.running import LocalSteps


class Executor:
    """With `keep_going`, a failure is noted and skips only the nodes that need the failed one. Otherwise it raises."""

    def __init__(self, context: Context, *, keep_going: bool) -> None:
        self.context, self._keep_going = context, keep_going
        #: By the node's title.
        self.failures: dict[str, PitviperError] = {}

    def run(self, nodes: Iterable[Node[Any]]) -> None:
        """`nodes` are as `in_order` gives them."""
        for _, stage in groupby(nodes, key=lambda node: node.stage):
            trainings = []
            for node in stage:
                with self._noting_failure(node):
                    if not self._is_ready(node):
                        continue
                    if isinstance(node, Fitting):
                        trainings.append(node)
                    else:
                        self.context.record(node, node.run(self.context))
            self._train(trainings)

    def _is_ready(self, node: Node[Any]) -> bool:
        missing = node.missing_need(self.context)
        # Every model that a report lacks is accounted for. Its scores and measurements need no line of their own.
        if missing is not None and isinstance(node, Fitting):
            raise PitviperError(f"it starts from {missing.title}, which failed")
        return missing is None

    def _train(self, trainings: Sequence[Fitting]) -> None:
        is_local = isinstance(self.context.runner, LocalSteps)
        by_limit: dict[int, list[Fitting]] = defaultdict(list)
        for training in trainings:
            max_parallel = training.max_parallel if is_local else len(trainings)
            by_limit[max_parallel].append(training)
        for max_parallel in sorted(by_limit, reverse=True):
            self._run_in_parallel(by_limit[max_parallel], max_parallel)

    def _run_in_parallel(self, trainings: Sequence[Fitting], max_parallel: int) -> None:
        # Finished jobs count too: the number of threads changes the weights' last digits, and a resumed run must not.
        parallel, runner = self.context.runner.split(min(len(trainings), max_parallel))
        context = self.context.with_runner(runner)
        longest_first = sorted(trainings, key=lambda training: -training.length)
        with ThreadPoolExecutor(parallel) as pool:
            try:
                futures = {pool.submit(training.run, context): training for training in longest_first}
                for future in as_completed(futures):
                    with self._noting_failure(futures[future]):
                        self.context.record(futures[future], future.result())
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                runner.cancel()

    @contextmanager
    def _noting_failure(self, node: Node[Any]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            user_error = as_user_error(error)
            if user_error is None or not self._keep_going:
                raise
            self.failures[node.title] = user_error
            self.context.progress.say(f"{node.title}: failed, and the study goes on: {user_error}")
