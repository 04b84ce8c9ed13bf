"""A LangChain middleware that takes each tool call to the gate. It needs the extra `langchain`."""

import asyncio
import json
import logging
import math
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from helix_operator.client import ApiError, Client

logger = logging.getLogger(__name__)

_Result = ToolMessage | Command[Any]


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
        allowed = self._ask(request)
        if isinstance(allowed, ToolMessage):
            return allowed
        try:
            return self._report(request, allowed, handler(allowed))
        except Exception as error:
            self._tell(request, False, repr(error))
            raise

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        allowed = await asyncio.to_thread(self._ask, request)
        if isinstance(allowed, ToolMessage):
            return allowed
        try:
            return await asyncio.to_thread(self._report, request, allowed, await handler(allowed))
        except Exception as error:
            await asyncio.to_thread(self._tell, request, False, repr(error))
            raise

    def _ids(self, request: ToolCallRequest) -> tuple[str, str, str]:
        thread = request.runtime.config.get("configurable", {}).get("thread_id", self._own_thread)
        # Some providers number their calls from 0 in every reply.
        reply = next((m.id for m in request.state["messages"][::-1] if m.type == "ai"), "")
        return self.workspace, str(thread), f"{reply}/{request.tool_call['id']}"

    def _tool_name(self, request: ToolCallRequest) -> str:
        return self.names.get(request.tool_call["name"], request.tool_call["name"])

    def _ask(self, request: ToolCallRequest) -> ToolCallRequest | ToolMessage:
        call = request.tool_call
        tool = self._tool_name(request)
        try:
            answer = self.client.ask(
                *self._ids(request), tool, call["args"], timeout=self.timeout, title=self.title
            )
        except ApiError as error:
            reason = str(error)
        else:
            if answer.allowed:
                return request.override(tool_call={**call, "args": answer.args})
            reason = answer.reason
        return ToolMessage(
            f"Not run. {reason}", tool_call_id=call["id"], name=call["name"], status="error"
        )

    def _report(self, asked: ToolCallRequest, made: ToolCallRequest, result: _Result) -> _Result:
        if message := _message_in(result, asked.tool_call["id"]):
            self._tell(asked, _succeeded(self._tool_name(asked), message), message.text)
        else:
            self._tell(asked, None, "")
        args = made.tool_call["args"]
        if not isinstance(result, ToolMessage) or args == asked.tool_call["args"]:
            return result
        note = (
            f"The operator edited this call. It ran with {json.dumps(args, ensure_ascii=False)}\n"
        )
        content = (
            note + result.content if isinstance(result.content, str) else [note, *result.content]
        )
        return result.model_copy(update={"content": content})

    def _tell(self, request: ToolCallRequest, ok: bool | None, output: str) -> None:
        try:
            self.client.report(*self._ids(request), ok=ok, output=output)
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
