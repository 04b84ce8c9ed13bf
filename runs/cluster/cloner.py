"""Doing the clones and fetches that people ask for. It runs beside the drivers, in the worker."""

import fcntl
import logging
import os
import threading
import time
from contextlib import closing
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet

from runs import locks
from runs.audit import ledger
from runs.engine.drafts import clones
from runs.errors import DATABASE_TROUBLE
from runs.models import HELIX, Clone, CloneStatus, Workspace, clones_folder
from runs.wakeups import wakeups
from tools.clones.refreshing import Refreshed
from tools.core.errors import Interrupted, ToolError
from tools.core.text import storable
from tools.core.tree import remove

logger = logging.getLogger(__name__)

_AT_ONCE = 4
_MOST_ATTEMPTS = 5
_POLL_SECONDS = 10
_REPORT_SECONDS = 0.5


class Cloner:
    def __init__(self) -> None:
        self.busy: set[str] = set()

    def run(self) -> None:
        with closing(wakeups.Listener(wakeups.Audience.CLONERS)) as listener:
            while True:
                try:
                    self._start_threads()
                    remove_unused_mirrors()
                except (*DATABASE_TROUBLE, OSError) as error:
                    logger.error("Looking for repositories to clone failed: %s", error)
                finally:
                    connection.close()
                listener.receive(_POLL_SECONDS)

    def _start_threads(self) -> None:
        waiting = _asked_for().exclude(pk__in=set(self.busy)).order_by("asked_at")
        for clone_id in waiting.values_list("pk", flat=True)[: _AT_ONCE - len(self.busy)]:
            self.busy.add(clone_id)
            threading.Thread(target=self._work, args=[clone_id], daemon=True).start()

    def _work(self, clone_id: str) -> None:
        was_ours = False
        try:
            was_ours = carry_out(clone_id)
        except Exception:
            logger.exception("Fetching a repository failed, and it will be tried again")
        finally:
            self.busy.discard(clone_id)
            connection.close()
        if was_ours:
            wakeups.send(wakeups.Audience.CLONERS)  # another may have waited for this thread


def carry_out(clone_id: str) -> bool:
    """Do the fetch that was asked for. Return False if there is none, or another worker has it."""
    if not (asked := _asked_for().filter(pk=clone_id).first()):
        return False
    folder = clones_folder() / asked.workspace_id
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (folder / "claim").open("w") as claim:  # the kernel frees it if this worker is killed
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if clone := _asked_for().select_related("workspace").filter(pk=clone_id).first():
            _Attempt(clone).run()
    return True


def remove_unused_mirrors() -> None:
    if clones_folder().is_dir():
        names = os.listdir(clones_folder())
        removed = Workspace.objects.exclude(clone="").exclude(removed_at=None)
        for name in set(names) & set(removed.values_list("pk", flat=True)):
            remove(clones_folder() / name)


def _asked_for() -> QuerySet[Clone]:
    return Clone.objects.filter(asked_at__isnull=False, workspace__removed_at=None)


class _Attempt:
    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        # It matches nothing once the workspace is removed, or someone has asked anew.
        self.row = _asked_for().filter(pk=clone.pk, asked_at=clone.asked_at)
        self.refresh = clones.refresh_for(clone, self._report)
        self.last_step, self.reported_at = "", 0.0

    def run(self) -> None:
        if self.clone.attempts >= _MOST_ATTEMPTS:
            self._end(None, f"It was cut off {_MOST_ATTEMPTS} times. See the worker's log.")
            return
        self.row.update(attempts=F("attempts") + 1)
        try:
            refreshed = self.refresh.run()
        except Interrupted:
            return
        except ToolError as error:
            self._end(None, storable(str(error)))
        else:
            self._end(refreshed, "")

    def _report(self, step: str, percent: int | None) -> None:
        step = step or self.last_step
        if step == self.last_step and time.monotonic() - self.reported_at < _REPORT_SECONDS:
            return
        self.last_step, self.reported_at = step, time.monotonic()
        if not self.row.update(step=step, percent=percent):
            self.refresh.context.stop.set()
        wakeups.send(wakeups.Audience.WATCHERS, self.clone.workspace_id)

    def _end(self, refreshed: Refreshed | None, error: str) -> None:
        clone, workspace = self.clone, self.clone.workspace
        values: dict[str, Any] = {"asked_at": None, "step": "", "percent": None, "error": error}
        if not clone.is_ready:
            values["status"] = CloneStatus.READY if refreshed else CloneStatus.FAILED
        with locks.workspace(workspace.pk):
            if refreshed:
                clones.record(clone, refreshed)
            if not self.row.update(**values):
                return
            if not clone.is_ready:
                clones.release_runs(workspace)
            outcome = vars(refreshed.folder) if refreshed else {"error": error}
            about = {name: storable(value) for name, value in outcome.items()}
            ledger.record(HELIX, "workspace.fetched", workspace.pk, clone=workspace.clone, **about)
