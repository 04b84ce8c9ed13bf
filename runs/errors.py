"""Why a request was refused. Each door shows these in its own way."""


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
