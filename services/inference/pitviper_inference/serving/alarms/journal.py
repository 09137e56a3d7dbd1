"""The event loop's side of the history's writer: what one turn of the loop writes is one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress

from pitviper_inference.history.writer import HistoryWriter, Write

#: An alarm is announced once it is stored. But a disk that hangs delays it no longer than this.
_PATIENCE_S = 2.0


class Journal:
    def __init__(self, writer: HistoryWriter) -> None:
        self._writer = writer
        self._is_due = False
        self._commits = 0
        #: Each with the number of the commit that it waits for.
        self._actions: deque[tuple[int, Callable[[], None]]] = deque()

    def put(self, key: Hashable, write: Write) -> None:
        self._writer.put(key, write)
        self._commit_soon()

    def after_commit(self, action: Callable[[], None]) -> None:
        """Calls it once all that was put so far is stored, or cannot be for now. Actions keep their order."""
        self._actions.append((self._commits + 1, action))
        self._commit_soon()

    async def committed(self) -> None:
        is_done = asyncio.Event()
        self.after_commit(is_done.set)
        await is_done.wait()

    def _commit_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._commit)

    def _commit(self) -> None:
        self._is_due, self._commits = False, self._commits + 1
        loop, number = asyncio.get_running_loop(), self._commits
        loop.call_later(_PATIENCE_S, self._act, number)

        def wake(_: object) -> None:
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._act, number)

        self._writer.commit().add_done_callback(wake)

    def _act(self, number: int) -> None:
        while self._actions and self._actions[0][0] <= number:
            self._actions.popleft()[1]()
