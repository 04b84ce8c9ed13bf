"""Building the `Context` that a tool receives: its paths, sandbox, secrets and limits."""

import time
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from runs.data import storage, vault
from runs.engine.context.permissions import rules_in_force
from runs.keeper import client
from runs.models import (
    Attachment,
    Network,
    Rule,
    Run,
    SavedConnection,
    SavedModel,
    Secret,
    Workspace,
    folder_of_draft,
)
from runs.policy import rules
from tools.context import Context
from tools.core.attached import PREFIX
from tools.core.risk import Risk
from tools.network.permits import Destination, Listed, OwnAddresses
from tools.sandbox.base import Sandbox
from tools.sandbox.limits import Limits
from tools.sandbox.probe import SWITCHED_OFF, find_sandbox
from tools.secrets.connections import Connection, Keyring
from tools.workspace.paths import Origin, Place, WorkspacePaths, Zone


def sandbox() -> Sandbox:
    return SWITCHED_OFF if settings.HELIX_SANDBOX == "off" else find_sandbox()


@lru_cache(maxsize=1)
def _own_secrets(_period: int) -> dict[str, str]:
    """Return Helix's own keys, for redaction. A new `_period` makes the cache expire."""
    sealed = SavedModel.objects.exclude(sealed_key="").values_list("sealed_key", flat=True)
    saved = {key: "model_key" for key in map(vault.unseal, sealed) if len(key) >= 8}
    return {**saved, **settings.HELIX_OWN_SECRETS}


def keyring_of(workspace: Workspace) -> Keyring:
    return _keyring(
        workspace.pk, tuple(workspace.hosts), workspace.revision, int(time.monotonic() / 60)
    )


@lru_cache(maxsize=256)
def _keyring(workspace_id: str, hosts: tuple[str, ...], _revision: str, _minute: int) -> Keyring:
    """Load a workspace's connections and secrets, except those sealed under another key.

    `_revision` and `_minute` only make the cache expire. The minute is needed because credential
    files can change without a new revision.
    """
    sealed = SavedConnection.objects.filter(workspace=workspace_id).values_list("sealed", flat=True)
    connections = map(Connection.model_validate_json, filter(None, map(vault.unseal, sealed)))
    named = Secret.objects.filter(workspace=workspace_id).values_list("name", "sealed")
    secrets = {name: value for name, sealed in named if (value := vault.unseal(sealed))}
    return Keyring.of(connections, secrets, hosts)


def _listed(workspace: Workspace) -> Listed:
    chosen = workspace.package_hosts
    on_hosts = _rules_on_hosts(workspace, workspace.revision)
    return Listed(
        package_hosts=None if chosen is None else tuple(chosen),
        helix=own_addresses(),
        allowed=rules.allowed_hosts([rule for rule in on_hosts if not rule.has_expired]),
    )


@lru_cache(maxsize=256)
def _rules_on_hosts(workspace: Workspace, _revision: str) -> list[Rule]:
    return [rule for rule in rules_in_force(workspace) if rule.host]


def own_addresses() -> OwnAddresses:
    url = urlsplit(settings.HELIX_URL)
    port = url.port or (443 if url.scheme == "https" else 80)
    public = (str(Destination(url.hostname, port)),) if url.hostname else ()
    return OwnAddresses(tuple(storage.own_ports()), (*public, *settings.HELIX_INTERNAL_HOSTS))


def attachment_at(run: Run, path: object) -> dict[str, Place]:
    """If the path is that of an attachment, let the file tools read it as if it were in a mount."""
    if not (isinstance(path, str) and path.startswith(PREFIX)):
        return {}
    row = Attachment.objects.filter(
        workspace=run.workspace_id, pk=path.removeprefix(PREFIX)
    ).first()
    if row is None:
        return {}
    return {path: Place(storage.blobs().path(row.attached.content), path, Zone.MOUNT)}


def context_for(workspace: Workspace, run: Run | None = None) -> Context:
    """Build a tool's context. Without a run there is no private HOME, so `~` is the real one."""
    return context_in(run.draft_id if run else None, workspace, run)


def context_in(draft_id: str | None, workspace: Workspace, run: Run | None = None) -> Context:
    """Build a context whose root is this draft, or the workspace's own folder for None."""
    confinement = sandbox()
    root, origin = workspace.root, None
    if draft_id:
        folder = folder_of_draft(draft_id)
        start = folder.start
        root = folder.tree
        origin = Origin(workspace.root, folder.path, folder.prefix, start.secrets, start.left_out)
    workspace_paths = WorkspacePaths(
        root=root,
        helix_home=storage.home(),
        mounts=tuple(map(Path, workspace.mounts)),
        secret_patterns=tuple(workspace.secret_patterns),
        private_tmp=confinement.works,
        private_home=confinement.works and run is not None,
        origin=origin,
    )
    return Context(
        workspace_paths=workspace_paths,
        sandbox=confinement,
        blobs=storage.blobs(),
        scratch=storage.scratch_folder(run.pk if run else "none"),
        run_id=run.pk if run else "",
        used_connections=tuple(run.connections) if run else (),
        variables=workspace.variables,
        keyring=keyring_of(workspace),
        risks={name: Risk(risk) for name, risk in workspace.tool_risks.items()},
        hidden=_own_secrets(int(time.monotonic() / 5)),
        listed=_listed(workspace) if draft_id or workspace.network == Network.LISTED else None,
        processes=client.for_a_driver(run.driver, draft_id)
        if run and run.driver and draft_id
        else None,
        limits=Limits(
            memory=settings.HELIX_COMMAND_MEMORY_MB * 1_000_000,
            processes=settings.HELIX_COMMAND_PROCESSES,
        ),
    )
