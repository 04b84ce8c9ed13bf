"""What tools are told about a workspace."""

import time
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from runs import storage, vault
from runs.models import SavedModel, Workspace
from tools.context import Context
from tools.sandbox.limits import Limits
from tools.sandbox.probe import SWITCHED_OFF, Sandbox, find_sandbox
from tools.territory import Territory


def sandbox() -> Sandbox:
    return SWITCHED_OFF if settings.HELIX_SANDBOX == "off" else find_sandbox()


@lru_cache(maxsize=1)
def _own_secrets(_period: int) -> dict[str, str]:
    sealed = SavedModel.objects.exclude(sealed_key="").values_list("sealed_key", flat=True)
    saved = {key: "model_key" for key in map(vault.unseal, sealed) if len(key) >= 8}
    return {**saved, **settings.HELIX_OWN_SECRETS}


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
        hidden=_own_secrets(int(time.monotonic() / 5)),
        limits=Limits(
            memory=settings.HELIX_COMMAND_MEMORY_MB * 1_000_000,
            processes=settings.HELIX_COMMAND_PROCESSES,
        ),
    )
