"""MCP servers, their tools and their answers, as Helix describes them."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel

from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.attached import Attached
from tools.core.errors import ToolError
from tools.core.isolation import isolated
from tools.core.validation import InvalidArguments, require_storable
from tools.launch import environment
from tools.secrets.connections import Connection

ORIGIN = "MCP server"  # how the `origin` of a server's tool begins
_SECONDS_FOR_A_SCHEMA = 1
_MOST_IMAGES = 10  # of one answer
_LONGEST_NAME = 64  # what the model providers take


class Server(BaseModel):
    name: str
    command: list[str] = []
    url: str = ""
    variables: dict[str, str] = {}  # or, with a `url`, headers
    plain: list[str] = []  # the names of the variables that are not secret
    network: bool = False
    hosts: list[str] = []  # all that its command reaches through the gateway

    def reach_in(self, context: Context) -> tuple[str, ...] | None:
        """Return None if it does not go through the gateway."""
        return tuple(self.hosts) if self.command and self.network and context.listed else None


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


@dataclass(frozen=True)
class Description:
    """What a server says of itself."""

    offers: list[Offer]
    instructions: str  # on using its tools


@dataclass(frozen=True)
class Answer:
    """What came of a call."""

    output: str
    ok: bool = False
    remark: str = ""
    interrupted: bool = False  # it may have begun, and its outcome is unknown
    hosts: Mapping[str, bool] = field(default_factory=dict)  # whether the gateway allowed each
    images: tuple[str, ...] = ()  # in base64
    offers: list[Offer] | None = None  # the server's tools, if the granted one is not among them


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


def redact_secrets_of(server: Server, context: Context) -> None:
    context.also_redact(_secrets(server))
    if server.command and (server.network or not context.sandbox.works):
        context.also_redact(environment.package_settings(context).secrets)


def _secrets(server: Server) -> dict[str, str]:
    kind = "headers" if server.url else "variables"
    alike = server.model_dump(include={"name", "plain"}, exclude_unset=True)
    return Connection.model_validate(alike | {kind: server.variables}).secret_values()


def images_of(answer: Answer, context: Context) -> tuple[list[Attached], list[str]]:
    """Store an answer's images. Return them, and a remark on each that could not be stored."""
    kept, remarks = [], []
    for number, encoded in enumerate(answer.images[:_MOST_IMAGES], 1):
        try:
            kept.append(context.keep_image(f"Image {number}", base64.b64decode(encoded)))
        except ValueError:
            remarks.append(f"[Image {number} is not valid base64.]")
        except ToolError as error:
            remarks.append(f"[{error}]")
    if len(answer.images) > _MOST_IMAGES:
        remarks.append(f"[Only the first {_MOST_IMAGES} images are kept.]")
    return kept, remarks
