"""What a delegated task inherits from the code that starts it: a deadline and a parent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakValueDictionary

from ._time import check_aware
from ._types import Parent


@dataclass
class Cancels:
    """How many cancels of a task are being handled or were accepted."""

    count: int = 0


_cancels: WeakValueDictionary[str, Cancels] = WeakValueDictionary()


def cancels_of(task_id: str) -> Cancels:
    """Returns a task's count, which lasts as long as anything refers to it."""
    return _cancels.setdefault(task_id, Cancels())


@dataclass
class Inherited:
    """Every asyncio task that starts in a scope shares this, so a receiver can take it back from them all."""

    useful_by: datetime | None = None
    parent: Parent | None = None
    cancels: Cancels = field(default_factory=Cancels)
    """The parent's. Work that sends a message during a cancel may be undoing itself, so the new task must live."""

    def take_back(self) -> None:
        self.useful_by = self.parent = None


# There are two, so that a scope can replace one value and still lose the other when its receiver takes that back.
_deadline_from: ContextVar[Inherited | None] = ContextVar("useby.deadline", default=None)
_parent_from: ContextVar[Inherited | None] = ContextVar("useby.parent", default=None)


def current_deadline() -> datetime | None:
    """Returns the deadline that a task delegated from here inherits, or None."""
    inherited = _deadline_from.get()
    return inherited.useful_by if inherited else None


def current_parent() -> Parent | None:
    """Returns the parent that a task delegated from here gets, or None."""
    inherited = _parent_from.get()
    return inherited.parent if inherited and not inherited.cancels.count else None


@contextmanager
def deadline_scope(useful_by: datetime | None) -> Iterator[None]:
    """Replaces the current deadline inside a with block, and in the asyncio tasks that start there.

    None also drops the parent, for work that must outlive its task. The block itself is not stopped at the deadline.
    """
    check_aware("the deadline", useful_by)
    with _setting(_deadline_from, Inherited(useful_by)) if useful_by else inheriting(Inherited()):
        yield


@contextmanager
def parent_scope(parent: Parent | None) -> Iterator[None]:
    """Replaces the current parent inside a with block, and in the asyncio tasks that start there. The deadline stays."""
    with _setting(_parent_from, Inherited(parent=parent)):
        yield


@contextmanager
def inheriting(inherited: Inherited) -> Iterator[None]:
    with _setting(_deadline_from, inherited), _setting(_parent_from, inherited):
        yield


@contextmanager
def _setting(variable: ContextVar[Inherited | None], inherited: Inherited) -> Iterator[None]:
    token = variable.set(inherited)
    try:
        yield
    finally:
        variable.reset(token)
