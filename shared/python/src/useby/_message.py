"""Reads an A2A message, and edits its parent. A message is a dict, or an SDK's pydantic or protobuf object."""

import copy
from collections.abc import Mapping, MutableMapping, MutableSequence
from typing import Any, TypeVar

from ._deadline import EXTENSION_URI, lookup
from ._inherited import current_parent

T = TypeVar("T")


def member(holder: object, name: str) -> Any:
    """Returns a field of a message or a task, or None."""
    return lookup(holder, name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def task_id_of(message: object) -> Any:
    return member(message, "task_id") or member(message, "taskId")


def message_with_parent(message: T) -> T:
    """Returns a copy of a message that names the current parent, for useby proxy to register.

    A follow-up, or a message that names a parent already, is returned as it is.
    """
    parent = current_parent()
    if not parent or task_id_of(message) or lookup(lookup(member(message, "metadata"), EXTENSION_URI), "parent"):
        return message
    linked = copy.deepcopy(message)
    if member(linked, "metadata") is None:
        if isinstance(linked, MutableMapping):
            linked["metadata"] = {}
        else:
            linked.metadata = {}  # type: ignore[attr-defined]
    metadata = member(linked, "metadata")
    if not isinstance(lookup(metadata, EXTENSION_URI), MutableMapping):
        metadata[EXTENSION_URI] = {}
    tenant = {"tenant": parent.tenant} if parent.tenant else {}
    metadata[EXTENSION_URI]["parent"] = {"agent": parent.agent, "taskId": parent.task_id} | tenant
    return linked


def remove_parent(message: object) -> bool:
    """Removes a message's parent, and the extension too if that held nothing else. Says whether there was one."""
    metadata = member(message, "metadata")
    extension = lookup(metadata, EXTENSION_URI)
    if not isinstance(extension, MutableMapping) or "parent" not in extension:
        return False
    del extension["parent"]
    if len(extension) == 0:
        del metadata[EXTENSION_URI]
        listed = member(message, "extensions")
        while isinstance(listed, MutableSequence) and EXTENSION_URI in listed:
            listed.remove(EXTENSION_URI)
    return True
