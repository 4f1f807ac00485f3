"""useby gives A2A (Agent2Agent) tasks a deadline, and enforces it."""

from ._client import AsyncClient, Client
from ._deadline import EXTENSION_URI, read_stamp
from ._duration import parse_duration
from ._errors import ConflictError, DeniedError, InvalidError, NotFoundError, UnavailableError, UsebyError
from ._inherited import current_deadline, current_parent, deadline_scope, parent_scope
from ._message import message_with_parent
from ._receiver import OverdueError, Receiver, StaleError, TaskDeadline, cancel_reason, handling_cancel
from ._transport import AsyncTransport, RegistrationError, Transport
from ._types import (
    Adoption,
    Agent,
    BatchResult,
    CancelCause,
    Deadline,
    Event,
    NamedPolicy,
    Notification,
    Outage,
    Parent,
    PublishedPolicy,
    Registered,
    Registration,
    Relative,
    Rule,
    SenderSettings,
    Step,
    Task,
    Tree,
)
from ._webhook import WebhookError, verify_webhook

__all__ = [
    "EXTENSION_URI",
    "Adoption",
    "Agent",
    "AsyncClient",
    "AsyncTransport",
    "BatchResult",
    "CancelCause",
    "Client",
    "ConflictError",
    "Deadline",
    "DeniedError",
    "Event",
    "InvalidError",
    "NamedPolicy",
    "NotFoundError",
    "Notification",
    "Outage",
    "OverdueError",
    "Parent",
    "PublishedPolicy",
    "Receiver",
    "Registered",
    "Registration",
    "RegistrationError",
    "Relative",
    "Rule",
    "SenderSettings",
    "StaleError",
    "Step",
    "Task",
    "TaskDeadline",
    "Transport",
    "Tree",
    "UnavailableError",
    "UsebyError",
    "WebhookError",
    "cancel_reason",
    "current_deadline",
    "current_parent",
    "deadline_scope",
    "handling_cancel",
    "message_with_parent",
    "parent_scope",
    "parse_duration",
    "read_stamp",
    "verify_webhook",
]
