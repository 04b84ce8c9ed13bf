"""What Helix needs to know of a sender."""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from runs.errors import Invalid, Unauthenticated
from runs.shapes import expressions, validation


@dataclass(frozen=True)
class Post:
    """A request as it came. The names of its headers match in any case."""

    headers: Mapping[str, str]
    body: bytes

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def required_header(self, name: str) -> str:
        if not (value := self.header(name)):
            raise Unauthenticated(f"The header {name} is missing. Give the sender the secret.")
        return value

    @property
    def json(self) -> bytes:
        """The JSON in the body. GitHub and Gitea can send it as the field `payload` of a form."""
        if not self.body.startswith(b"payload="):
            return self.body
        # Latin-1 maps each byte to itself, so the JSON keeps its own encoding.
        form = parse_qs(self.body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        return form["payload"][0].encode("latin-1")


@dataclass(frozen=True)
class Origin:
    """What a code host's payload says of where it comes from. What it omits is empty."""

    person: str = ""
    repository: str = ""  # its address on the web
    is_its_owner: bool = False
    # Set only for what follows by itself from a push or a pull request, such as a check's result.
    branch: str = ""
    commit: str = ""


class Dialect:
    """A sender's own way of authenticating and describing its deliveries."""

    id_header = ""
    event_header = ""
    # If false, anyone who has seen a delivery can send it again under a new id.
    signs_its_id = False
    default_title = ""  # an expression, for a trigger that has no title of its own
    default_key = ""
    where_the_secret_goes = ""  # a sentence for whoever sets the sender up

    def authenticate(self, post: Post, secret: str) -> None:
        """Raise Unauthenticated. Its message must quote nothing from the request."""
        raise NotImplementedError

    def check_secret(self, secret: str) -> None:
        """Raise Invalid if the sender could not use this secret."""

    def read(self, post: Post) -> dict[str, Any]:
        try:
            payload = json.loads(post.json)
            validation.shallow(payload)
        except RecursionError:
            raise Invalid("payload", "The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Invalid("payload", f"The body is not valid JSON. {error}.") from None
        if not isinstance(payload, dict):
            raise Invalid("payload", "The body must be a JSON object.")
        return payload

    def for_a_model(self, payload: Any) -> Any:
        """Leave out what would only fill a model's context."""
        return payload

    def is_a_ping(self, event: str) -> bool:
        return False

    def origin(self, payload: Any) -> Origin:
        return Origin()


def require_equal(given: str, expected: str, complaint: str) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), expected.encode()):
        raise Unauthenticated(f"{complaint} Check that the sender has the trigger's secret.")


def require_fit_for_a_header(secret: str) -> None:
    if not (secret.isascii() and secret.isprintable()):
        raise Invalid("secret", "This sender puts its secret in a header. Use one line of ASCII.")


def text_at(expression: str, payload: Any) -> str:
    """Return the text that one of Helix's own expressions finds, or "" if it finds none."""
    try:
        value = expressions.evaluate(expression, payload)
    except expressions.Unevaluable:
        return ""
    return value if isinstance(value, str) else ""
