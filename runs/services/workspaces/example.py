"""The example workspace: a small project with a failing test, and a runbook that repairs it."""

import shutil
from enum import StrEnum
from functools import cache
from pathlib import Path

from django.conf import settings

from runs import locks
from runs.data import storage
from runs.models import Network, Run, SavedRunbook, Workspace
from runs.planners.model.settings import configured_model
from runs.services.access import Actor, visible
from runs.services.workspaces import runbooks, workspaces


class NextStep(StrEnum):
    """What follows the example. Only an admin may do either."""

    SET_A_MODEL = "model"
    ADD_A_FOLDER = "folder"


def create(*, actor: Actor) -> SavedRunbook:
    source = Path(settings.HELIX_EXAMPLE)
    with locks.atomic():
        workspace = workspaces.create(actor=actor, name="Example shop", network=Network.LISTED)
        shutil.copytree(
            source / "project",
            workspace.root,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        return runbooks.add(actor=actor, workspace_id=workspace.pk, text=_runbook())


def next_steps(*, actor: Actor, run: Run) -> list[NextStep]:
    """Return what the actor can still set up, if this is a run of the example that has ended."""
    if not (run.is_final and actor.is_admin and run.runbook.strip() == _runbook().strip()):
        return []
    return still_to_set_up(actor=actor)


def still_to_set_up(*, actor: Actor) -> list[NextStep]:
    made_by_helix = f"{storage.workspaces_folder()}/"
    is_done = {
        NextStep.SET_A_MODEL: configured_model() is not None,
        NextStep.ADD_A_FOLDER: visible(actor, Workspace)
        .exclude(path__startswith=made_by_helix)
        .exists(),
    }
    return [step for step in NextStep if not is_done[step]]


@cache
def _runbook() -> str:
    return Path(settings.HELIX_EXAMPLE, "repair.yaml").read_text()
