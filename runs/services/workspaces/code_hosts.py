"""What is special about a connection to a code host: checking its settings, and testing it."""

import re
from dataclasses import dataclass

import httpx

from runs.data import storage
from runs.data.vault import HIDDEN
from runs.engine.context.tool_context import keyring_of
from runs.errors import Conflict, Invalid
from runs.models import Role, SavedConnection, Workspace
from runs.services.access import Actor, find
from runs.shapes import validation
from tools.code_hosts.http import CodeHostError
from tools.code_hosts.registry import api_of
from tools.code_hosts.remote import NoRemote, remote_of
from tools.git.location import find_repository
from tools.secrets.code_hosts import CodeHost
from tools.secrets.connections import Connection

OWN_FIELDS = ("code_host", "address", "token")
PUBLIC_ADDRESSES = {"github": "https://github.com", "gitlab": "https://gitlab.com"}


@dataclass(frozen=True)
class Trial:
    ok: bool
    message: str


def try_out(*, actor: Actor, connection_id: str) -> Trial:
    """Sign in with the token. If the workspace's repository is on that host, look at it too."""
    saved = find(actor, SavedConnection, connection_id, Role.OWNER)
    if not (host := keyring_of(saved.workspace).code_hosts.get(saved.name)):
        raise Conflict("Only a connection to a code host can be tested.")
    try:
        return _trial(host, saved.workspace)
    except CodeHostError as error:
        return Trial(False, str(error))


def _trial(host: CodeHost, workspace: Workspace) -> Trial:
    api = api_of(host)
    signed_in = f"{host.title} accepts the token, as the account {api.account()[:100]}"
    try:
        name = remote_of(find_repository(workspace.root, storage.home()), [host]).repository
    except NoRemote:
        return Trial(True, f"{signed_in}. The workspace's folder has no repository from there.")
    if api.repository(name).may_push:
        return Trial(True, f"{signed_in}, which may push to {name}.")
    return Trial(False, f"{signed_in}, but that account may not push to {name}.")


def checked(connection: Connection, old: Connection | None) -> Connection:
    """Return the connection as it is to be stored. `old` is the one that it replaces."""
    if not connection.code_host:
        if connection.address or connection.token:
            raise Invalid("code_host", "Say which code host it is: github, gitlab or gitea.")
        return connection
    for field, value in connection:
        if value and field not in ("name", "description", *OWN_FIELDS):
            raise Invalid(
                field, f"No command can use a code host's connection, so leave `{field}` out."
            )
    address = _address(connection.address or PUBLIC_ADDRESSES.get(connection.code_host, ""))
    token = _token(connection.token.strip(), address, old)
    return connection.model_copy(update={"address": address, "token": token})


def _address(given: str) -> str:
    url = httpx.URL(validation.url("address", given))
    if url.userinfo or url.query or url.fragment or not re.fullmatch(r"[\w./~-]*", url.path):
        raise Invalid(
            "address", "Enter only the address of the home page, such as https://git.example.com."
        )
    if url.host in ("github.com", "gitlab.com") and (url.scheme, url.path) != ("https", "/"):
        raise Invalid("address", f"Enter https://{url.host}, with no repository.")
    return str(url).rstrip("/#?")


def _token(given: str, address: str, old: Connection | None) -> str:
    if given in ("", HIDDEN):
        if not (old and old.token):
            raise Invalid("token", "Enter an access token.")
        if old.address != address:
            raise Invalid("token", "The stored token is for another address. Enter it again.")
        return old.token
    if not re.fullmatch(r"[!-~]{8,2000}", given):
        raise Invalid("token", "This is not a token. Paste all of it, with no spaces.")
    return given
