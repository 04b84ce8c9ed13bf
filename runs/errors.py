"""The reasons to refuse a request. The pages, API and commands each show them in their way."""

import logging

from django.db import InterfaceError, InternalError, OperationalError

logger = logging.getLogger(__name__)

# The database is unreachable, full or busy. This is temporary, so it must not fail a run.
DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError)


class Refusal(Exception):
    status = 400

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Invalid(Refusal):
    """A field has a wrong value.

    Write `cause` as a complete sentence that says what to do. The API shows "field: cause", and a
    form shows the cause alone.
    """

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


class TooLarge(Invalid):
    status = 413


class Unauthenticated(Refusal):
    """A webhook's sender has not proved that it knows the secret."""

    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """The object does not exist, or the user is not allowed to see it."""

    status = 404


class Conflict(Refusal):
    status = 409


class TooSoon(Refusal):
    status = 429

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unanswered(Refusal):
    """Another system had to be asked, and gave no answer. A later try may succeed."""

    status = 503


class Away(Refusal):
    """The refusal that a user sees for DATABASE_TROUBLE."""

    status = 503

    def __init__(self) -> None:
        super().__init__("The database does not answer, or its disk is full. Try again soon.")


def as_refusal(error: Exception) -> Refusal | None:
    if isinstance(error, DATABASE_TROUBLE):
        logger.error("The database failed: %s", error)
        return Away()
    return error if isinstance(error, Refusal) else None
