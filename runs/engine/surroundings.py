"""What tools are told about a workspace."""

from collections.abc import Mapping
from pathlib import Path

from django.conf import settings

from runs import storage
from runs.models import Workspace
from tools.base import Tool
from tools.context import Context
from tools.registry import all_tools
from tools.sandbox.limits import Limits
from tools.sandbox.probe import SWITCHED_OFF, Sandbox, find_sandbox
from tools.territory import Territory


def sandbox() -> Sandbox:
    return SWITCHED_OFF if settings.HELIX_SANDBOX == "off" else find_sandbox()


def granted_tools(workspace: Workspace) -> Mapping[str, Tool]:
    return {name: tool for name, tool in all_tools().items() if name in workspace.grants}


def context_for(workspace: Workspace, run_id: str = "") -> Context:
    """Without a run there is no private HOME, so `~` means the real one."""
    confinement = sandbox()
    territory = Territory(
        root=workspace.root,
        helix_home=storage.home(),
        mounts=tuple(map(Path, workspace.mounts)),
        secret_patterns=tuple(workspace.secret_patterns),
        private_tmp=confinement.works,
        private_home=confinement.works and bool(run_id),
    )
    return Context(
        territory=territory,
        sandbox=confinement,
        blobs=storage.blobs(),
        scratch=storage.scratch_folder(run_id or "none"),
        variables=workspace.variables,
        hidden=settings.HELIX_OWN_SECRETS,
        limits=Limits(
            memory=settings.HELIX_COMMAND_MEMORY_MB * 1_000_000,
            processes=settings.HELIX_COMMAND_PROCESSES,
        ),
    )
