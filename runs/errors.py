"""Why a request was refused. Each door shows these in its own way."""

import logging

from django.db import InterfaceError, InternalError, OperationalError

logger = logging.getLogger(__name__)

# The database is away, full or busy. That passes, and is no fault of a request or a run.
DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError)


class Refusal(Exception):
    status = 400

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Invalid(Refusal):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for what exists but is not the asker's to see."""

    status = 404


class Conflict(Refusal):
    status = 409


class TooSoon(Refusal):
    status = 429

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Away(Refusal):
    """What a door makes of DATABASE_TROUBLE."""

    status = 503

    def __init__(self) -> None:
        super().__init__("The database does not answer, or its disk is full. Try again soon.")


def as_refusal(error: Exception) -> Refusal | None:
    if isinstance(error, DATABASE_TROUBLE):
        logger.error("The database failed: %s", error)
        return Away()
    return error if isinstance(error, Refusal) else None
