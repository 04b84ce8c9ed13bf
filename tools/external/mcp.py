"""Talking to an MCP server. It is started, or connected to, afresh for each call."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from tools import coroutines
from tools.base import Result
from tools.changes.capture.recording import recording
from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.errors import ToolError
from tools.core.isolation import isolated
from tools.core.text import from_terminal, storable_json
from tools.core.validation import InvalidArguments, require_storable
from tools.launch import environment
from tools.launch.mounts import View
from tools.launch.private_folders import PrivateFolders
from tools.launch.specs import spec_for
from tools.launch.toolchains import installation_of, may_expose
from tools.sandbox.base import Bind, CommandLine
from tools.secrets.connections import Connection

T = TypeVar("T")

ORIGIN = "MCP server"  # how the `origin` of a server's tool begins
START_SECONDS = 20
_SECONDS_FOR_A_SCHEMA = 1
_MOST_TOOLS = 500
_LONGEST_NAME = 64  # what the model providers take


class Server(BaseModel):
    name: str
    command: list[str] = []
    url: str = ""
    variables: dict[str, str] = {}  # or, with a `url`, headers
    plain: list[str] = []  # the names of the variables that are not secret
    network: bool = False


@dataclass(frozen=True)
class Offer:
    """A tool as its server describes it. Its annotations cannot be trusted, and are left out."""

    name: str
    description: str
    schema: dict[str, Any]

    @property
    def digest(self) -> str:
        described = json.dumps([self.name, self.description, self.schema], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()


class Changed(ToolError):
    """The server no longer offers the tool that was granted."""

    def __init__(self, offers: list[Offer]) -> None:
        super().__init__(
            "Its server now describes this tool differently, so it did not run. "
            "An admin has to grant it again."
        )
        self.offers = offers


def local_name(server: str, remote: str, taken: Collection[str]) -> str:
    """A tool name that models accept. An altered name ends in a hash, which keeps it unique."""
    plain = f"{server}_{remote}"
    if re.fullmatch(rf"[\w-]{{1,{_LONGEST_NAME}}}", plain, re.ASCII) and plain not in taken:
        return plain
    mark = hashlib.sha256(f"{server}\0{remote}".encode()).hexdigest()[:8]
    return re.sub(r"[^\w-]", "_", plain, flags=re.ASCII)[: _LONGEST_NAME - 9] + f"_{mark}"


def parser_for(schema: dict[str, Any]) -> Callable[[object], dict[str, Any]]:
    def parse(args: object) -> dict[str, Any]:
        from tools.core.json_schema import problems_of  # slow to import

        checked = require_storable(args)
        try:
            problems = isolated(partial(problems_of, checked, schema), _SECONDS_FOR_A_SCHEMA)
        except TooComplex:
            problems = [("arguments", "take too long to check against the tool's schema.")]
        if problems:
            raise InvalidArguments(problems)
        return checked

    return parse


def discover(server: Server, context: Context) -> list[Offer]:
    """Raises ToolError."""
    context.start_clock(START_SECONDS + 5)
    return _talk(server, context, _offers, read_only=True)


def call(
    server: Server, offer: Offer, args: dict[str, Any], context: Context, *, read_only: bool
) -> Result:
    sent = False

    async def use(client: Any) -> Result:
        nonlocal sent
        from mcp import MCPError

        offers = await _offers(client)
        if offer.digest not in [each.digest for each in offers]:
            raise Changed(offers)
        sent = True
        try:
            answer = await client.call_tool(offer.name, args)
        except MCPError as error:
            if error.code not in (-32601, -32602):  # these codes mean that the call did not begin
                raise
            return Result(error.message, ok=False)
        return Result(_text_of(answer), ok=not answer.is_error)

    def attempt() -> Result:
        try:
            return _talk(server, context, use, read_only=read_only)
        except Changed:
            raise
        except ToolError as error:
            return Result(str(error), ok=False, interrupted=sent or context.stop.is_set())

    if server.url or read_only:
        return attempt()
    result, changes = recording(context, attempt)
    return replace(result, changes=changes)


def _talk(
    server: Server, context: Context, work: Callable[[Any], Awaitable[T]], *, read_only: bool
) -> T:
    context.scratch.mkdir(parents=True, exist_ok=True)
    context.also_redact(_secrets(server))
    guard = PrivateFolders(context.scratch).guarded(trust_writes=not read_only)
    with guard, tempfile.TemporaryFile(dir=context.scratch) as errors:

        async def session() -> T:
            async with _connected(server, context, errors, read_only) as client:
                return await work(client)

        try:
            return coroutines.finish(session(), context)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, Changed):
                raise error from None
            errors.seek(max(errors.seek(0, os.SEEK_END) - 3000, 0))
            said = context.redactor.redact_fragment(from_terminal(errors.read())).strip()
            cause = (
                f"it did not answer within {START_SECONDS} s"
                if isinstance(error, TimeoutError)
                else error
            )
            message = f"The MCP server {server.name} failed: {str(cause) or type(error).__name__}"
            message = context.redactor.redact(message)
            if said:
                message += f"\nIt said:\n{said}"
            raise ToolError(message) from None


@asynccontextmanager
async def _connected(
    server: Server, context: Context, errors: Any, read_only: bool
) -> AsyncIterator[Any]:
    import anyio
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        if server.url:
            http = httpx2.AsyncClient(headers=server.variables, timeout=None)
            transport = streamable_http_client(
                server.url, http_client=await stack.enter_async_context(http)
            )
        else:
            line = _command_line(server, context, read_only, stack.enter_context(ExitStack()))
            program, *arguments = line.words
            started = StdioServerParameters(
                command=program, args=arguments, env=dict(line.variables), cwd=context.root
            )
            transport = stdio_client(started, errors)
        starting = stack.enter_context(anyio.fail_after(START_SECONDS))
        client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
        starting.deadline = float("inf")
        yield client


def _command_line(
    server: Server, context: Context, read_only: bool, resources: ExitStack
) -> CommandLine:
    """The server gets the sandbox of a command, and the paths that its admin named."""
    program, *arguments = server.command
    if not (found := shutil.which(program)):
        raise ToolError(f"there is no program {program}.")
    named = [Path(word) for word in arguments if os.path.isabs(word)]
    shown = (
        *installation_of(os.path.abspath(found), context.workspace_paths),
        *(p for p in named if may_expose(p, context.workspace_paths)),
    )
    workspace = Bind.in_place(context.root, writable=not read_only)
    masked = tuple(context.secret_files.to_mask())
    home = context.scratch / "servers" / server.name  # where no command can plant settings for it
    view = View(workspace, masked, server.network, settings=shown, home=home)
    own = environment.variables(context, project_programs=False) | server.variables
    spec = spec_for([found, *arguments], context, view, own)
    return context.sandbox.command_line(spec, resources)


def _secrets(server: Server) -> dict[str, str]:
    kind = "headers" if server.url else "variables"
    alike = server.model_dump(include={"name", "plain"}, exclude_unset=True)
    return Connection.model_validate(alike | {kind: server.variables}).secret_values()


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


def _text_of(answer: Any) -> str:
    blocks = (getattr(block, "resource", block) for block in answer.content)
    texts = [
        block.text
        if hasattr(block, "text")
        else f"({getattr(block, 'uri', '')} {block.mime_type}, not shown)"
        for block in blocks
    ]
    return "\n".join(texts) or json.dumps(
        answer.structured_content or "", ensure_ascii=False
    ).strip('"')
