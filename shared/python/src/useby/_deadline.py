"""The A2A extension that carries a task's deadline in metadata."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Protocol

from ._time import format_time, parse_time

EXTENSION_URI = "urn:useby:deadline:v1"

# A time outside these years comes from a wrong unit or an unset variable.
_PLAUSIBLE_YEARS = range(2000, 2201)


class Metadata(Protocol):
    """A dict, or a protobuf Struct."""

    def __contains__(self, key: Any, /) -> bool: ...
    def __getitem__(self, key: Any, /) -> Any: ...


def lookup(metadata: object, key: str) -> object:
    """Returns a value from a dict or a Struct, or None. A Struct has no get, and adds any key that is read."""
    return metadata[key] if isinstance(metadata, Mapping) and key in metadata else None


def read_stamp(metadata: Metadata | None) -> datetime | None:
    """Returns the deadline in the metadata of a message or a task, or None if there is none.

    Raises ValueError if it is malformed or implausible. Report that, and continue as if there were no deadline.
    """
    stamp = lookup(metadata, EXTENSION_URI)
    if stamp is None:
        return None
    text = lookup(stamp, "usefulBy")
    if text is None and isinstance(stamp, Mapping) and "parent" in stamp:
        return None
    if not text or not isinstance(text, str):
        raise ValueError(EXTENSION_URI + ' is not of the form {"usefulBy": "2030-01-02T15:04:05Z"}')
    try:
        useful_by = parse_time(text)
    except ValueError as error:
        raise ValueError(f"usefulBy {error}") from None
    if useful_by.year not in _PLAUSIBLE_YEARS:
        raise ValueError(f"usefulBy {text[:40]!r} is not a plausible time")
    return useful_by


def format_stamp(useful_by: datetime) -> dict[str, str]:
    """Returns the value for the extension's key. It rounds up, so that no receiver stops early."""
    return {"usefulBy": format_time(useful_by + timedelta(microseconds=999), "milliseconds")}


def cause_sentence(clock: object, reason: str) -> str:
    """A clock's reason has no subject, as in "outlived its ttl of 1m30s"."""
    return f"Stopped: the task {reason}." if clock else f"Stopped: {reason}."
