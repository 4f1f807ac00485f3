"""A transport's calls to useby. None of them raises: a failure is reported, and the sender's call goes on."""

import asyncio
import inspect
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TypeVar

from .._client import AsyncClient
from .._deadline import cause_sentence
from .._errors import DeniedError, InvalidError, NotFoundError, UnavailableError, UsebyError
from .._types import Parent, Registration, SenderSettings, Task
from .background import Background, Cache
from .call import Call
from .document import elements
from .event import STOPPED, Event
from .link import has_parent, is_id
from .relay import Relay
from .settings import Times

T = TypeVar("T")

SETTINGS_LAST = 30.0
# Ids beyond useby's limits are dropped. They are used only for look-up, so they should not make a registration fail.
_MAX_REFERENCES = 32
# How far in the past a deadline can be before useby suspects a wrong time zone.
_MAX_TIME_ERROR = timedelta(minutes=5)
_MIN_RETRY_WAIT, _MAX_RETRY_WAIT, _RETRY_CONCURRENCY = 1.0, 8.0, 16
# A registration is given up after a day, or if this many others are waiting.
_MAX_RETRY_AGE, _MAX_WAITING = 86_400.0, 10_000
_INTERRUPTED = UnavailableError("the transport or its event loop was closed before useby answered")


class RegistrationError(Exception):
    """A task has started, but useby may not have registered it, so its deadline may not be enforced."""

    def __init__(self, registration: Registration, cause: Exception, retrying: bool) -> None:
        name = f"task {registration.task_id[:100]!r} of agent {registration.agent!r}"
        super().__init__(f"{name} may not be registered: {cause}" + ("; retrying" if retrying else ""))
        self.__cause__ = cause
        self.registration: Registration = registration
        """It is safe to send again, however much later."""
        self.retrying: bool = retrying
        """If true, the transport keeps trying, and reports the task again if it gives up."""


@dataclass
class Watched:
    """Holds useby's record of a call's task, once there is one."""

    task: Task | None = None


@dataclass(eq=False)
class _Pending:
    registration: Registration
    watched: Watched
    since: float = field(default_factory=time.monotonic)
    reported: bool = False


class Registry:
    def __init__(
        self,
        client: AsyncClient,
        agent: str,
        policy: str | None,
        labels: Mapping[str, str],
        timeout: float,
        on_error: Callable[[Exception], object] | None,
    ) -> None:
        self.client, self.timeout = client, timeout
        self.background = Background()
        self.relay = Relay(self._relay, self.background)
        self._agent, self._policy, self._labels, self._on_error = agent, policy, dict(labels), on_error
        self._settings: Cache[SenderSettings | None] = Cache(None, self.background)
        self._waiting: deque[_Pending] = deque()

    def report(self, error: Exception) -> None:
        log = logging.getLogger("useby")

        async def finish(handling: Awaitable[object]) -> None:
            try:
                await handling
            except Exception:
                log.exception("on_error failed")

        if self._on_error is None:
            return log.warning("%s", error)
        try:
            if inspect.isawaitable(result := self._on_error(error)):
                self.background.run(finish(result))
        except Exception:
            log.exception("on_error failed")

    async def settings(self) -> SenderSettings | None:
        """Returns None if useby has never answered."""
        self.resume_retries()
        return await self._settings.get(self._fetch_settings)

    async def _fetch_settings(self, old: SenderSettings | None) -> tuple[SenderSettings | None, float]:
        try:
            return await self._bounded(self.client.sender_settings(self._agent, self._policy)), SETTINGS_LAST
        except Exception as error:
            self.report(UsebyError(f"could not read the policy of agent {self._agent!r}: {error}"))
            if isinstance(error, UsebyError) and error.status == 404:
                # This useby is too old to answer, and would refuse a registration that has a stamp.
                old = SenderSettings(agent=self._agent, url="", policy="", may_stamp=False)
        # Keep the settings that protect a task. Drop the ttl, which may have been raised since.
        return old and replace(old, ttl=None), SETTINGS_LAST

    def registration(
        self, call: Call, first: Event, times: Times, headers: Mapping[str, str], parent: Parent | None
    ) -> Registration:
        ahead = times.useful_by - times.sent_at if times.useful_by else timedelta.max
        references = elements(call.message, "referenceTaskIds", "reference_task_ids")
        return Registration(
            self._agent,
            first.task_id,
            context_id=first.context_id if is_id(first.context_id) else None,
            reference_task_ids=list(filter(is_id, references))[:_MAX_REFERENCES],
            tenant=call.tenant or None,
            parent=parent,
            headers=headers,
            policy=self._policy,
            labels=self._labels,
            useful_by=times.useful_by,
            stamp=times.stamp,
            # useby refuses a deadline that is not after the creation, to the millisecond.
            created_at=times.sent_at if ahead >= timedelta(milliseconds=1) else None,
            # An outage can outlast a deadline by any amount.
            allow_past=ahead > -_MAX_TIME_ERROR,
            # An agent may answer a resent message, or one with only a contextId, with an old task.
            once=True,
        )

    def register(self, registration: Registration, watched: Watched) -> asyncio.Task[bool]:
        """Starts the first attempt. Any others follow in the background."""
        return self._attempt(_Pending(registration, watched))

    def _attempt(self, pending: _Pending) -> asyncio.Task[bool]:
        async def attempt() -> bool:
            try:
                pending.watched.task = await self._bounded(self._send(pending))
            except Exception as error:
                self._requeue(pending, error)
                self.resume_retries()
            return pending.watched.task is not None

        # The end of an event loop cancels an attempt, perhaps before it has begun.
        task = self.background.run(attempt())
        task.add_done_callback(lambda _: task.cancelled() and self._requeue(pending, _INTERRUPTED))
        return task

    def _requeue(self, pending: _Pending, error: Exception) -> bool:
        """Reports a registration's first failure, and its last."""
        hopeless = isinstance(error, InvalidError) or time.monotonic() - pending.since > _MAX_RETRY_AGE
        if retrying := not hopeless and len(self._waiting) < _MAX_WAITING:
            self._waiting.append(pending)
        if not (retrying and pending.reported):
            self.report(RegistrationError(pending.registration, error, retrying))
        pending.reported = True
        return retrying

    async def _send(self, pending: _Pending) -> Task:
        while True:
            try:
                task = (await self.client.register(pending.registration)).task
            except (InvalidError, DeniedError) as error:
                pending.registration = self._without_refused(pending.registration, error)
                continue
            if (parent := pending.registration.parent) and not has_parent(task, parent):
                had = f"useby already had task {pending.registration.task_id[:100]!r}"
                self.report(UsebyError(f"{had} and did not give it this parent, so it will not stop with it"))
            return task

    def _without_refused(self, registration: Registration, error: UsebyError) -> Registration:
        """Leaves out the part that useby refused, if the task is better watched without it. Otherwise it raises."""
        refused = (error.field or "").partition(".")[0]
        if refused == "parent" and registration.parent:
            task = f"task {registration.task_id[:100]!r}"
            self.report(UsebyError(f"useby refused the parent of {task}, which will not stop with it: {error}"))
            return replace(registration, parent=None)
        # A deadline that may be in the past is refused only by a durable policy, which may be new.
        if refused == "usefulBy" and registration.useful_by and registration.allow_past:
            self.report(UsebyError(f"useby is not enforcing the deadline that a task was sent with: {error}"))
            return replace(registration, useful_by=None)
        raise error

    def resume_retries(self) -> None:
        """The retries end with their event loop, so each call starts them again."""
        if self._waiting:
            self.background.run_once(self, self._retry)

    async def _retry(self) -> None:
        """While useby is down, this tries only one registration at a time, however many are waiting."""
        wait = _MIN_RETRY_WAIT
        while self._waiting:
            await asyncio.sleep(wait)
            count = min(1 if wait else _RETRY_CONCURRENCY, len(self._waiting))
            succeeded = await asyncio.gather(*[self._attempt(self._waiting.popleft()) for _ in range(count)])
            wait = 0 if any(succeeded) else min(max(2 * wait, _MIN_RETRY_WAIT), _MAX_RETRY_WAIT)

    def give_up(self) -> None:
        while self._waiting:
            self.report(RegistrationError(self._waiting.popleft().registration, _INTERRUPTED, retrying=False))

    async def find(self, task_id: str, tenant: str) -> Task | None:
        try:
            return await self._bounded(self.client.find_task(self._agent, task_id, tenant or None))
        except NotFoundError:
            pass
        except Exception as error:
            self.report(UsebyError(f"could not ask useby about task {task_id[:100]!r}: {error}"))
        return None

    async def with_cause(self, call: Call, event: Event) -> bytes:
        """Returns an event's body, with the reason if it shows a task that useby cancelled."""
        task = await self.find(event.task_id, call.tenant) if event.task_id and event.state in STOPPED else None
        # A failure long after a cancel that the agent refused is the task's own.
        if not task or not task.cancel_cause or (event.state == "failed" and task.phase == "watching"):
            return event.body
        words = cause_sentence(task.cancel_cause.clock, task.cancel_cause.reason)
        return event.with_cause(task.cancel_cause, call.agent_message(f"useby-{event.task_id}", words))

    async def _relay(self, task: Task) -> bool:
        try:
            await self._bounded(self.client.relay(task.id, {"statusUpdate": {"taskId": task.task_id}}))
        except Exception as error:
            self.report(UsebyError(f"could not relay a change, which useby will see at its next look: {error}"))
            return False
        return True

    async def _bounded(self, call: Awaitable[T]) -> T:
        try:
            return await asyncio.wait_for(call, self.timeout)
        except asyncio.TimeoutError:
            raise UnavailableError(f"useby did not answer within {self.timeout:g}s") from None
