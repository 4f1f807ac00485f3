"""Which parent a new task gets."""

import re
from collections.abc import Callable
from typing import TypeGuard

from .._types import Parent, Task

_MAX_ID_BYTES, _MAX_URL_BYTES = 512, 2048
# useby takes any UTF-8, which has every character but these.
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def choose_parent(own: object, inherited: Parent | None, report: Callable[[Exception], None]) -> Parent | None:
    """If the message's own parent is malformed the task gets none, because its sender did not mean the inherited one."""
    if own is not None:
        given = own if isinstance(own, dict) else {}
        agent, task_id, tenant = given.get("agent"), given.get("taskId"), given.get("tenant")
    elif inherited:
        agent, task_id, tenant = inherited.agent, inherited.task_id, inherited.tenant
    else:
        return None
    if is_id(agent, _MAX_URL_BYTES) and is_id(task_id) and (tenant in (None, "") or is_id(tenant)):
        return Parent(agent, task_id, tenant=tenant or None)
    report(ValueError('ignored a parent that is not of the form {"agent": "quotes", "taskId": "7f3c"}'))
    return None


def has_parent(task: Task, given: Parent) -> bool:
    """Says whether a task has the parent that a registration gave.

    useby shows a name for a url, and the agent's own tenant for none, so those are not compared.
    """
    if not (got := task.parent) or got.task_id != given.task_id:
        return False
    return given.tenant in (None, got.tenant) and ("/" in given.agent or got.agent == given.agent)


def is_id(value: object, max_bytes: int = _MAX_ID_BYTES) -> TypeGuard[str]:
    """Says whether a value can go in a registration without making it fail."""
    return isinstance(value, str) and not _SURROGATE.search(value) and 0 < len(value.encode()) <= max_bytes
