"""What a workspace has been given beyond its folder: connections, named secrets and hosts."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tools.core.errors import Refused
from tools.core.risk import Finding, Risk
from tools.core.text import suggest
from tools.secrets.code_hosts import CodeHost
from tools.secrets.redaction import can_be_hidden, secret_values
from tools.secrets.secret_files import values_in

# The last word of a name such as PGHOST or KUBE_NAMESPACE.
_SETTING_NAME = re.compile(
    r"(^|_|^PG)(HOST|PORT|USER|USERNAME|DATABASE|DB|SCHEMA|SSLMODE|REGION|NAMESPACE|PROFILE"
    r"|PROJECT|WORKSPACE|CONTEXT|ENV|ENVIRONMENT|STAGE|MODE|LEVEL|FORMAT|TIMEOUT|TZ|LANG)$"
)
_SWITCHES = frozenset({"0", "1", "true", "false", "yes", "no", "on", "off"})
_SHORTEST_EVIDENT_HEADER = 8
_ORDINARY_HEADERS = frozenset({"accept", "content-type", "user-agent"})


class Connection(BaseModel):
    """A way to an outside system."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str = Field("", description="The model is told this.")
    programs: list[str] = Field([], description="The commands that get this connection.")
    hosts: list[str] = Field([], description="Each is a name, *.name or name:port.")
    variables: dict[str, str] = Field({}, description="They are set for its commands.")
    plain: list[str] = Field(
        [],
        title="Names that are not secret",
        description="The variables and headers whose values may be shown.",
    )
    files: list[str] = Field(
        [], title="Credential files", description="Files of this machine that it may read."
    )
    contents: dict[str, str] = Field({}, description="Variables that name a file with this text.")
    sockets: list[str] = Field([], description="Unix sockets of this machine that it may use.")
    folders: list[str] = Field([], description="Folders of this machine that it may change.")
    headers: dict[str, str] = Field({}, description="http_request sends them to its hosts.")
    reads: list[str] = Field([], title="Requests that only read", description="Such as GET /api/*.")
    development: bool = Field(
        False,
        title="For development",
        description="Tests and a framework's commands also get this connection.",
    )
    code_host: Literal["github", "gitlab", "gitea"] | None = Field(
        None,
        title="Code host",
        description="Makes it a connection that only Helix uses, for clones and pull requests.",
    )
    address: str = Field("", description="A code host's web address, such as https://github.com.")
    token: str = Field("", description="A code host's access token.", repr=False)

    def as_code_host(self) -> CodeHost:
        assert self.code_host
        return CodeHost(self.name, self.code_host, self.address, self.token)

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

    @property
    def has_marks(self) -> bool:
        """False if it was stored before values could be marked plain."""
        return "plain" in self.model_fields_set

    def evident_secrets(self) -> dict[str, str]:
        """The values that are redacted from every output of the workspace, each with its label.

        Their names or shapes show them to be secrets. An ordinary word, such as `payments`, is
        not among them, since it also occurs in file names, arguments and payloads.
        """
        found: dict[str, str] = {}
        for name, value in self._unmarked_variables().items():
            found |= secrets_in_variable(name, value)
        for name, text in self.contents.items():
            found |= dict.fromkeys(secret_values("file.yaml", text.encode()), name)
        for value, name in self._unmarked_header_values().items():
            if len(value) >= _SHORTEST_EVIDENT_HEADER:
                found[value] = name
        for path in self.files:
            found |= values_in(Path(path))
        return found

    def secret_values(self) -> dict[str, str]:
        """The values that are redacted from a call that gets this connection."""
        found = self.evident_secrets()
        if not self.has_marks:  # its runbooks may pass on outputs that hold its settings
            return found
        for name, value in self._unmarked_variables().items():
            found |= _to_redact(name, value)
        return found | self._unmarked_header_values()

    def _unmarked_variables(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if name not in self.plain}

    def _unmarked_header_values(self) -> dict[str, str]:
        """Each value with and without its scheme, such as `Bearer`, and its header's name."""
        return {
            form: name
            for name, value in self.headers.items()
            if name not in self.plain and name.lower() not in _ORDINARY_HEADERS
            for form in (value, *value.split()[-1:])
            if can_be_hidden(form)
        }


def secrets_in_variable(name: str, value: str) -> dict[str, str]:
    """What its name or its shape gives away as a secret, such as the password in a URL."""
    return secret_values("variables", f"{name}={json.dumps(value)}".encode())


def _to_redact(name: str, value: str) -> dict[str, str]:
    """For a variable that is not marked plain. Hiding `1` or `localhost` would garble output."""
    is_a_path = os.path.isabs(value) and os.path.exists(value)
    if not secrets_in_variable(name, value) and (_SETTING_NAME.search(name) or is_a_path):
        return {}
    if can_be_hidden(value):
        return {value: name}
    if value.lower() in _SWITCHES or not value:
        return {}
    return {f"{name}={value}": name}


@dataclass(frozen=True)
class Keyring:
    connections: Mapping[str, Connection] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    hosts: Collection[str] = ()  # that `http_request` may reach without a connection
    # They are kept apart from `connections`, which are all that a call can name.
    code_hosts: Mapping[str, CodeHost] = field(default_factory=dict)

    @classmethod
    def of(
        cls, saved: Iterable[Connection], secrets: Mapping[str, str], hosts: Collection[str]
    ) -> "Keyring":
        connections, code_hosts = {}, {}
        for each in saved:
            if each.code_host:
                code_hosts[each.name] = each.as_code_host()
            else:
                connections[each.name] = each
        return cls(connections, secrets, hosts, code_hosts)

    def connection(self, name: str, argument: str = "connection") -> Connection:
        if name in self.code_hosts:
            raise Refused(
                f"{argument}: no call can use the code host {name}. Helix itself pushes and opens "
                "the pull request, when a person chooses that in a draft's review."
            )
        if name not in self.connections:
            known = suggest(name, self.connections)
            raise Refused(f"{argument}: this workspace has no connection {name!r}. {known}")
        return self.connections[name]

    @cached_property
    def hidden(self) -> dict[str, str]:
        """The values to redact from every output of the workspace, each with its label."""
        values = {value: name for name, value in self.secrets.items()}
        for connection in self.connections.values():
            values |= connection.evident_secrets()
        for code_host in self.code_hosts.values():
            values |= code_host.secret_values
        return values
