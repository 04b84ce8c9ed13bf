"""Requests to a code host's API. The token goes to that API alone, so no redirect is followed."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from tools.core.errors import ToolError
from tools.core.text import count, shorten, storable
from tools.secrets.code_hosts import CodeHost
from tools.secrets.redaction import Redactor

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = httpx.Timeout(30, connect=10)
_MOST_PAGES = 100
_authorities = cache(httpx.create_ssl_context)  # loading them takes a tenth of a second


class CodeHostError(ToolError):
    """A code host refused, or did not answer. The message is a sentence for a person."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None if there was no answer


class Http:
    def __init__(self, host: CodeHost, base: str, headers: Mapping[str, str]) -> None:
        self.host, self.base, self.headers = host, base, {"User-Agent": "Helix", **headers}

    def get(self, shape: type[Shape], route: str, **query: str) -> Shape:
        return self._read(TypeAdapter(shape), self._request("GET", route, query=query))

    def find(self, shape: type[Shape], route: str) -> Shape | None:
        """Like `get`, but return None for what does not exist."""
        try:
            return self.get(shape, route)
        except CodeHostError as error:
            if error.status != 404:
                raise
        return None

    def each(self, shape: type[Shape], route: str, **query: str) -> Iterator[Shape]:
        """Yield a list's items, page by page."""
        items: TypeAdapter[list[Shape]] = TypeAdapter(list[shape])  # type: ignore[valid-type]
        for _ in range(_MOST_PAGES):
            answer = self._request("GET", route, query=query)
            yield from self._read(items, answer)
            if "next" not in answer.links:
                return
            # Take only the link's query, because the link may name another host.
            query = dict(httpx.QueryParams(answer.links["next"]["url"].partition("?")[2]))
        raise CodeHostError(f"{self.host.title} lists more than {_MOST_PAGES} pages at {route}.")

    def send(self, shape: type[Shape], method: str, route: str, body: Mapping[str, Any]) -> Shape:
        return self._read(TypeAdapter(shape), self._request(method, route, body=body))

    def _request(
        self,
        method: str,
        route: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> httpx.Response:
        url = httpx.URL(f"{self.base}/{route}")
        is_far = url.host not in LOOPBACK
        try:
            answer = httpx.request(
                method,
                url,
                params=query or None,
                json=body,
                headers=self.headers,
                timeout=_TIMEOUT,
                trust_env=is_far,
                verify=_authorities(),
            )
        except httpx.HTTPError as error:
            cause = self._quoted(str(error) or type(error).__name__)
            raise CodeHostError(
                f"{self.host.title} at {self.host.address} did not answer: {cause}"
            ) from None
        if not answer.is_success:
            raise CodeHostError(self._why(answer), answer.status_code)
        return answer

    def _read(self, adapter: TypeAdapter[T], answer: httpx.Response) -> T:
        try:
            return adapter.validate_json(answer.content)
        except ValidationError:
            raise CodeHostError(
                f"{self.host.address} does not answer as {self.host.title}. Check the address and "
                f"the kind of the connection {self.host.name}."
            ) from None

    def _why(self, answer: httpx.Response) -> str:
        title, name, status = self.host.title, self.host.name, answer.status_code
        if _is_rate_limit(answer):
            return f"{title}'s rate limit is reached. Try again {_when(answer.headers)}."
        if status == 401:
            return (
                f"{title} does not accept the token of the connection {name}. It may have expired."
            )
        if answer.is_redirect:
            place = self._quoted(answer.headers.get("Location", "another address"))
            return f"{title} redirects to {place} Helix sends a token to no other address."
        said = self._quoted(_message_in(answer) or answer.reason_phrase)
        hint = f" Check what the token of the connection {name} may do." if status == 403 else ""
        return f"{title} answered {status}: {said}{hint}"

    def _quoted(self, text: str) -> str:
        """Another program's words, as the end of a sentence."""
        redacted = Redactor(self.host.secret_values).redact(text)
        return shorten(storable(" ".join(redacted.split())), 300).rstrip(".") + "."


def _is_rate_limit(answer: httpx.Response) -> bool:
    """GitHub also answers 403 for one."""
    is_spent = answer.headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in answer.headers
    is_said = "rate limit" in _message_in(answer).lower()
    return answer.status_code == 429 or (answer.status_code == 403 and (is_spent or is_said))


def _when(headers: httpx.Headers) -> str:
    reset = headers.get("X-RateLimit-Reset") or headers.get("RateLimit-Reset") or ""
    if (wait := headers.get("Retry-After", "")).isdecimal():
        seconds = int(wait[:9])
    elif reset.isdecimal():
        seconds = int(reset[:12]) - int(time.time())
    else:
        return "later"
    return f"in {count(max(-(-seconds // 60), 1), 'minute')}"


def _message_in(answer: httpx.Response) -> str:
    with suppress(ValueError, RecursionError):
        if isinstance(body := answer.json(), dict):
            parts = (body.get(key) for key in ("message", "errors", "error", "error_description"))
            return " ".join(words for part in parts for words in _words_in(part))
    return ""


def _words_in(part: object) -> list[str]:
    """An error is a text, a list of errors, or an object with a message or a field's errors."""
    if isinstance(part, dict):
        part = part.get("message") or list(part.values())
    if isinstance(part, list):
        return [words for each in part for words in _words_in(each)]
    return [part] if isinstance(part, str) else []
