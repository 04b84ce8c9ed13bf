"""A LangChain middleware that takes each tool call to the gate. It needs the extra `langchain`."""

import asyncio
import json
import logging
import math
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from helix_operator.client import ApiError, Client
from helix_operator.shapes import GateAnswer

logger = logging.getLogger(__name__)

_Result = ToolMessage | Command[Any]
_NOT_TWICE = "This call has already succeeded, so it is not made again."


@dataclass(frozen=True)
class _Attempt:
    ids: tuple[str, str, str]  # its workspace, thread and call at the gate
    asked: ToolCallRequest
    allowed: ToolCallRequest  # a person may have edited it


class HelixMiddleware(AgentMiddleware):
    """A tool runs only if Helix allows it. Otherwise the model is told why not.

    Put it last among the middleware, so that none changes a call after Helix has seen it.
    `names` maps the agent's tools onto Helix's, as in {"bash": "shell"}.
    """

    def __init__(
        self,
        client: Client,
        workspace: str,
        *,
        names: Mapping[str, str] | None = None,
        title: str = "LangChain agent",
        timeout: float = math.inf,
    ) -> None:
        self.client = client
        self.workspace = workspace
        self.names = names or {}
        self.title = title
        self.timeout = timeout
        self._own_thread = str(uuid.uuid4())  # for an agent that is run without a thread_id

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        attempt = self._ask(request)
        if isinstance(attempt, ToolMessage):
            return attempt
        try:
            result = handler(attempt.allowed)
        except BaseException as error:
            self._report_error(attempt, error)
            raise
        return self._report(attempt, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        attempt = await asyncio.to_thread(self._ask, request)
        if isinstance(attempt, ToolMessage):
            return attempt
        try:
            result = await handler(attempt.allowed)
        except BaseException as error:
            await asyncio.to_thread(self._report_error, attempt, error)
            raise
        return await asyncio.to_thread(self._report, attempt, result)

    def _ids(self, request: ToolCallRequest, number: int) -> tuple[str, str, str]:
        thread = request.runtime.config.get("configurable", {}).get("thread_id", self._own_thread)
        # Some providers number their calls from 0 in every reply.
        reply = next((m.id for m in request.state["messages"][::-1] if m.type == "ai"), "")
        suffix = f"/{number}" if number > 1 else ""
        return self.workspace, str(thread), f"{reply}/{request.tool_call['id']}{suffix}"

    def _tool_name(self, request: ToolCallRequest) -> str:
        return self.names.get(request.tool_call["name"], request.tool_call["name"])

    def _ask(self, request: ToolCallRequest) -> _Attempt | ToolMessage:
        call = request.tool_call
        try:
            ids, answer = self._ask_about_the_next_attempt(request)
        except ApiError as error:
            reason = str(error)
        else:
            if answer.allowed:
                allowed = request.override(tool_call={**call, "args": answer.args})
                return _Attempt(ids, request, allowed)
            has_succeeded = answer.reported == "succeeded"
            reason = _NOT_TWICE if has_succeeded else answer.reason
        return ToolMessage(
            f"Not run. {reason}", tool_call_id=call["id"], name=call["name"], status="error"
        )

    def _ask_about_the_next_attempt(
        self, request: ToolCallRequest
    ) -> tuple[tuple[str, str, str], GateAnswer]:
        """A retry, or a tool that resumes after `interrupt()`, is another call at the gate.

        Helix knows which attempts were made. This process may not be the one that made them.
        """
        tool, args, number = self._tool_name(request), request.tool_call["args"], 1
        while True:
            ids = self._ids(request, number)
            answer = self.client.ask(*ids, tool, args, timeout=self.timeout, title=self.title)
            if answer.reported not in ("failed", "in_doubt"):
                return ids, answer
            number += 1

    def _report(self, attempt: _Attempt, result: _Result) -> _Result:
        asked = attempt.asked
        if message := _message_in(result, asked.tool_call["id"]):
            self._tell(attempt, _succeeded(self._tool_name(asked), message), message.text)
        else:
            self._tell(attempt, None, "")
        args = attempt.allowed.tool_call["args"]
        if not isinstance(result, ToolMessage) or args == asked.tool_call["args"]:
            return result
        note = (
            f"The operator edited this call. It ran with {json.dumps(args, ensure_ascii=False)}\n"
        )
        content = (
            note + result.content if isinstance(result.content, str) else [note, *result.content]
        )
        return result.model_copy(update={"content": content})

    def _report_error(self, attempt: _Attempt, error: BaseException) -> None:
        """An interrupt, a handover or a cancellation is no failure, and leaves no result."""
        has_failed = isinstance(error, Exception) and not isinstance(error, GraphBubbleUp)
        self._tell(attempt, False if has_failed else None, repr(error))

    def _tell(self, attempt: _Attempt, ok: bool | None, output: str) -> None:
        try:
            self.client.report(*attempt.ids, ok=ok, output=output)
        except ApiError as error:  # the call has happened, so its result must reach the model
            logger.warning("Helix was not told a call's result: %s", error)


def _message_in(result: _Result, call_id: str | None) -> ToolMessage | None:
    """A tool that returns a Command puts its message among the updates of the state."""
    if isinstance(result, ToolMessage):
        return result
    update = getattr(result, "update", None)
    messages = update.get("messages") if isinstance(update, Mapping) else None
    for message in messages if isinstance(messages, list) else [messages]:
        if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
            return message
    return None


def _succeeded(tool: str, message: ToolMessage) -> bool | None:
    """Whether the call succeeded, or None if that is unknown.

    A shell tool returns normally even when its command has failed.
    """
    if message.status != "success":
        return False
    artifact = message.artifact if isinstance(message.artifact, Mapping) else {}
    if type(exit_code := artifact.get("exit_code")) is int:
        return exit_code == 0
    return None if tool == "shell" else True
