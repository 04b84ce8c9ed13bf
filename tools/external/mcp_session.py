"""One session with an MCP server. It has a thread of its own, with which its program dies."""

import json
import math
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tools.context import Context
from tools.core.errors import Interrupted, ToolError
from tools.core.text import head_and_tail, some, storable, storable_json
from tools.external.mcp import Answer, Description, Offer, Server, redact_secrets_of
from tools.external.mcp_http import Remote
from tools.external.mcp_stdio import Program
from tools.sandbox.process import TICK_SECONDS

T = TypeVar("T")
Checkpoint = Callable[[], None]  # raises Interrupted when the waiting has to end

START_SECONDS = 20
_GOODBYE_SECONDS = 3
_MOST_TOOLS = 500
_LONGEST_INSTRUCTIONS = 4000
_DID_NOT_BEGIN = (-32601, -32602)  # JSON-RPC's codes for an unknown method and bad parameters


class Failed(ToolError):
    """The server could not be started, or gave no proper answer."""


def discover(server: Server, context: Context) -> Description:
    """Raises ToolError."""
    context.start_clock(START_SECONDS + 5)
    with closing(Session(server, context, writable=False)) as session:
        offers = session.offers(context.checkpoint)
        return Description(offers, session.instructions(context.checkpoint))


class Session:
    """It starts at once, and lasts until `close`. It serves one caller at a time."""

    def __init__(self, server: Server, context: Context, *, writable: bool) -> None:
        import anyio
        from anyio.from_thread import start_blocking_portal

        redact_secrets_of(server, context)
        self.server, self.context = server, context
        self.link = Remote(server) if server.url else Program(server, context, writable=writable)
        self._client: futures.Future[Any] = futures.Future()
        self._thread = ExitStack()
        self._portal = self._thread.enter_context(start_blocking_portal())
        self._scope = self._portal.call(anyio.CancelScope)
        self._closing = self._portal.call(anyio.Event)
        self._holding = self._portal.start_task_soon(self._hold)

    def close(self) -> None:
        """When this returns, its program has ended."""
        self._portal.call(self._wind_down)
        self._thread.close()

    def set_writable(self, writable: bool) -> bool:
        return not isinstance(self.link, Program) or self.link.set_writable(writable)

    @property
    def has_ended(self) -> bool:
        program = self._started_program
        return self._holding.done() or bool(program and program.has_exited)

    def breach(self) -> str:
        """Say which limit its program has passed, if any. Call this regularly."""
        return program.breach() if (program := self._started_program) else ""

    def offers(self, checkpoint: Checkpoint) -> list[Offer]:
        """Raises Failed or Interrupted."""
        return self._ask(_offers, checkpoint)

    def instructions(self, checkpoint: Checkpoint) -> str:
        """Raises Failed or Interrupted."""
        said = self.context.redactor.redact(self._ask(_instructions, checkpoint))
        return storable(head_and_tail(said.strip(), _LONGEST_INSTRUCTIONS))

    def call(self, name: str, args: dict[str, Any], checkpoint: Checkpoint) -> Answer:
        """Raises Interrupted, and the server may then be at work until it is closed."""
        try:
            return self._ask(partial(_call, name, args), checkpoint)
        except Failed as error:
            return Answer(str(error), interrupted=not self._refusal)

    def with_hosts(self, answer: Answer) -> Answer:
        """Add the hosts that its program has tried since this was last asked."""
        if not isinstance(self.link, Program):
            return answer
        tried, self.link.permit.tried = self.link.permit.tried, {}
        remarks = [answer.remark]
        if refused := [host for host, allowed in dict(tried).items() if not allowed]:
            remarks.append(
                f"[The gateway refused connections to {some(refused, 10)}. An admin can add them "
                f"to the hosts of the MCP server {self.server.name}, on the Extensions page.]"
            )
        return replace(answer, hosts=dict(tried), remark="\n".join(filter(None, remarks)))

    async def _hold(self) -> None:
        import anyio

        with self._scope, anyio.fail_after(START_SECONDS) as starting:
            async with AsyncExitStack() as stack:
                self._client.set_result(await self._connect(stack))
                starting.deadline = math.inf
                await self._closing.wait()

    async def _connect(self, stack: AsyncExitStack) -> Any:
        from mcp import Client, MCPError

        # Without a cache, each call is checked against the tool as it is described by then.
        client = partial(Client, validate_tool_results=False, cache=None)
        if isinstance(self.link, Program):
            connected = await stack.enter_async_context(client(self.link.transport()))
            self.link.note_started()
            return connected
        try:  # newer versions of the protocol have no sessions over HTTP, so they come second
            return await stack.enter_async_context(client(self.link.transport(), mode="legacy"))
        except Exception as error:
            if self._refusal or not isinstance(_first_of(error), MCPError):
                raise
        return await stack.enter_async_context(client(self.link.transport()))

    def _wind_down(self) -> None:
        import anyio

        self._closing.set()
        grace = _GOODBYE_SECONDS if self._client.done() else 0
        self._scope.deadline = anyio.current_time() + grace

    def _ask(self, work: Callable[[Any], Awaitable[T]], checkpoint: Checkpoint) -> T:
        try:
            client = self._wait_for(self._client, checkpoint)
            if isinstance(self.link, Remote):
                self.link.refusal = ""
            task = self._portal.start_task_soon(work, client)
            try:
                return self._wait_for(task, checkpoint)
            finally:
                task.cancel()
        except Interrupted:
            raise
        except Exception as error:
            raise Failed(storable(self._refusal or self._explain(error))) from None

    def _wait_for(self, future: futures.Future[T], checkpoint: Checkpoint) -> T:
        either: list[futures.Future[Any]] = [future, self._holding]
        while not futures.wait(either, TICK_SECONDS, futures.FIRST_COMPLETED).done:
            checkpoint()
        if not future.done():
            raise self._holding.exception() or ConnectionError("its connection is closed")
        return future.result()

    @property
    def _started_program(self) -> Program | None:
        return self.link if isinstance(self.link, Program) and self._client.done() else None

    @property
    def _refusal(self) -> str:
        return self.link.refusal if isinstance(self.link, Remote) else ""

    def _explain(self, error: BaseException) -> str:
        error = _first_of(error)
        cause = str(error) or type(error).__name__
        if isinstance(error, TimeoutError):
            cause = f"it did not answer within {START_SECONDS} s"
        message = self.context.redactor.redact(f"The MCP server {self.server.name} failed: {cause}")
        said = self.link.last_words() if isinstance(self.link, Program) else ""
        return f"{message}\nIt said:\n{said}" if said else message


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _call(name: str, args: dict[str, Any], client: Any) -> Answer:
    from mcp import MCPError

    try:
        answer = await client.call_tool(name, args)
    except MCPError as error:
        if error.code not in _DID_NOT_BEGIN:
            raise
        return Answer(storable(error.message))
    return _read(answer)


async def _offers(client: Any) -> list[Offer]:
    offers: list[Offer] = []
    cursor = None
    for _ in range(_MOST_TOOLS):
        page = await client.list_tools(cursor=cursor)
        described = ([t.name, t.description or "", t.input_schema] for t in page.tools)
        offers += [Offer(*storable_json(each)) for each in described]
        if not (cursor := page.next_cursor):
            break
    return offers[:_MOST_TOOLS]


async def _instructions(client: Any) -> str:
    return client.instructions or ""


def _read(answer: Any) -> Answer:
    texts, images = [], []
    for block in (getattr(each, "resource", each) for each in answer.content):
        encoded = getattr(block, "data", "") or getattr(block, "blob", "")
        if hasattr(block, "text"):
            texts.append(block.text)
        elif encoded and (block.mime_type or "").startswith("image/"):
            images.append(encoded)
            texts.append(f"(Image {len(images)})")
        else:
            texts.append(f"({getattr(block, 'uri', '')} {block.mime_type}, not shown)")
    structured = answer.structured_content
    if structured not in (None, {}) and not _already_say(texts, structured):
        texts.append(json.dumps(structured, ensure_ascii=False))
    return Answer(storable("\n".join(texts)), ok=not answer.is_error, images=tuple(images))


def _already_say(texts: list[str], structured: Any) -> bool:
    """Most servers repeat their structured content as text. Others give only a summary there."""
    values = [_as_json(text) for text in texts]
    if structured in values:
        return True
    # Python's servers wrap a value that is no object, and give each item of a list its own text.
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    inner = structured["result"] if is_wrapped else structured
    return any(inner in form or inner == form for form in (texts, values)) if texts else False


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
