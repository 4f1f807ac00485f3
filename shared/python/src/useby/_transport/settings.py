"""Which deadline a new task gets, and whether its agent is told."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from .. import _time
from .._deadline import read_stamp
from .._inherited import current_deadline
from .._types import SenderSettings
from .document import Object


@dataclass(frozen=True)
class Times:
    sent_at: datetime
    useful_by: datetime | None = None
    """The time to register, or None if the policy is to decide."""
    stamp: datetime | None = None
    """The time to tell the agent, or None if the agent must not stop the task itself."""


def choose_deadline(
    metadata: Object,
    ttl: timedelta | None,
    settings: SenderSettings | None,
    durable: bool,
    clock_lag: timedelta,
    report: Callable[[Exception], None],
) -> Times:
    """Decides for a message that is about to be sent. settings is None if useby has never answered."""
    times, inherited = Times(_time.now() + clock_lag), current_deadline()
    try:
        own = read_stamp(metadata)
    except ValueError as error:
        own = None
        report(ValueError(f"ignored a message's deadline: {error}"))
    # A message that is being forwarded has a stamp that is not this sender's choice.
    if own is None or own == inherited:
        own = times.sent_at + ttl if ttl else None
    if durable:
        if own:
            report(ValueError("ignored a deadline for an agent whose policy is durable"))
        return times

    useful_by = stamp = min((time for time in (own, inherited) if time), default=None)
    if not own and settings and settings.ttl and (not inherited or times.sent_at + settings.ttl < inherited):
        useful_by, stamp = None, times.sent_at + settings.ttl
    # An agent whose policy is unknown may be durable, unless the sender gave it a deadline.
    may_stamp = settings.may_stamp if settings else own is not None
    return replace(times, useful_by=useful_by, stamp=stamp if may_stamp else None)
