"""The example workspace: a small project with a failing test, and a runbook that repairs it."""

import shutil
from pathlib import Path

from django.conf import settings
from django.db import transaction

from runs.models import SavedRunbook
from runs.planners.runbook import reader
from runs.services import workspaces
from runs.services.access import Actor


def create(*, actor: Actor) -> SavedRunbook:
    source = Path(settings.HELIX_EXAMPLE)
    text = (source / "repair.yaml").read_text()
    with transaction.atomic():
        workspace = workspaces.create(actor=actor, name="Example shop")
        shutil.copytree(
            source / "project",
            workspace.root,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        return workspace.runbooks.create(name=reader.read(text).name, text=text)
