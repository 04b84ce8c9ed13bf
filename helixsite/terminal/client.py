"""The API, over a connection that may come and go."""

import json
import time
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from helixsite.terminal.shapes import Card, Event, Page, Run, Shape, Workspace

_S = TypeVar("_S", bound=Shape)
_PATIENCE_MINUTES = 10
_SERVER_IS_AWAY = (502, 503, 504)  # as a proxy in front of it says
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class ApiError(Exception):
    """`status` is set only if Helix itself refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, address: str, token: str, notify: Callable[[str], None]) -> None:
        self._address, self._notify = address, notify
        # A server that has never answered is more likely misnamed than restarting.
        self._has_answered = False
        try:
            self._http = httpx.Client(
                base_url=f"{address}/api/v1/",
                headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
                timeout=httpx.Timeout(60, connect=10),
                trust_env=httpx.URL(address).host not in _LOOPBACK,
            )
        except httpx.InvalidURL as error:
            raise ApiError(f"{address} is not an address: {error}. Check HELIX_URL.") from None

    def close(self) -> None:
        self._http.close()

    def page_of(self, run_id: str) -> str:
        return f"{self._address}/runs/{run_id}/"

    def workspaces(self) -> list[Workspace]:
        return self._list(Workspace, "workspaces/")

    def start(self, request: Mapping[str, Any]) -> Run:
        once = {"Idempotency-Key": str(uuid.uuid4())}
        return self._read(Run, self._send("POST", "runs/", request, headers=once))

    def run(self, run_id: str) -> Run:
        return self._read(Run, self._send("GET", f"runs/{run_id}/"))

    def events(self, run_id: str, after: int) -> list[Event]:
        return self._list(Event, f"runs/{run_id}/events/", f"after={after}")

    def open_cards(self, run_id: str) -> list[Card]:
        return self._list(Card, "approvals/", f"run={run_id}&status=pending")

    def decide(self, card: Card, decision: Mapping[str, Any]) -> None:
        self._send("POST", f"approvals/{card.id}/decision/", {**decision, "digest": card.digest})

    def steer(self, run: Run, action: str) -> None:
        self._send("POST", f"runs/{run.id}/{action}/")

    def tell(self, run: Run, text: str) -> None:
        route = f"conversations/{run.conversation}/messages/"
        self._send("POST", route, {"text": text, "run": run.id}, repeatable=False)

    def _list(self, shape: type[_S], route: str, query: str = "") -> list[_S]:
        found: list[_S] = []
        while True:
            page = self._read(Page, self._send("GET", f"{route}?{query}"))
            found += [self._read(shape, row) for row in page.results]
            if not page.next:
                return found
            # Only the query: behind a proxy the link may name a host that is not ours to use.
            query = httpx.URL(page.next).query.decode()

    def _read(self, shape: type[_S], answer: object) -> _S:
        try:
            return shape.model_validate(answer)
        except ValidationError:
            raise ApiError(f"{self._address} does not answer as Helix. Check HELIX_URL.") from None

    def _send(
        self,
        method: str,
        route: str,
        body: Mapping[str, Any] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> object:
        content = None if body is None else json.dumps(body)
        request = self._http.build_request(method, route, content=content, headers=headers)
        response = self._persist(request, repeatable)
        self._has_answered = True
        try:
            answer = response.json()
        except ValueError:
            answer = None
        status = response.status_code
        if response.is_success:
            return answer
        if isinstance(answer, dict) and "detail" in answer:
            hint = " Check HELIX_TOKEN." if status == 401 else ""
            raise ApiError(f"{answer['detail']}{hint}", status)
        raise ApiError(f"{self._address} answered {status} {response.reason_phrase}.")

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
                cause, unsent = f"{response.status_code} {response.reason_phrase}", False
            problem = f"Cannot reach Helix at {self._address} ({cause})."
            overdue = deadline is not None and time.monotonic() > deadline
            if overdue or not self._has_answered or not (repeatable or unsent):
                raise ApiError(f"{problem} Check HELIX_URL, and that `helix serve` is running.")
            if deadline is None:
                deadline = time.monotonic() + _PATIENCE_MINUTES * 60
                self._notify(f"{problem} Trying again for {_PATIENCE_MINUTES} minutes.")
            time.sleep(1)
        if deadline is not None:
            self._notify("Helix answers again.")
        return response
