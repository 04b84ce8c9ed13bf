"""One request to the provider, whose answer is passed to the agent line by line as it arrives."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Iterable
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx

from runs.relay.caller import Caller
from runs.relay.errors import Rejection
from runs.relay.requests import ModelRequest
from runs.relay.routes import Provider
from runs.relay.tally import Tally
from tools.core.text import shorten

_TIMEOUT = httpx.Timeout(600, connect=10)
_LARGEST_ANSWER = 128 * 2**20
_PASSED_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
# Local servers take keys such as `none` and `ollama`. Hiding such a word would damage a reply.
_SHORTEST_SECRET_IN_AN_ERROR = 5
_SHORTEST_SECRET_IN_A_REPLY = 8


class Exchange:
    def __init__(self, caller: Caller, request: ModelRequest, provider: Provider) -> None:
        self._caller, self._request, self._provider = caller, request, provider
        self._secrets = _spellings(provider.secrets)
        self.tally = Tally(request)
        self.failure = ""  # what the provider did wrong, as the end of a sentence about it

    def run(self) -> None:
        """Pass on all but the answer's end. Raises Rejection, or OSError if the agent has gone."""
        try:
            asyncio.run(self._while_the_agent_listens())
        except asyncio.CancelledError:
            raise ConnectionAbortedError("The agent has hung up.") from None
        except httpx.HTTPError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
                self.tally.is_charged = False
            said = self._hide((str(error) or type(error).__name__).encode()).decode()
            raise self._failed(f"gave no usable answer: {said}") from None

    async def _while_the_agent_listens(self) -> None:
        """Hang up on the provider as soon as the agent does, so that the model stops writing."""
        asking = asyncio.create_task(self._ask())
        asyncio.get_running_loop().add_reader(
            self._caller.socket, lambda: self._caller.has_gone() and asking.cancel()
        )
        await asking

    async def _ask(self) -> None:
        request, provider = self._request, self._provider
        url = provider.url_of(request.path, request.query)
        headers = {**provider.headers, **request.headers, "content-type": "application/json"}
        self.tally.is_charged = True
        async with (
            httpx.AsyncClient(timeout=_TIMEOUT, verify=_certificates()) as client,
            client.stream("POST", url, headers=headers, content=request.body) as response,
        ):
            self.tally.is_charged = response.is_success
            if response.is_success:
                await self._pass_reply(response)
            else:
                await self._pass_error(response)

    async def _pass_reply(self, response: httpx.Response) -> None:
        self._begin(response)
        is_a_stream = "text/event-stream" in response.headers.get("content-type", "")
        whole = bytearray()
        async for lines in _lines_of(response):
            if is_a_stream:
                lines = [line for line in lines if self._note_line(line)]
            else:
                whole += b"".join(lines)
            self._caller.write(self._hide(b"".join(lines), _SHORTEST_SECRET_IN_A_REPLY))
        for event in _objects_in(bytes(whole)):
            self._note(event)
        self.tally.is_whole = True

    async def _pass_error(self, response: httpx.Response) -> None:
        status = response.status_code
        if not response.is_error:  # following a redirect would take the key elsewhere
            raise self._failed(f"answered {status}. Check its address on the Models page.")
        body = self._hide(b"".join([b"".join(lines) async for lines in _lines_of(response)]))
        said = next(filter(None, map(_error_in, _objects_in(body))), body.decode(errors="replace"))
        if status == HTTPStatus.UNAUTHORIZED:
            advice = "Check it on the Models page, or in the environment."
            self.failure = f"refused the API key (401). {advice} {shorten(said, 500)}"
            # Such an answer may quote a part of the key, so only people get its words.
            raise Rejection(HTTPStatus.UNAUTHORIZED, "The model's server refused Helix's API key.")
        self.failure = f"answered {status}: {shorten(said, 500)}"
        self._begin(response)
        self._caller.write(body)

    def _begin(self, response: httpx.Response) -> None:
        passed = [(name, response.headers.get(name, "")) for name in _PASSED_HEADERS]
        headers = {
            name: self._hide(value.encode(), _SHORTEST_SECRET_IN_A_REPLY).decode()
            for name, value in passed
            if value and value.isascii()
        }
        self._caller.begin(response.status_code, headers)

    def _note_line(self, line: bytes) -> bool:
        """Count a line of a stream, and return whether the agent is to get it."""
        for event in _objects_in(line[5:]) if line.startswith(b"data:") else ():
            self._note(event)
            if self._request.hides_usage and event.get("usage") and not event.get("choices"):
                return False
        return True

    def _note(self, event: dict[str, Any]) -> None:
        self.tally.add(event)
        if said := _error_in(event):
            hidden = self._hide(said.encode(errors="replace")).decode()
            self.failure = f"reported an error: {shorten(hidden, 500)}"

    def _failed(self, failure: str) -> Rejection:
        self.failure = failure
        return Rejection(HTTPStatus.BAD_GATEWAY, f"The model's server {failure}")

    def _hide(self, data: bytes, shortest: int = _SHORTEST_SECRET_IN_AN_ERROR) -> bytes:
        for secret in self._secrets:
            if len(secret) >= shortest:
                data = data.replace(secret, b"[redacted]")
        return data


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than all else that the relay does for a request."""
    return httpx.create_ssl_context()


def _spellings(secrets: Iterable[str]) -> list[bytes]:
    """Return each secret as it is, and as JSON and addresses write it. The longest come first."""
    found = set()
    for secret in secrets:
        in_json = json.dumps(secret)[1:-1]
        found |= {secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="")}
    return sorted((each.encode() for each in found), key=len, reverse=True)


async def _lines_of(response: httpx.Response) -> AsyncIterator[list[bytes]]:
    """Yield the whole lines of each piece that arrives, so that no secret is cut in two."""
    pending, size = bytearray(), 0
    async for piece in response.aiter_bytes():
        if (size := size + len(piece)) > _LARGEST_ANSWER:
            raise httpx.ReadError(f"It sent more than {_LARGEST_ANSWER // 2**20} MB.")
        ended, newline, rest = piece.rpartition(b"\n")
        if newline:
            yield (bytes(pending) + ended + newline).splitlines(keepends=True)
            pending.clear()
        pending += rest
    yield [bytes(pending)]


def _objects_in(data: bytes) -> list[dict[str, Any]]:
    """Gemini's stream is one list of objects, unless it is asked for as events."""
    try:
        found = json.loads(data)
    except ValueError:
        return []
    listed = found if isinstance(found, list) else [found]
    return [each for each in listed if isinstance(each, dict)]


def _error_in(event: dict[str, Any]) -> str:
    response = event.get("response")
    error = (response if isinstance(response, dict) else event).get("error")
    if not error and event.get("type") == "error":
        error = event
    return str(error.get("message", error) if isinstance(error, dict) else error or "")
