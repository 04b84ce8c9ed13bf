"""A workspace's connections and named secrets. No stored secret is ever given back."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from runs import locks
from runs.audit import ledger
from runs.data import storage, vault
from runs.data.vault import HIDDEN
from runs.errors import Invalid
from runs.models import Role, SavedConnection, Secret, Workspace
from runs.services.access import Actor, find, require_admin
from runs.services.versions import Version, require_free, require_unchanged
from runs.services.workspaces import code_hosts
from runs.shapes import validation
from tools.core.text import storable
from tools.core.validation import InvalidArguments, parse_arguments
from tools.secrets.connections import Connection, secrets_in_variable

_WITH_VALUES = ("variables", "contents", "headers")
# The presets' own variables. They are not secret, unless a connection's `plain` list omits them.
_PLAIN_BY_DEFAULT = frozenset(
    {"PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "GIT_CONFIG_COUNT"}
    | {"TF_IN_AUTOMATION", "TF_INPUT", "CHECKPOINT_DISABLE"}
)
_PROMETHEUS = ("query", "query_range", "query_exemplars", "series", "labels")

PRESETS: dict[str, dict[str, Any]] = {
    "git": {
        "description": "The code host.",
        "programs": ["git", "gh"],
        "hosts": ["github.com", "*.github.com"],
        "variables": {
            "GH_TOKEN": "",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "credential.https://github.com.helper",
            "GIT_CONFIG_VALUE_0": '!f() { echo username=x; echo "password=$GH_TOKEN"; }; f',
        },
    },
    "postgres": {
        "description": "A PostgreSQL database.",
        "programs": ["psql", "pg_dump", "pg_isready"],
        "variables": {
            "PGHOST": "",
            "PGPORT": "5432",
            "PGDATABASE": "",
            "PGUSER": "",
            "PGPASSWORD": "",
        },
    },
    "kubectl": {
        "description": "A Kubernetes cluster.",
        "programs": ["kubectl"],
        "contents": {"KUBECONFIG": ""},
    },
    "terraform": {
        "description": "Run `plan -out=FILE`, then `apply FILE` in a call of its own.",
        "programs": ["terraform", "tofu"],
        "variables": {"TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "CHECKPOINT_DISABLE": "1"},
    },
    "prometheus": {
        "description": "Metrics, at /api/v1/query.",
        "hosts": ["localhost:9090"],
        "reads": [
            *(f"{method} */api/v1/{name}" for name in _PROMETHEUS for method in ("GET", "POST")),
            *(
                f"GET */api/v1/{name}"
                for name in ("label/*/values", "metadata", "alerts", "rules", "targets")
            ),
        ],
    },
    "http": {"description": "An HTTP API.", "headers": {"Authorization": ""}, "reads": ["GET /*"]},
}


def save(
    *,
    actor: Actor,
    workspace_id: str,
    name: str,
    preset: str = "",
    new: bool = False,
    old_name: str = "",
    expected: Version | None = None,
    **fields: Any,
) -> SavedConnection:
    """Add a connection or, unless `new` is set, replace the connection of this name.

    `fields` override the preset's values. Without `plain`, each value stays plain or secret as it
    was. With `old_name`, the connection of that name is changed and gets `name`.
    """
    workspace = find(actor, Workspace, workspace_id)
    require_admin(actor, "define a connection")
    if preset and preset not in PRESETS:
        raise Invalid("preset", f"Choose one of these presets: {', '.join(PRESETS)}.")
    old_name = old_name or name
    namesakes = workspace.connections.filter(name=storable(name))
    if must_be_free := new or name != old_name:
        require_free(namesakes)
    given = {**PRESETS.get(preset, {}), **fields, "name": validation.name("name", name)}
    old = unsealed(workspace.connections.filter(name=storable(old_name)).first())
    kept = set()
    for field in _WITH_VALUES:
        values = {**PRESETS.get(preset, {}).get(field, {}), **fields.get(field, {})}
        given[field] = _kept(field, values, getattr(old, field, {}))
        kept |= {name for name, value in values.items() if value == HIDDEN}
    given["plain"] = _plain_marks(given, old, kept)
    try:
        connection = _checked(code_hosts.checked(parse_arguments(Connection, given), old))
    except InvalidArguments as error:
        place, cause = error.problems[0]
        raise Invalid(place, f"Correct `{place}`: {cause}") from None
    # A client that sends no `plain` list must not change how a connection without one behaves.
    stays_without_marks = old is not None and not old.has_marks and fields.get("plain") is None
    stored = connection.model_dump_json(exclude={"plain"} if stays_without_marks else None)
    with locks.workspace(workspace.pk):
        require_unchanged(expected)
        if must_be_free:
            require_free(namesakes)
        values = {"name": name, "sealed": vault.seal(stored)}
        saved, _ = workspace.connections.update_or_create(name=old_name, defaults=values)
        if name != old_name:
            ledger.record(actor.name, "connection.removed", workspace.pk, name=old_name)
        ledger.record(actor.name, "connection.saved", workspace.pk, **shown(connection))
    return saved


def remove(*, actor: Actor, connection_id: str) -> SavedConnection:
    saved = find(actor, SavedConnection, connection_id, Role.OWNER)
    with locks.workspace(saved.workspace_id):
        SavedConnection.objects.filter(pk=saved.pk).delete()
        ledger.record(actor.name, "connection.removed", saved.workspace_id, name=saved.name)
    return saved


def unsealed(saved: SavedConnection | None) -> Connection | None:
    """Return None also for a connection that was sealed under another key."""
    text = vault.unseal(saved.sealed) if saved else ""
    return Connection.model_validate_json(text) if text else None


def settings_of(actor: Actor, saved: SavedConnection) -> dict[str, Any]:
    """What the actor may see of a connection. Only admins see its plain values and paths."""
    found = shown(unsealed(saved) or Connection(name=saved.name), plain_values=actor.is_admin)
    return found if actor.is_admin else found | {"files": [], "sockets": [], "folders": []}


def shown(connection: Connection, *, plain_values: bool = False) -> dict[str, Any]:
    found = connection.model_dump()
    found["plain"] = _plain_names(connection)
    found["token"] = HIDDEN if connection.token else ""
    for field in _WITH_VALUES:
        readable = found["plain"] if plain_values and field != "contents" else ()
        found[field] = {
            name: value if name in readable else HIDDEN for name, value in found[field].items()
        }
    return found


def plain_by_default(variables: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, value in variables.items()
        if name in _PLAIN_BY_DEFAULT and not secrets_in_variable(name, value)
    ]


def set_secret(
    *,
    actor: Actor,
    workspace_id: str,
    name: str,
    value: str,
    new: bool = False,
    expected: Version | None = None,
) -> Secret:
    """Add a secret or, unless `new` is set, replace the value of the secret of this name."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    validation.variables("name", {validation.text("name", name, limit=100): value})
    if len(value) < 8:
        raise Invalid(
            "value", "Use at least 8 characters. Hiding a shorter secret would garble all output."
        )
    with locks.workspace(workspace.pk):
        require_unchanged(expected)
        if new:
            require_free(workspace.secrets.filter(name=name))
        secret, _ = workspace.secrets.update_or_create(
            name=name, defaults={"sealed": vault.seal(value)}
        )
        ledger.record(actor.name, "secret.set", workspace.pk, name=name)
    return secret


def remove_secret(*, actor: Actor, secret_id: str) -> Secret:
    secret = find(actor, Secret, secret_id, Role.OWNER)
    with locks.workspace(secret.workspace_id):
        Secret.objects.filter(pk=secret.pk).delete()
        ledger.record(actor.name, "secret.removed", secret.workspace_id, name=secret.name)
    return secret


def _plain_names(connection: Connection) -> list[str]:
    return connection.plain if connection.has_marks else plain_by_default(connection.variables)


def _plain_marks(given: Mapping[str, Any], old: Connection | None, kept: set[str]) -> list[str]:
    """Return the names to store as plain. `kept` names the values that were not entered again."""
    before = _plain_names(old) if old else []
    if (wanted := given.get("plain")) is None:
        known = old.variables if old else {}
        added = {name: value for name, value in given["variables"].items() if name not in known}
        wanted = before + plain_by_default(added)
    marks = [name for name in (*given["variables"], *given["headers"]) if name in wanted]
    for name in marks:
        if name in kept and name not in before:
            raise Invalid(
                "plain", f"The value of {name} is stored as a secret. Enter it again first."
            )
    return marks


def _kept(field: str, given: Mapping[str, str], stored: Mapping[str, str]) -> dict[str, str]:
    for name, value in given.items():
        if value == HIDDEN and name not in stored:
            raise Invalid(field, f"Enter a value for {name}. It has no stored value to keep.")
    return {
        name: stored[name] if value == HIDDEN else value for name, value in given.items() if value
    }


def _checked(connection: Connection) -> Connection:
    validation.text("description", connection.description, limit=500, required=False)
    validation.variables("variables", connection.variables)
    validation.variables("contents", connection.contents)
    validation.headers("headers", connection.headers)
    for program in connection.programs:
        if not re.fullmatch(r"[\w.+-]+|/.+", program):
            raise Invalid(
                "programs",
                f"Replace {program[:60]!r} with one program's name, or its absolute path.",
            )
    for pattern in connection.reads:
        if not re.fullmatch(r"(GET|HEAD|POST) [/*]\S*", pattern):
            raise Invalid(
                "reads", f"Replace {pattern[:60]!r} with a method and a path, such as GET /api/*."
            )
    if (connection.reads or connection.headers) and not connection.hosts:
        raise Invalid("hosts", "Enter at least one host for an HTTP API.")
    _require_a_destination(connection)
    cleaned = {
        "hosts": [validation.host("hosts", host) for host in connection.hosts],
        **{
            field: [_path(field, each) for each in getattr(connection, field)]
            for field in ("files", "sockets", "folders")
        },
    }
    return connection.model_copy(update=cleaned)


def _require_a_destination(connection: Connection) -> None:
    given = {*connection.variables, *connection.contents}
    if "kubectl" in connection.programs and "KUBECONFIG" not in given and not connection.files:
        raise Invalid("contents", "Give kubectl a KUBECONFIG, with the text of that file.")
    somewhere = connection.is_database or connection.hosts or connection.sockets
    if "psql" in connection.programs and not (somewhere or "PGSERVICE" in given):
        raise Invalid("variables", "Give psql a PGHOST and PGDATABASE, or a DATABASE_URL.")
    try:
        urlsplit(connection.database_url)
    except ValueError:
        raise Invalid(
            "variables", "DATABASE_URL cannot be read as an address. Correct it."
        ) from None


def _path(field: str, given: str) -> str:
    path = os.path.normpath(os.path.expanduser(given))
    if not os.path.isabs(path) or not os.path.exists(path):
        raise Invalid(
            field, f"Replace {given[:200]} with the absolute path of something that exists."
        )
    real, home = Path(path).resolve(), storage.home()
    if real.is_relative_to(home) or home.is_relative_to(real):
        raise Invalid(
            field,
            f"The path {given} would give away Helix's own data (HELIX_HOME). Choose another.",
        )
    return path
