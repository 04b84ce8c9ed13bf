import os
import re

import pytest
from django.utils import timezone

from runs.audit import ledger
from runs.data import storage
from runs.errors import Conflict
from runs.models import Approval, Run
from runs.services.system import audit, retention
from tests.support.api import sh, step


def stored():
    return b"".join(path.read_bytes() for path in storage.blobs().folder.glob("??/*"))


def test_old_contents_go_and_the_audit_still_verifies(ws, ada, sandbox):
    old = ws.run(sh("echo old-$((1+1)) | tee a; echo shared > b")).approve().completes()
    cutoff = timezone.now()
    new = ws.run(step("write_file", path="b", content="newer\n")).approve().completes()
    for path in storage.blobs().folder.glob("??/*"):
        os.utime(path, (0, 0))
    foreseen = retention.prune(before=cutoff, dry_run=True)
    assert (foreseen.runs, old.output) == (1, "old-2\n")
    assert retention.prune(before=cutoff) == foreseen
    assert (b"old-2" in stored(), "removed by retention" in old.output) == (False, True)
    audit.verify()
    for page in ("", "changes/"):
        pruned, whole = (ada.get(f"/runs/{run.id}/{page}") for run in (old, new))
        offers = [bool(re.search("and undo|/undo/", each.text)) for each in (pruned, whole)]
        assert (pruned.status_code, offers) == (200, [False, True])
    old.do("undo", expect=409)
    new.do("undo")
    assert ws.read("b") == "shared\n"

    Run.objects.update(pruned_at=cutoff)  # the column excuses nothing
    storage.blobs().path(Approval.objects.get(pk=new.cards[-1]["id"]).preview).unlink()
    with pytest.raises(audit.Break, match="was changed or removed"):
        audit.verify()


def test_another_database_than_the_folders_own_removes_nothing(ws):
    ws.run(step("write_file", path="a", content="precious")).approve().completes()
    ledger.anchor_path().write_text(f"{10**6} {'0' * 32}")
    with pytest.raises(Conflict, match="not the one"):
        retention.prune(before=timezone.now())
    assert b"precious" in stored()


def test_the_caches_of_a_workspace_go_once_all_its_runs_are_old(ws, sandbox):
    before_it = timezone.now()
    ws.run(sh("python3 -c \"open('.eslintcache', 'w')\"")).completes()
    kept = list(storage.home().glob("caches/*/files/.eslintcache"))
    assert kept
    retention.prune(before=before_it)
    assert all(path.exists() for path in kept)
    retention.prune(before=timezone.now())
    assert not any(path.exists() for path in kept)
