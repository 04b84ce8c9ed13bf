"""The pages of a large change do no work for the files that they do not show."""

import pytest

from runs.web.viewer.viewer import FILES_AT_ONCE
from tests.support.api import sh
from tests.support.pages import words_of
from tools.changes import previewing

FILES = 120


@pytest.fixture
def run(ws, sandbox):
    for number in range(FILES):
        ws.write(f"f{number:03}", f"file {number}\n")
    edit = sh("for name in f*; do echo addedline >> $name; done")
    return ws.run(edit).approve().completes()


@pytest.fixture
def compared(monkeypatch):
    calls, unified = [], previewing.unified
    monkeypatch.setattr(previewing, "unified", lambda *given: calls.append(1) or unified(*given))
    return calls


@pytest.mark.parametrize(("page", "sign"), [("changes", "+"), ("undo", "\N{MINUS SIGN}")])
def test_a_page_counts_every_line_and_compares_only_what_it_shows(run, ada, compared, page, sign):
    words = words_of(ada.get(f"/runs/{run.id}/{page}/").text)
    assert f"{FILES} files {sign}{FILES}" in words
    assert words.count("addedline") == FILES_AT_ONCE
    assert len(compared) == FILES_AT_ONCE


def test_an_undo_over_the_api_still_has_every_diff(run):
    changes = run.do("undo", {"preview": True})["changes"]
    assert sum("-addedline" in change["diff"] for change in changes) == FILES


def test_the_undo_page_names_only_the_first_conflicts(run, ws, ada):
    for number in range(FILES):
        ws.write(f"f{number:03}", "theirs")
    assert "f099 and 20 more" in words_of(ada.get(f"/runs/{run.id}/undo/").text)


def test_the_admin_shortens_a_large_card_and_links_to_all_of_it(ws, ada, sandbox, monkeypatch):
    monkeypatch.setattr("runs.admin.base._LONGEST_LIST", 2)
    monkeypatch.setattr("runs.admin.history._FILES_SHOWN", 2)
    for name in "abcde":
        ws.write(name, f"text of {name}\n")
    card = ws.run(sh("rm a b c d e")).card()
    words = words_of(ada.get(f"/admin/runs/approval/{card['id']}/change/").text)
    assert "and 3 more" in words
    assert "text of b" in words
    assert "text of c" not in words
    assert "The page of the card has all 5 files." in words
