"""The installation's own events: which runs exist, and every change to who may do what."""

import fcntl
import logging
import os
from functools import partial
from pathlib import Path
from typing import Any

from django.db import connection, transaction

from runs import locks
from runs.audit import chain
from runs.data import storage
from runs.models import Event, Ledger, Workspace
from runs.models.base import new_id
from runs.wakeups import wakeups

logger = logging.getLogger(__name__)

RUN_CREATED = "run.created"


def record(actor: str, event_type: str, workspace_id: str | None = None, /, **data: Any) -> None:
    """Add an entry to the ledger.

    Every writer waits for the ledger's lock. So call this in a transaction of `runs.locks`, which
    writes the entry at its end, or else as the last step of your transaction.
    """
    assert connection.in_atomic_block
    # A new revision makes the drivers read the workspace's settings again.
    if workspace_id and event_type != RUN_CREATED:
        with locks.workspace(workspace_id):
            Workspace.objects.filter(pk=workspace_id).update(revision=new_id())
    locks.at_the_end(partial(_write, actor, event_type, workspace_id, data))


def _write(actor: str, event_type: str, workspace_id: str | None, data: dict[str, Any]) -> None:
    end, _ = Ledger.objects.select_for_update().get_or_create(pk=1)
    event = chain.append(end, event_type, actor, data, workspace_id=workspace_id)
    event.save()
    end.save()
    # No partial here: Django's log of a failure needs the function's name.
    transaction.on_commit(lambda: _move_anchor(event.seq, event.mac), robust=True)
    if event_type != RUN_CREATED:
        transaction.on_commit(partial(wakeups.send, wakeups.Audience.WATCHERS, wakeups.ACCESS))


def anchor_path() -> Path:
    """Return the file that notes the ledger's last entry.

    It is outside the database, so that replacing the database with an older copy is noticed.
    """
    return storage.home() / "audit_anchor"


def anchor() -> tuple[int, str] | None:
    try:
        seq, mac = anchor_path().read_text().split()
        return int(seq), mac
    except (FileNotFoundError, ValueError):
        return None


def holds(seq: int, mac: str) -> bool:
    return Event.objects.filter(run=None, seq=seq, mac=mac).exists()


def fits_its_folder() -> bool:
    """Return whether the database has the last entry that the data folder has noted."""
    return (noted := anchor()) is None or holds(*noted)


def _move_anchor(seq: int, mac: str) -> None:
    with open(os.open(anchor_path(), os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        old = anchor()
        if old and not holds(*old):  # moving the anchor would destroy the evidence of the loss
            logger.error("The audit trail has lost entries. Run `helix audit verify`")
        elif not old or old[0] < seq:
            file.write(f"{seq:012} {mac}\n")  # always the same length, so one write replaces it
