"""The transport for httpx.Client. It runs the async one on a thread, so that the rules exist once."""

import asyncio
import sys
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import timedelta
from typing import Any, TypeVar

import httpx

from .._client import AsyncClient
from .transport import AsyncTransport

T = TypeVar("T")


class Transport(httpx.BaseTransport):
    """Is to httpx.Client what AsyncTransport is to httpx.AsyncClient, and takes the same arguments.

    They are used on the transport's own thread, so client and transport are async ones.
    """

    def __init__(
        self,
        agent: str,
        *,
        ttl: str | timedelta | None = None,
        policy: str | None = None,
        labels: Mapping[str, str] | None = None,
        task_headers: Sequence[str] = (),
        api: str | None = None,
        token: str | Callable[[], str | Awaitable[str]] | None = None,
        client: AsyncClient | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
        timeout: str | timedelta = "5s",
        max_size: int = 64 << 20,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        self._inner = AsyncTransport(
            agent,
            ttl=ttl,
            policy=policy,
            labels=labels,
            task_headers=task_headers,
            api=api,
            token=token,
            client=client,
            transport=transport,
            timeout=timeout,
            max_size=max_size,
            on_error=on_error,
        )
        self._lock = threading.Lock()
        self._running: _Loop | None = None

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not isinstance(request.stream, httpx.AsyncByteStream):
            request.read()
        loop = self._loop()
        response = loop.run(self._inner.handle_async_request(request))
        assert isinstance(response.stream, httpx.AsyncByteStream)
        stream = _BlockingStream(response.stream, loop)
        return httpx.Response(
            response.status_code, headers=response.headers, stream=stream, extensions=response.extensions
        )

    def flush(self, timeout: str | timedelta = "10s") -> bool:
        """Waits until every task that was started is registered, and every event relayed. Says whether they were."""
        return self._loop().run(self._inner.flush(timeout))

    def close(self) -> None:
        """Flushes for up to the transport's timeout, and then reports each task that is still not registered."""
        self._loop().run(self._inner.aclose())
        self._running = None

    def _loop(self) -> "_Loop":
        with self._lock:
            # It starts late, because a thread does not survive a fork, as in a server's workers.
            if self._running is None or not self._running.thread.is_alive():
                self._running = _Loop()
            return self._running


class _Loop:
    """An event loop on a thread, which ends when nothing refers to it."""

    def __init__(self) -> None:
        self._loop = loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=_serve, args=[loop], name="useby", daemon=True)
        self.thread.start()
        stop = weakref.finalize(self, loop.call_soon_threadsafe, loop.stop)
        # The program's own exit handlers may still use the loop.
        stop.atexit = False  # type: ignore[misc]

    def start(self, work: Coroutine[Any, Any, T]) -> "Future[T]":
        # The work gets this thread's context, and so inherits its deadline and its parent.
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        result = self.start(work)
        try:
            return result.result()
        finally:
            result.cancel()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    for task in (left := asyncio.all_tasks(loop)):
        task.cancel()
    if left:
        loop.run_until_complete(asyncio.wait(left))
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


class _BlockingStream(httpx.SyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, loop: _Loop) -> None:
        self._stream, self._loop = stream, loop

    def __iter__(self) -> Iterator[bytes]:
        chunks = aiter(self._stream)

        async def read() -> bytes | None:
            return await anext(chunks, None)

        while (chunk := self._loop.run(read())) is not None:
            yield chunk

    def close(self) -> None:
        # It must not wait, because the garbage collector may call it on the loop's thread, or as Python exits.
        if not sys.is_finalizing():
            self._loop.start(self._stream.aclose())
