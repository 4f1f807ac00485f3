"""Work that outlives a call, and values that are fetched for several calls."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from .._inherited import parent_scope

T = TypeVar("T")


class Background:
    """Holds tasks, since an event loop keeps only weak references to them.

    Some frameworks run each call on a new event loop, so only the work of the running loop counts.
    """

    def __init__(self) -> None:
        self._running: set[asyncio.Future[Any]] = set()
        self._once: dict[tuple[object, asyncio.AbstractEventLoop], asyncio.Task[None]] = {}

    def run(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # The work may go on to serve other calls, and it may call on_error.
        with parent_scope(None):
            task = asyncio.create_task(work)
        self.hold(task)
        return task

    def run_once(self, owner: object, start: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None]:
        """Starts some work, unless the owner's earlier work is still running."""
        key = owner, asyncio.get_running_loop()
        if not (task := self._once.get(key)) or task.done():
            task = self.run(start())
            self._once = {old: work for old, work in self._once.items() if not work.done()} | {key: task}
        return task

    def hold(self, work: asyncio.Future[Any]) -> None:
        self._running.add(work)
        work.add_done_callback(self._running.discard)

    async def wait(self, seconds: float) -> bool:
        """Says whether all of the work ended in time, including any that was added meanwhile."""
        end = time.monotonic() + seconds
        while (running := self._unfinished()) and (left := end - time.monotonic()) > 0:
            await asyncio.wait(running, timeout=left)
        return not running

    async def cancel(self) -> None:
        running = self._unfinished()
        for work in running:
            work.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def _unfinished(self) -> list[asyncio.Future[Any]]:
        loop = asyncio.get_running_loop()
        return [work for work in tuple(self._running) if work.get_loop() is loop and not work.done()]


class Cache(Generic[T]):
    """Holds a value that expires. Concurrent callers share one fetch."""

    def __init__(self, value: T, background: Background) -> None:
        self._value, self._expires, self._background = value, 0.0, background

    async def get(self, fetch: Callable[[T], Coroutine[Any, Any, tuple[T, float]]]) -> T:
        """fetch gets the old value, and also says how many seconds its result lasts."""

        async def refresh() -> None:
            self.set(*await fetch(self._value))

        if time.monotonic() >= self._expires:
            await asyncio.shield(self._background.run_once(self, refresh))
        return self._value

    def set(self, value: T, seconds: float) -> None:
        self._value, self._expires = value, time.monotonic() + seconds
