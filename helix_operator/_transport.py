"""How the client's requests travel. Once a server has answered, its restarts are waited out."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from helix_operator.shapes import Page, Shape

_S = TypeVar("_S", bound=Shape)
_SERVER_IS_AWAY = (502, 503, 504)  # what a proxy answers while the server is down
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class ApiError(Exception):
    """A request failed. `status` is the HTTP status, and is set only if Helix itself refused."""

    __module__ = "helix_operator.client"  # so that a traceback gives the name to import

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Transport:
    def __init__(
        self, address: str, token: str, patience: float, notify: Callable[[str], None]
    ) -> None:
        self.address = address
        self._patience = patience
        self._notify = notify
        # A server that has never answered is more likely misnamed than restarting.
        self._has_answered = False
        try:
            self._http = httpx.Client(
                base_url=f"{address}/api/v1/",
                headers={"Authorization": f"Bearer {token}"},
                trust_env=httpx.URL(address).host not in _LOOPBACK,
            )
        except httpx.InvalidURL as error:
            raise ApiError(f"{address} is not an address: {error}. Check HELIX_URL.") from None

    def close(self) -> None:
        self._http.close()

    def read(
        self, shape: type[_S], method: str, route: str, body: Any = None, **options: Any
    ) -> _S:
        """Send a request, and parse its answer. `options` are those of `request`."""
        return self.parse(shape, json_of(self.request(method, route, body, **options)))

    def read_all(self, shape: type[_S], route: str, query: str = "") -> list[_S]:
        found: list[_S] = []
        while True:
            page = self.read(Page, "GET", f"{route}?{query}")
            found += [self.parse(shape, row) for row in page.results]
            if not page.next:
                return found
            # Take only the link's query, because behind a proxy the link may name the wrong host.
            query = httpx.URL(page.next).query.decode()

    def parse(self, shape: type[_S], answer: object) -> _S:
        try:
            return shape.model_validate(answer)
        except ValidationError:
            raise ApiError(f"{self.address} does not answer as Helix. Check HELIX_URL.") from None

    def request(
        self,
        method: str,
        route: str,
        body: Any = None,
        *,
        headers: Mapping[str, str] | None = None,
        files: Mapping[str, tuple[str, bytes]] | None = None,
        repeatable: bool = True,
        seconds: float = 60,
    ) -> httpx.Response:
        content = None if body is None else json.dumps(body)
        if not files:
            headers = {"Content-Type": "application/json", **(headers or {})}
        timeout = httpx.Timeout(seconds, connect=10)
        request = self._http.build_request(
            method, route, content=content, files=files, headers=headers, timeout=timeout
        )
        response = self._persist(request, repeatable)
        self._has_answered = True
        if response.is_success:
            return response
        answer, status = json_of(response), response.status_code
        if isinstance(answer, dict) and "detail" in answer:
            hint = " Check HELIX_TOKEN." if status == 401 else ""
            raise ApiError(f"{answer['detail']}{hint}", status)
        raise ApiError(f"{self.address} answered {status} {response.reason_phrase}.")

    def _persist(self, request: httpx.Request, repeatable: bool) -> httpx.Response:
        deadline: float | None = None
        while True:
            try:
                response = self._http.send(request)
            except httpx.RequestError as error:
                cause = str(error).rstrip(".") or type(error).__name__
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                if response.status_code not in _SERVER_IS_AWAY:
                    break
                cause = f"{response.status_code} {response.reason_phrase}"
                unsent = False
            problem = f"Cannot reach Helix at {self.address} ({cause})."
            overdue = deadline is not None and time.monotonic() > deadline
            if overdue or not self._has_answered or not (repeatable or unsent):
                raise ApiError(f"{problem} Check HELIX_URL, and that `helix serve` is running.")
            if deadline is None:
                deadline = time.monotonic() + self._patience
                self._notify(f"{problem} Trying again for {self._patience / 60:g} minutes.")
            time.sleep(1)
        if deadline is not None:
            self._notify("Helix answers again.")
        return response


def json_of(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None
