"""The large contents of changes that were never applied are freed when their run ends."""

import pytest
from django.utils import timezone

from runs.data import storage
from runs.models import Approval
from runs.services.system import audit
from tests.support.api import Run, runbook, sh
from tests.support.drafts import in_draft, no_copy_is_left
from tests.support.pages import words_of
from tests.support.waiting import until
from tools.core.blobs import LARGE

APPEND = sh("echo new >> big")


@pytest.fixture
def folder(ws, sandbox):
    ws.write("big", start_of_big(ws) + "o")
    return ws


def start_of_big(folder):
    """Tests share their store, so each has contents of its own."""
    return folder.id.ljust(LARGE)


def at_its_card(folder):
    run = folder.run(APPEND)
    run.card()
    return run


def large_contents_once_released(folder, *runs):
    """The ends of the versions of `big` that are stored."""
    claims = storage.blobs().claims
    until(lambda: not claims.claimants() & {run.id for run in runs})
    stored = storage.blobs().folder.glob("??/*")
    large = (path.read_bytes() for path in stored if path.stat().st_size > LARGE)
    return sorted(data[LARGE:].decode() for data in large if data.startswith(folder.id.encode()))


def test_a_rejected_change_is_freed_and_its_card_still_says_what_it_was(folder, ada):
    run = at_its_card(folder)
    card = run.card()
    assert large_contents_once_released(folder) == ["o", "onew\n"]
    assert "Download the patch" in ada.get(f"/cards/{card['id']}/").text
    run.choose("reject").rests("paused").do("cancel")
    assert large_contents_once_released(folder, run) == []

    later = folder.api.get(f"approvals/{card['id']}/")
    assert later["digest"] == card["digest"]
    assert later["changes"] == card["changes"]
    audit.verify()
    page = words_of(ada.get(f"/cards/{card['id']}/").text)
    assert "are no longer stored: big." in page
    assert "Download the patch" not in page
    assert ada.get(f"/cards/{card['id']}/?diff=big&whole=1").status_code == 200
    assert ada.get(f"/cards/{card['id']}/?download=patch").status_code == 404


def test_a_cancelled_run_frees_nothing_that_another_runs_card_needs(folder):
    cancelled, waiting = at_its_card(folder), at_its_card(folder)
    cancelled.do("cancel")
    assert large_contents_once_released(folder, cancelled) == ["o", "onew\n"]
    waiting.approve().completes()
    assert large_contents_once_released(folder, waiting) == ["o", "onew\n"]
    waiting.do("undo")
    assert folder.read("big") == start_of_big(folder) + "o"


def test_a_stale_change_is_freed_and_the_one_that_replaced_it_is_kept(folder):
    run = at_its_card(folder)
    folder.write("big", start_of_big(folder) + "otheirs")
    run.approve()
    until(lambda: [card["status"] for card in run.cards[-2:]] == ["stale", "pending"])
    run.approve().completes()
    assert large_contents_once_released(folder, run) == ["otheirs", "otheirsnew\n"]


def test_an_expired_cards_change_is_kept_until_its_run_ends(folder):
    run = at_its_card(folder)
    Approval.objects.filter(status="pending").update(expires_at=timezone.now())
    assert run.reaches("paused").cards[-1]["status"] == "expired"
    assert large_contents_once_released(folder) == ["o", "onew\n"]
    run.do("cancel")
    assert large_contents_once_released(folder, run) == []
    audit.verify()


def test_a_change_that_an_edit_replaced_is_freed(folder):
    run = folder.run(APPEND).choose("edit", args={"command": "echo edited >> big"})
    run.approve_all()
    assert large_contents_once_released(folder, run) == ["o", "oedited\n"]
    run.do("undo")
    assert folder.read("big") == start_of_big(folder) + "o"


def test_a_cancelled_run_frees_nothing_that_an_applied_change_needs(folder):
    applied = folder.run(APPEND).approve().completes()
    large_contents_once_released(folder, applied)
    back = folder.run(sh("truncate -s -4 big"))  # both of its versions are the applied change's
    back.card()
    back.do("cancel")
    assert large_contents_once_released(folder, back) == ["o", "onew\n"]
    applied.do("undo")
    assert folder.read("big") == start_of_big(folder) + "o"


def test_a_discarded_draft_keeps_only_what_a_fork_of_its_steps_needs(folder):
    folder.rule("ask", prefix="echo unapproved")
    run = in_draft(folder, "echo new >> big", "echo unapproved >> big")
    run.card()
    run.do("cancel")
    folder.api.delete(f"conversations/{run.conversation}/draft/")
    no_copy_is_left()
    assert large_contents_once_released(folder, run) == ["o", "onew\n"]

    route = f"conversations/{run.conversation}/fork/"
    fork = folder.api.post(route, {"call": run.calls[0]["id"]}, 201)
    body = {"conversation": fork["id"], "runbook": runbook(sh("true"))}
    Run(folder.api, folder.api.post("runs/", body, 202)).end_review("approve").completes()
    assert folder.read("big") == start_of_big(folder) + "onew\n"
