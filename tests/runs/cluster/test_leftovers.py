"""The large contents of changes that were never applied are freed when their run ends."""

import pytest

from runs.data import storage
from runs.services.system import audit
from tests.support.api import sh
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
