"""The errors of a call to useby."""


class UsebyError(Exception):
    """A call to useby failed."""

    def __init__(self, message: str, status: int | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.status: int | None = status
        """The HTTP status, or None if there was no reply."""
        self.field: str | None = field
        """The field or parameter at fault, as the API spells it."""


class InvalidError(UsebyError):
    """The request was wrong, and nothing was stored."""


class DeniedError(UsebyError):
    """The caller is unknown, or may not use this agent."""


class NotFoundError(UsebyError):
    """useby has no such task or agent."""


class ConflictError(UsebyError):
    """The task's phase, policy, deadline or parent does not allow the request."""


class UnavailableError(UsebyError):
    """useby did not answer, or failed. The request may have taken effect."""


def error_for(status: int, message: str, field: str | None = None) -> UsebyError:
    kind = UsebyError
    match status:
        case 400 | 413 | 415 | 422:
            kind = InvalidError
        case 401 | 403:
            kind = DeniedError
        case 404:
            kind = NotFoundError
        case 409:
            kind = ConflictError
        case _ if status == 429 or status >= 500:
            kind = UnavailableError
    return kind(message, status, field)
