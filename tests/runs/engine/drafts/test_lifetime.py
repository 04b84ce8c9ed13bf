"""A draft through interruptions, retention and a full disk."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.data import storage
from runs.models import Approval
from runs.services.system import retention
from tests.support.api import sh, step
from tests.support.bench import tree
from tests.support.drafts import LINES, changed, copies, in_draft, no_copy_is_left
from tests.support.server import processes_with
from tests.support.waiting import until
from tools.core.tree import remove
from tools.drafts.folder import DraftFolder


@pytest.fixture
def with_cp(tmp_path, monkeypatch):
    """Puts a script in the place of `cp`, until it is deleted."""

    def install(text):
        (script := tmp_path / "bin/cp").parent.mkdir()
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
        return script

    return install


def test_a_cancel_ends_the_copying_and_leaves_no_copy(project, with_cp):
    script = str(with_cp("sleep 600"))
    run = in_draft(project, "echo c > c.txt")
    until(lambda: processes_with(script))
    run.do("cancel")
    run.rests("cancelled")
    until(lambda: not processes_with(script))
    no_copy_is_left()
    until(lambda: not run.api.all("drafts/"))


def test_a_disk_without_room_is_refused_before_the_copy(project, monkeypatch):
    usage = shutil.disk_usage(project.root)._replace(free=100_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    refusal = project.api.post("conversations/", {"workspace": project.id, "draft": True}, 400)
    assert "has only 100" in str(refusal)
    assert copies() == []


@pytest.mark.parametrize("fills_up_in", ["cp", "helix"])
def test_a_disk_that_fills_up_during_the_copy_asks_and_the_run_goes_on_later(
    project, with_cp, monkeypatch, fills_up_in
):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if fills_up_in == "cp":
        make_room = with_cp("echo 'cp: No space left on device' >&2; exit 1").unlink
    else:
        monkeypatch.setattr(DraftFolder, "note_stamps", fail)
        make_room = monkeypatch.undo
    run = in_draft(project, "echo c > c.txt")
    assert "No space left" in str(run.card("question"))
    assert copies() == []
    make_room()
    run.choose("answer", "question", comment="There is room now.")
    assert changed(run.review()) == {"c.txt": "created"}


def test_a_review_that_expires_merges_nothing_and_opens_again(project):
    run = in_draft(project, "echo c > c.txt")
    card = run.review()
    Approval.objects.filter(pk=card["id"]).update(expires_at=timezone.now())
    run.decide(card, "approve", 409)
    run.reaches("paused")
    assert not (project / "c.txt").exists()
    run.do("resume")
    run.end_review("approve").completes()
    assert project.read("c.txt") == "c\n"


def test_a_run_that_is_paused_at_its_review_merges_once_it_is_resumed(project):
    run = in_draft(project, "echo c > c.txt")
    card = run.review()
    run.do("pause")
    run.decide(card, "approve")
    run.rests("paused")
    assert not (project / "c.txt").exists()
    run.do("resume")
    run.completes()
    assert project.read("c.txt") == "c\n"


def test_a_draft_whose_approved_merge_has_not_begun_can_still_be_thrown_away(project):
    run = in_draft(project, "echo c > c.txt")
    card = run.review()
    run.do("pause")
    run.decide(card, "branch", branch="b")
    run.do("cancel")
    run.rests("cancelled").api.delete(f"conversations/{run.conversation}/draft/")
    assert not (project / ".git/refs/heads/b").exists()
    no_copy_is_left()


def test_a_cancel_at_the_review_keeps_the_draft(project):
    run = in_draft(project, "echo c > c.txt")
    card = run.review()
    run.do("cancel")
    run.rests("cancelled").decide(card, "approve", 409)
    assert not (project / "c.txt").exists()
    run.ask_for_review().end_review("approve").completes()
    assert project.read("c.txt") == "c\n"


@pytest.mark.parametrize("left_by", ["a failed run", "a merge of some files", "a fork"])
def test_retention_keeps_what_an_open_draft_needs(project, left_by):
    edits = "sed -i 1d a.txt; echo c > c.txt"
    if left_by == "a failed run":
        run = in_draft(project, edits, "false").rests("failed")
    elif left_by == "a fork":
        run = in_draft(project, edits).end_review("discard")
        body = {"call": run.calls[0]["id"]}
        run.conversation = run.api.post(f"conversations/{run.conversation}/fork/", body, 201)["id"]
    else:
        run = in_draft(project, edits).end_review("approve", paths=["c.txt"]).completes()
    project.write("a.txt", LINES + "person\n")
    for path in storage.blobs().folder.glob("??/*"):
        os.utime(path, (0, 0))
    retention.prune(before=timezone.now() + timedelta(days=1))
    run.ask_for_review().end_review("approve").completes()
    assert project.read("a.txt") == LINES.removeprefix("line 1\n") + "person\n"


def test_a_damaged_draft_does_not_keep_the_copies_of_others(project):
    project.rule("ask", prefix="true")
    damaged = in_draft(project, "echo c > c.txt", "true")
    damaged.card()
    (copy,) = copies()
    (copy / "stamps.json").write_text("{")
    damaged.do("cancel")
    in_draft(project, "echo d > d.txt").end_review("approve").completes()
    until(lambda: copies() == [copy])


def query(ws, sql):
    with closing(sqlite3.connect(ws / "shop.db")) as database, database:
        return database.execute(sql).fetchall()


def insert(number):
    return step("sql", database="shop.db", query=f"INSERT INTO orders VALUES ({number})")


@pytest.fixture(params=["delete", "wal"])
def shop_db(project, request):
    project.grant("sql")
    query(project, f"PRAGMA journal_mode = {request.param}")
    query(project, "CREATE TABLE orders (id)")
    return project


def test_sql_changes_only_the_drafts_database_until_the_merge(shop_db):
    before = tree(shop_db.root)
    run = shop_db.run(insert(1), draft=True)
    assert changed(run.review()) == {"shop.db": "modified"}
    assert [card["kind"] for card in run.cards] == ["plan", "review"]
    assert tree(shop_db.root) == before
    run.end_review("approve").completes()
    assert query(shop_db, "SELECT id FROM orders") == [(1,)]
    run.do("undo")
    assert tree(shop_db.root) == before


def test_a_database_that_both_sides_changed_is_a_conflict(shop_db):
    run = shop_db.run(insert(1), draft=True)
    run.review()
    query(shop_db, "INSERT INTO orders VALUES (2)")
    assert run.end_review("approve").review()["conflicts"] == ["shop.db"]
    assert query(shop_db, "SELECT id FROM orders") == [(2,)]


def test_what_sql_did_in_a_draft_can_be_undone_and_outlives_the_copy(shop_db, driver, start_driver):
    run = shop_db.run(insert(1), insert(2), sh("false"), draft=True, autonomy="full").rests(
        "failed"
    )
    assert run.do("undo", {"call": run.calls[1]["id"]})["cannot_undo"] == []
    driver.stop()  # it looks into idle drafts
    remove(copies()[0])
    start_driver()
    run.ask_for_review().end_review("approve").completes()
    assert query(shop_db, "SELECT id FROM orders") == [(1,)]
