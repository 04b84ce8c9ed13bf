"""What a workspace has been given beyond its folder: connections, named secrets and hosts."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from tools.errors import Refused
from tools.redaction import secret_values
from tools.risk import Finding, Risk
from tools.secret_files import values_in
from tools.text import suggest


class Connection(BaseModel):
    """A way to an outside system."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str = Field("", description="The model is told this.")
    programs: list[str] = Field([], description="The commands that get it.")
    hosts: list[str] = Field([], description="As name, *.name or name:port.")
    variables: dict[str, str] = Field({}, description="Set for its commands.")
    files: list[str] = Field([], description="Credential files of this machine, read-only.")
    contents: dict[str, str] = Field({}, description="Variables that name a file with this text.")
    sockets: list[str] = Field([], description="Unix sockets of this machine.")
    folders: list[str] = Field([], description="Folders of this machine that it may change.")
    headers: dict[str, str] = Field({}, description="Sent with http_request to its hosts.")
    reads: list[str] = Field([], description="The requests that only read, as GET /api/*.")
    development: bool = Field(False, description="It also serves tests and framework commands.")

    @property
    def is_database(self) -> bool:
        return bool({"PGHOST", "PGDATABASE"} & set(self.variables) or self.database_url)

    @property
    def database_url(self) -> str:
        url = self.variables.get("DATABASE_URL", "")
        return url if url.startswith(("postgres://", "postgresql://")) else ""

    def first_use(self, used: Collection[str]) -> list[Finding]:
        reason = f"It is this run's first use of the connection {self.name}."
        return [] if self.name in used else [Finding(Risk.SECRET, reason)]

    def secret_values(self) -> dict[str, str]:
        """Plain settings, such as a host's name, stay readable."""
        found: dict[str, str] = {}
        for name, value in self.variables.items():
            found |= secret_values("variables", f"{name}={json.dumps(value)}".encode())
        for name, text in self.contents.items():
            found |= dict.fromkeys(secret_values("file.yaml", text.encode()), name)
        for name, value in self.headers.items():
            if name.lower() not in ("accept", "content-type", "user-agent"):
                found |= {form: name for form in (value, *value.split()[-1:]) if len(form) >= 8}
        for path in self.files:
            found |= values_in(Path(path))
        return found


@dataclass(frozen=True)
class Keyring:
    connections: Mapping[str, Connection] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    hosts: Collection[str] = ()  # that `http_request` may reach without a connection

    def connection(self, name: str, argument: str = "connection") -> Connection:
        if name not in self.connections:
            known = suggest(name, self.connections)
            raise Refused(f"{argument}: this workspace has no connection {name!r}. {known}")
        return self.connections[name]

    @cached_property
    def hidden(self) -> dict[str, str]:
        """The values to redact, each with its label."""
        values = {value: name for name, value in self.secrets.items()}
        for connection in self.connections.values():
            values |= connection.secret_values()
        return values
