"""The example workspace: a small project with a failing test, and a runbook that repairs it."""

import shutil
from pathlib import Path

from django.conf import settings

from runs import locks
from runs.models import SavedRunbook
from runs.services.access import Actor
from runs.services.workspaces import runbooks, workspaces


def create(*, actor: Actor) -> SavedRunbook:
    source = Path(settings.HELIX_EXAMPLE)
    text = (source / "repair.yaml").read_text()
    with locks.atomic():
        workspace = workspaces.create(actor=actor, name="Example shop")
        shutil.copytree(
            source / "project",
            workspace.root,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        return runbooks.add(actor=actor, workspace_id=workspace.pk, text=text)
