"""The relay of one run: it checks a request, waits for the budget, passes it on and counts it."""

import hmac
import re
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Protocol

import h11

from runs.planners.base import Thought, Unavailable
from runs.planners.model.settings import ModelChoice
from runs.relay import requests
from runs.relay.caller import Caller, Head
from runs.relay.errors import Rejection, forbidden
from runs.relay.requests import ModelRequest
from runs.relay.routes import Provider, provider_of
from tools.hosted.presets import Format

LEFT_OUT = (
    "The relay left {names} out of the agent's request. It passes on only the fields that it "
    "knows, and no tool that the model's provider would run."
)
_MOST_AT_ONCE = 16  # each is held in memory; a further one waits


class Refused(Exception):
    """The run takes no more requests. The agent is told this exception's message."""


class Meter(Protocol):
    def admit(self, has_gone: Callable[[], bool]) -> None:
        """Wait until the run may make a request, or raise Refused."""

    def count(self, spent: Thought) -> None:
        """Called once for each admitted request, even if it failed."""

    def fail(self, why: str) -> None:
        """The provider refused a request, or could not be reached."""


class Relay:
    def __init__(self, model: ModelChoice, key: str, meter: Meter) -> None:
        """`key` is the run's token, which the agent has in place of the model's key."""
        self._model, self._key, self._meter = model, key.encode(), meter
        self._room = threading.Semaphore(_MOST_AT_ONCE)

    def serve(self, client: socket.socket) -> None:
        """Answer one request, and close the connection. Give each connection its own thread."""
        with closing(Caller(client)) as caller, suppress(OSError, h11.LocalProtocolError):
            format = Format.CHAT
            try:
                head = caller.read_head()
                format = requests.format_of(head)
                self._answer(caller, head)
            except Rejection as rejection:
                if caller.is_answered:
                    return  # an answer that has no end tells the agent that it broke off
                caller.begin(rejection.status, {"content-type": "application/json"})
                caller.write(rejection.body(format))
            caller.end()

    def _answer(self, caller: Caller, head: Head) -> None:
        if not any(hmac.compare_digest(key.encode(), self._key) for key in head.keys):
            raise Rejection(HTTPStatus.UNAUTHORIZED, "Send HELIX_RELAY_KEY as the API key.")
        path = requests.allowed_path(head, self._model)
        with self._room:
            request = requests.prepare(head, path, caller.read_body(head), self._model)
            self._pass_on(caller, request, self._provider())

    def _provider(self) -> Provider:
        try:
            return provider_of(self._model)
        except Unavailable as error:
            self._meter.fail(str(error))
            raise forbidden(f"The model {self._model.name} is not set up.") from None

    def _pass_on(self, caller: Caller, request: ModelRequest, provider: Provider) -> None:
        from runs.relay.exchange import Exchange  # pydantic-ai is slow to import

        exchange = Exchange(caller, request, provider)
        if request.is_free:
            exchange.run()
            return
        try:
            self._meter.admit(caller.has_gone)
        except Refused as refusal:
            raise forbidden(str(refusal) or "This run takes no more requests.") from None
        try:
            if caller.has_gone():  # it gave up while its request was held
                raise ConnectionAbortedError("The agent has hung up.")
            exchange.run()
        finally:
            spent = exchange.tally.spent(self._model, provider)
            if exchange.failure:
                self._meter.fail(f"The model {self._model.name} {exchange.failure}")
            self._meter.count(replace(spent, warnings=[*spent.warnings, *_warnings(request)]))


def _warnings(request: ModelRequest) -> list[str]:
    names = sorted({re.sub(r"[^\w.-]", "?", name[:40], flags=re.A) for name in request.left_out})
    return [LEFT_OUT.format(names=", ".join(names[:5]))] if names else []
