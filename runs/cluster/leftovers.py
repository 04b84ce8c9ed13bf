"""Removing what only a run that has ended had use for: its scratch folder, and large contents."""

import os
from functools import partial

from runs.cluster import executor
from runs.data import storage
from runs.engine.jobs import Job
from runs.models import FINAL, Call, Run
from tools.changes.model import ChangeSet
from tools.core.tree import remove


def remove_scratch_folders() -> None:
    """Remove the scratch folders of runs that ended while no driver held them."""
    top = storage.scratch_folder("")
    names = os.listdir(top) if top.is_dir() else []
    for run_id in Run.objects.filter(pk__in=names, status__in=FINAL).values_list("pk", flat=True):
        executor.start(Job(partial(remove, top / run_id)))


def free_unapplied_contents() -> None:
    """Free the large contents that ended runs stored only for changes that were never applied.

    Change sets and previews stay, so a card's digest and summary can still be shown and verified.
    """
    if not (claimants := storage.blobs().claims.claimants()):
        return
    for run_id in Run.objects.filter(pk__in=claimants, status__in=FINAL).values_list(
        "pk", flat=True
    ):
        # An intent counts too, because a change may be partly applied and yet not recorded.
        began = Call.objects.filter(run=run_id).exclude(applied_at=None, effect="")
        change_sets = list(began.exclude(change_set="").values_list("change_set", flat=True))
        executor.start(Job(partial(_release, run_id, change_sets)))


def _release(run_id: str, applied: list[str]) -> None:
    blobs = storage.blobs()
    try:
        needed = {sha for each in applied for sha in ChangeSet.load(blobs, each).contents()}
    except FileNotFoundError:  # the run has been pruned, so retention decides
        needed = set(blobs.claims.of(run_id))
    blobs.release(run_id, keeping=needed)
