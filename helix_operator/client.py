"""A client of Helix's API. Once a server has answered, it waits out that server's restarts."""

import math
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self
from urllib.parse import quote

from helix_operator import DEFAULT_URL
from helix_operator._transport import ApiError, Transport, json_of
from helix_operator.shapes import (
    FINAL,
    Account,
    Agent,
    AgentTest,
    Attachment,
    Card,
    Connection,
    ConnectionTest,
    Conversation,
    Delivery,
    DeliveryTrial,
    Draft,
    Event,
    GateAnswer,
    Model,
    OpenDraft,
    Page,
    Report,
    Run,
    Trigger,
    Workspace,
)

__all__ = ["ApiError", "Client"]

_AT_REST = (*FINAL, "waiting", "paused")
_LONG_POLL = 25


class Client:
    """`url` and `token` default to HELIX_URL and HELIX_TOKEN. Every method may raise ApiError."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 600,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`patience` is how many seconds to wait for a server that has gone away.

        `notify` is called with a message when that wait begins, and when the server is back.
        """
        address = (url or os.environ.get("HELIX_URL") or DEFAULT_URL).rstrip("/")
        if not (token := token or os.environ.get("HELIX_TOKEN")):
            raise ApiError("Give a token, or set HELIX_TOKEN.")
        self.address = address
        self._api = Transport(address, token, patience, notify)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def page_of(self, run_id: str) -> str:
        return f"{self.address}/runs/{run_id}/"

    def account(self) -> Account:
        return self._api.read(Account, "GET", "account/")

    def add_workspace(self, name: str, **settings: Any) -> Workspace:
        """Only an admin may give a `path`, which is a folder on the server.

        With `clone`, a git URL, this returns before the files are there. See `wait_for_clone`.
        """
        body = {"name": name, **settings}
        return self._api.read(Workspace, "POST", "workspaces/", body, repeatable=False)

    def get_workspace(self, workspace: str) -> Workspace:
        return self._api.read(Workspace, "GET", f"workspaces/{workspace}/")

    def update_workspace(self, workspace: str, **settings: Any) -> Workspace:
        return self._api.read(Workspace, "PATCH", f"workspaces/{workspace}/", settings)

    def fetch_workspace(self, workspace: str) -> Workspace:
        """Ask for a failed clone to be tried again, or for a clone to be brought up to date."""
        return self._api.read(Workspace, "POST", f"workspaces/{workspace}/fetch/")

    def wait_for_clone(self, workspace: str, timeout: float = math.inf) -> Workspace:
        """Return when its clone or fetch has ended, or time is up. Look at `clone_state.error`."""
        deadline = time.monotonic() + timeout
        while True:
            found = self.get_workspace(workspace)
            if (
                not (found.clone_state and found.clone_state.fetching)
                or time.monotonic() > deadline
            ):
                return found
            time.sleep(0.5)

    def workspaces(self) -> list[Workspace]:
        return self._api.read_all(Workspace, "workspaces/")

    def save_connection(self, workspace: str, name: str, **settings: Any) -> Connection:
        """Add or replace a connection. A code host's takes `code_host`, `address` and `token`."""
        route = f"workspaces/{workspace}/connections/"
        return self._api.read(Connection, "POST", route, {"name": name, **settings})

    def connections(self, workspace: str) -> list[Connection]:
        return self._api.read_all(Connection, f"workspaces/{workspace}/connections/")

    def test_connection(self, connection: str) -> ConnectionTest:
        """Find out whether a code host accepts the token of the connection with this id."""
        return self._api.read(ConnectionTest, "POST", f"connections/{connection}/test/")

    def remove_connection(self, connection: str) -> None:
        self._api.request("DELETE", f"connections/{connection}/", repeatable=False)

    def models(self) -> list[Model]:
        """The models that `start`, `fork` and `update_conversation` take as `model`."""
        return self._api.read_all(Model, "models/")

    def agents(self, workspace: str) -> list[Agent]:
        """The agents that `start` takes as `agent`."""
        return self._api.read_all(Agent, f"workspaces/{workspace}/agents/")

    def save_agent(self, workspace: str, name: str, **settings: Any) -> Agent:
        """Add an agent, or replace it. An admin's `preset` or `command` makes a hosted agent."""
        route = f"workspaces/{workspace}/agents/"
        return self._api.read(Agent, "POST", route, {"name": name, **settings})

    def test_agent(self, agent_id: str) -> AgentTest:
        """Find out whether a hosted agent starts and reaches its model."""
        route = f"agents/{agent_id}/test/"
        return self._api.read(AgentTest, "POST", route, repeatable=False, seconds=150)

    def remove_agent(self, agent_id: str) -> None:
        self._api.request("DELETE", f"agents/{agent_id}/", repeatable=False)

    def get_conversation(self, conversation: str) -> Conversation:
        return self._api.read(Conversation, "GET", f"conversations/{conversation}/")

    def update_conversation(self, conversation: str, **settings: Any) -> Conversation:
        """Change its `model`, `effort`, `autonomy` or `threshold`."""
        route = f"conversations/{conversation}/"
        return self._api.read(Conversation, "PATCH", route, settings)

    def attach(self, workspace: str, name: str, data: bytes) -> Attachment:
        """Upload text or an image. Give its `id` in the `attachments` of a goal or a message."""
        route = f"workspaces/{workspace}/attachments/"
        name = name.encode(errors="replace").decode()
        return self._api.read(Attachment, "POST", route, files={"file": (name, data)})

    def get_attachment(self, attachment_id: str) -> bytes:
        return self._api.request("GET", f"attachments/{attachment_id}/").content

    def start(self, *, idempotency_key: str = "", **request: Any) -> Run:
        """`request` is the body of `POST runs/`: a `workspace`, and a `goal` or a `runbook`.

        With `draft=True`, the run works in a private copy and ends its work with a review.
        `agent` names one of the workspace's agents. A hosted agent always works in a draft.
        """
        return self._api.read(Run, "POST", "runs/", request, headers=_once(idempotency_key))

    def emit(
        self, trigger: str, payload: Any = None, *, idempotency_key: str = "", cause: str = ""
    ) -> Run:
        """Fire a trigger. `cause` is the id of the run that led to it, if one did."""
        headers = {**_once(idempotency_key), "Helix-Cause": cause}
        route = f"triggers/{quote(trigger, safe='')}/"
        return self._api.read(
            Run, "POST", route, {} if payload is None else payload, headers=headers
        )

    def triggers(self, workspace: str) -> list[Trigger]:
        return self._api.read_all(Trigger, f"workspaces/{workspace}/triggers/")

    def save_trigger(self, workspace: str, name: str, **settings: Any) -> Trigger:
        """Add a trigger, or replace it. If Helix makes its `secret`, only this answer has that."""
        route, body = f"workspaces/{workspace}/triggers/", {"name": name, **settings}
        return self._api.read(Trigger, "POST", route, body, repeatable=False)

    def update_trigger(self, name: str, **settings: Any) -> Trigger:
        route = f"triggers/{quote(name, safe='')}/"
        return self._api.read(Trigger, "PATCH", route, settings)

    def remove_trigger(self, name: str) -> None:
        self._api.request("DELETE", f"triggers/{quote(name, safe='')}/", repeatable=False)

    def deliveries(self, trigger: str) -> list[Delivery]:
        return self._api.read_all(Delivery, f"triggers/{quote(trigger, safe='')}/deliveries/")

    def get_delivery(self, delivery: str) -> Delivery:
        return self._api.read(Delivery, "GET", f"deliveries/{delivery}/")

    def check_delivery(self, delivery: str, **instead: str) -> DeliveryTrial:
        """`instead` may have a `when`, a `key` and a `title` to try. This starts nothing."""
        route = f"deliveries/{delivery}/check/"
        return self._api.read(DeliveryTrial, "POST", route, instead)

    def retry_delivery(self, delivery: str) -> Run | None:
        """Take a delivery again. Returns the run if this has started one."""
        answer = self._api.request("POST", f"deliveries/{delivery}/retry/", repeatable=False)
        return self._api.parse(Run, json_of(answer)) if answer.status_code == 202 else None

    def get_run(self, run_id: str) -> Run:
        return self._api.read(Run, "GET", f"runs/{run_id}/")

    def runs_in(self, conversation: str) -> list[Run]:
        """A conversation's runs, the newest first."""
        return self._api.read_all(Run, "runs/", f"conversation={conversation}")

    def last_run(self, workspace: str) -> Run | None:
        """The last goal or runbook that the token's user started in the workspace."""
        page = self._api.read(Page, "GET", f"runs/?workspace={workspace}&mine=true&limit=1")
        return self._api.parse(Run, page.results[0]) if page.results else None

    def get_report(self, run_id: str) -> Report:
        """The report of a run that has ended, as things stand now."""
        return self._api.read(Report, "GET", f"runs/{run_id}/report/")

    def wait(self, run_id: str, timeout: float = math.inf) -> Run:
        """Wait until the run has ended or needs a person, or until the time is up."""
        deadline = time.monotonic() + timeout
        while (run := self.get_run(run_id)).status not in _AT_REST and time.monotonic() < deadline:
            time.sleep(0.2)
        return run

    def events(self, run_id: str, after: int = 0) -> list[Event]:
        return self._api.read_all(Event, f"runs/{run_id}/events/", f"after={after}")

    def open_cards(self, run_id: str = "") -> list[Card]:
        """The open cards of one run and its children, or of all runs if `run_id` is empty."""
        return self._api.read_all(Card, "approvals/", f"run={run_id}&status=pending")

    def decide(self, card: Card, choice: str, **more: Any) -> Card:
        """`more` is a `comment`, `args` or a `budget`, as the choice needs.

        On a review, `approve` takes `paths`, `branch` and `pull_request` take a `branch` name, and
        `revise` takes `notes`, each with a `path`, a `line` and a `text`.
        """
        decision = {"choice": choice, "digest": card.digest, **more}
        return self._api.read(Card, "POST", f"approvals/{card.id}/decision/", decision)

    def pause(self, run_id: str) -> Run:
        return self._api.read(Run, "POST", f"runs/{run_id}/pause/")

    def resume(self, run_id: str) -> Run:
        return self._api.read(Run, "POST", f"runs/{run_id}/resume/")

    def cancel(self, run_id: str) -> Run:
        return self._api.read(Run, "POST", f"runs/{run_id}/cancel/")

    def send_message(self, run: Run, text: str, attachments: Sequence[str] = ()) -> Run:
        route = f"conversations/{run.conversation}/messages/"
        files = {"attachments": list(attachments)} if attachments else {}
        message = {"text": text, "run": run.id, **files}
        return self._api.read(Run, "POST", route, message, repeatable=False)

    def open_drafts(self) -> list[OpenDraft]:
        return self._api.read_all(OpenDraft, "drafts/")

    def get_draft(self, conversation: str) -> Draft:
        return self._api.read(Draft, "GET", f"conversations/{conversation}/draft/")

    def get_patch(self, conversation: str) -> bytes:
        """The open draft's changes, for `git apply`."""
        return self._api.request("GET", f"conversations/{conversation}/draft/patch/").content

    def ask_for_review(self, conversation: str) -> Run:
        """Return the run that opens the review of what earlier runs left in the draft."""
        return self._api.read(Run, "POST", f"conversations/{conversation}/draft/review/")

    def discard_draft(self, conversation: str) -> None:
        self._api.request("DELETE", f"conversations/{conversation}/draft/", repeatable=False)

    def fork(
        self, conversation: str, call: str | None = None, **choice: str | None
    ) -> Conversation:
        """Fork just after a call, or else after the last. `start(conversation=...)` goes on.

        `choice` is another `model` or `effort` for the fork.
        """
        route, body = f"conversations/{conversation}/fork/", {"call": call, **choice}
        return self._api.read(Conversation, "POST", route, body, repeatable=False)

    def create_token(self, *, scope: Literal["full", "start", "read"], label: str = "") -> str:
        body = {"scope": scope, "label": label}
        made: Any = json_of(self._api.request("POST", "tokens/", body, repeatable=False))
        return str(made["secret"])

    def ask(
        self,
        workspace: str,
        thread: str,
        call_id: str,
        tool: str,
        args: Mapping[str, Any],
        *,
        timeout: float = math.inf,
        **more: Any,
    ) -> GateAnswer:
        """Ask the gate, and wait for its answer. After `timeout` seconds the call is denied."""
        call = _call(workspace, thread, call_id)
        deadline = time.monotonic() + timeout
        while True:
            wait = min(max(deadline - time.monotonic(), 0), _LONG_POLL)
            question = {**call, "tool": tool, "args": args, "wait": wait, **more}
            answer = self._api.read(GateAnswer, "POST", "gate/", question)
            if answer.decision != "pending":
                return answer
            if time.monotonic() >= deadline:
                self._api.request("POST", "gate/withdraw/", call)
                return answer.model_copy(
                    update={"decision": "deny", "reason": f"Nobody answered within {timeout:g} s."}
                )

    def report(
        self, workspace: str, thread: str, call_id: str, *, ok: bool | None, output: str = ""
    ) -> None:
        """Report the result of a call that the gate allowed. `ok` is None if it is unknown."""
        text = output[:200_000].encode(errors="replace").decode().replace("\0", "\\x00")
        self._api.request(
            "POST", "gate/result/", {**_call(workspace, thread, call_id), "ok": ok, "output": text}
        )


def _once(key: str) -> dict[str, str]:
    """The header that makes it safe to send a request again after its answer was lost."""
    return {"Idempotency-Key": key or str(uuid.uuid4())}


def _call(workspace: str, thread: str, call_id: str) -> dict[str, str]:
    return {"workspace": workspace, "thread": thread, "call_id": call_id}
