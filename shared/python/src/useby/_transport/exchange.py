"""One message or subscription, from the sender's request to the last of the agent's reply."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

import httpx

from .._deadline import format_stamp
from .._inherited import current_parent
from .._types import Parent
from .agent import Agent, Head
from .call import Call
from .caller import Caller
from .document import child
from .event import RUNNING, STOPPED, TERMINAL, Carried, Event, assemble
from .link import choose_parent
from .registry import Registry, Watched
from .settings import Times, choose_deadline
from .sse import Frame, TooLargeError
from .watch import NobodyWaitsError, Watch

_WARNING = "Useby-Warning"
_NOT_REGISTERED = "the task is not registered with useby, so its deadline may not be enforced"
_NEVER_NAMED = "stopped waiting for an agent to name its task, so any task that it started has no deadline"
_JSON = "application/json"


class _RefusedStreamError(Exception):
    """The agent will not stream, although its card says that it does."""


class Exchange:
    """It runs as a task of its own, because it outlives a sender that leaves before its task is registered."""

    def __init__(self, registry: Registry, agent: Agent, call: Call) -> None:
        self._registry, self._agent, self._call = registry, agent, call
        self.caller = Caller()
        self._watched = Watched()
        self._watch = Watch(agent, call, self.caller, self._watched, self._is_over)
        self._times: Times | None = None
        self._headers: dict[str, str] = {}
        self._parent: Parent | None = None
        self._converted = False
        """True if the sender blocks, and the agent was asked not to."""
        self._registering: asyncio.Task[bool] | None = None
        self._heard = False
        self.named: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done once no task can be left that useby has not been asked to register."""

    async def prepare(self, ttl: timedelta | None, task_headers: Sequence[str]) -> httpx.Request:
        """Stamps the message, and returns the request to make of the agent."""
        call = self._call
        # A follow-up goes as it is, because its task is already known.
        if call.task_id:
            return call.request()
        # The task that delegates may be over by the time that the message is ready.
        self._parent = choose_parent(call.parent, current_parent(), self._registry.report)
        settings = await self._registry.settings()
        card = await self._agent.card(call, settings)
        durable = card.durable or bool(settings and settings.durable)
        lag, metadata = self._registry.client.clock_lag, child(call.message, "metadata")
        self._times = times = choose_deadline(metadata, ttl, settings, durable, lag, self._registry.report)
        call.set_stamp(format_stamp(times.stamp) if times.stamp else None)
        names = task_headers or (settings.task_headers if settings else ())
        self._headers = {name: call.headers[name] for name in names if name in call.headers}
        self._watch.deadline = times.useful_by or times.stamp
        if not call.blocks:
            return call.request()

        # Mastra cancels a task whose stream is dropped, as when the sender's process ends. That must not
        # happen to a task that useby would never cancel.
        self._converted = True
        self._watch.unasked_stream = card.streams and not durable and not (settings and settings.shadow)
        return call.as_stream() if self._watch.unasked_stream else call.without_waiting()

    async def run(self, request: httpx.Request) -> None:
        if self._call.task_id:
            self._note_named()
            self._registry.background.run(self._look_up())
        try:
            try:
                await self._send(request)
            except _RefusedStreamError:
                self._watch.unasked_stream = False
                # The agent did nothing with the message, so this is not a second send.
                if not self.caller.gone.done():
                    await self._send(self._call.without_waiting())
                # If that was refused too, the fault was the sender's.
                if self._heard or self._watch.task_id:
                    self._agent.forget_streaming()
        except (NobodyWaitsError, asyncio.CancelledError):
            if not self._watch.task_id and not self._heard:
                self._registry.report(httpx.ReadError(_NEVER_NAMED))
        except Exception as error:
            self.caller.end(error)
        finally:
            self.caller.end(httpx.ReadError("the transport was closed"))
            self._note_named()
            await self._watch.close()

    async def _send(self, request: httpx.Request) -> None:
        await self._watch.open(request)
        first = await self._watch.next()
        if isinstance(first, Event):
            head = Head(200, httpx.Headers())
            if self._call.streams:
                await self._forward(head.retyped("text/event-stream"), first)
            else:
                await self._answer_task(head, first)
        elif not isinstance(first, Head):
            raise first if isinstance(first, Exception) else NobodyWaitsError()
        elif first.body is not None:
            await self._answer_whole(first, Event(first.body))
        elif self._converted:
            await self._collect(first, [])
        else:
            await self._forward(first, None)

    async def _answer_whole(self, head: Head, event: Event) -> None:
        self._check_refusal(head, event)
        if self._watch.unasked_stream:
            self._call.restore_redirect(head.headers)
        if 200 <= head.status < 300:
            self._observe(event)
            if self._converted and event.task_id and (event.kind != "task" or event.state in RUNNING):
                await self._watch.poll()
                return await self._collect(head, [event])
        await self._answer(head, event)

    def _check_refusal(self, head: Head, event: Event) -> None:
        # Once there is a task, its own work may fail with the same error.
        if self._watch.unasked_stream and not self._watch.task_id and self._call.refuses_stream(head.status, event):
            raise _RefusedStreamError

    async def _collect(self, head: Head, kept: list[Event]) -> None:
        """Follows a converted call until the agent would have answered it, and answers."""
        watch, room, last = self._watch, self._agent.max_size, None
        while True:
            item = await watch.next()
            if isinstance(item, Event):
                return await self._answer_task(head, item)
            if item is None and last and last.kind == "message":
                # In 0.3, a message can end a task's stream, and is then the reply.
                return await self._answer(head.retyped(_JSON), last)
            if not isinstance(item, Frame):
                if await self._after_failure(head, item if isinstance(item, Exception) else None, kept):
                    return
                continue
            if not item.data:
                continue

            last = Event(item.data)
            self._check_refusal(head, last)
            self._observe(last)
            if last.task_id:
                room -= len(last.body)
                kept.append(last) if room >= 0 else kept.clear()
            if last.kind == "error":
                await self._answer(head.retyped(_JSON, self._call.error_status(last)), last)
            elif last.kind == "message" and room == self._agent.max_size:
                await self._answer(head.retyped(_JSON), last)
            elif not watch.over:
                continue
            else:
                if watch.state == "input-required":
                    # Until its stream ends, an agent may still be busy with the task, and refuse the answer.
                    await watch.drain()
                await self._answer_ended(head, kept)
            return await watch.drain()

    async def _after_failure(self, head: Head, error: Exception | None, kept: list[Event]) -> bool:
        """Handles a stream that ended before its task did, or polling that has given up. Says whether it answered."""
        watch = self._watch
        if isinstance(error, NobodyWaitsError | TooLargeError):
            raise error
        if watch.polling:
            # An error could make the sender start the task again. With the task, it can ask for itself.
            stopped = httpx.ReadError(f"stopped waiting for task {watch.task_id[:100]!r}: {error!r}")
            self._registry.report(stopped)
            await self._answer_assembled(head, kept, stopped)
            return True
        if not watch.task_id:
            raise error or httpx.RemoteProtocolError("the agent ended its stream without a task or a message")
        await watch.poll()
        return False

    async def _answer_ended(self, head: Head, kept: list[Event]) -> None:
        """A blocking call returns the stored task. The events must do if the agent cannot show it as they left it."""
        if self.caller.gone.done():
            return
        task = await self._agent.get_task(self._call, self._watch.task_id)
        if isinstance(task, Event) and task.state == self._watch.state:
            await self._answer_task(head, task)
        else:
            await self._answer_assembled(head, kept, TooLargeError(self._agent.max_size))

    async def _answer_assembled(self, head: Head, kept: list[Event], otherwise: Exception) -> None:
        if not kept:
            raise otherwise
        await self._answer_task(head, assemble(kept))

    async def _answer_task(self, head: Head, task: Event) -> None:
        await self._answer(head.retyped(_JSON), self._call.reply(task))

    async def _answer(self, head: Head, event: Event) -> None:
        if await self._registration_failed():
            head.headers[_WARNING] = _NOT_REGISTERED
        self.caller.answer(head.respond(await self._registry.with_cause(self._call, event)))

    async def _forward(self, head: Head, ending: Event | None) -> None:
        """Passes the agent's stream on. If the task has already ended, ending is the task."""
        self.caller.answer(head.respond(self.caller))
        carried = Carried()
        while ending is None:
            item = await self._watch.next()
            if isinstance(item, Event):
                ending = item
            elif isinstance(item, Frame):
                is_first, event = not self._watch.task_id, Event(item.data)
                self._observe(event)
                if is_first and await self._registration_failed():
                    await self.caller.write(f": {_WARNING}: {_NOT_REGISTERED}\n".encode())
                carried.add(event)
                await self.caller.write(item.with_data(await self._registry.with_cause(self._call, event)))
            elif isinstance(item, NobodyWaitsError):
                raise item
            elif not (ending := await self._ending_after(item)):
                return self.caller.end(item if isinstance(item, Exception) else None)
        for event in self._call.ending(ending, carried):
            await self.caller.write(Frame().with_data(await self._registry.with_cause(self._call, event)))
        self.caller.end()

    async def _ending_after(self, failure: object) -> Event | None:
        """Returns the task if it was stopped, and its stream ended without saying so."""
        if self._watch.state not in RUNNING or self.caller.gone.done() or isinstance(failure, TooLargeError):
            return None
        # A task that completed may have sent more than arrived, and the sender must not think that it has it all.
        task = await self._agent.get_task(self._call, self._watch.task_id)
        return task if isinstance(task, Event) and task.state in STOPPED else None

    def _observe(self, event: Event) -> None:
        """Starts to register the task at the first event, and relays the others."""
        if not event.task_id and event.kind != "message":
            return
        if self._times and event.task_id and not self._watch.task_id:
            registration = self._registry.registration(self._call, event, self._times, self._headers, self._parent)
            self._registering = self._registry.register(registration, self._watched)
            self._note_named()
        else:
            self._heard = True
            self._relay()
        self._watch.note_event(event)

    async def _registration_failed(self) -> bool:
        if self._registering:
            await asyncio.wait([self._registering])
        return self._registering is not None and self._watched.task is None

    async def _look_up(self) -> None:
        """Finds the task of a follow-up or a subscription, which another process may have registered."""
        self._watched.task = await self._registry.find(self._call.task_id, self._call.tenant)
        if self._heard:
            self._relay()

    async def _is_over(self, task_id: str) -> bool:
        task = await self._registry.find(task_id, self._call.tenant)
        return task is not None and task.state in TERMINAL

    def _relay(self) -> None:
        if (task := self._watched.task) and task.phase != "closed":
            self._registry.relay.add(task)

    def _note_named(self) -> None:
        if not self.named.done():
            self.named.set_result(None)
