"""A page stays small however much a call changes, and all of the change can still be read."""

import html
import re

import pytest

from tests.support.api import sh

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def run(ws):
    for file in range(12):
        ws.write(f"m{file:02}.py", "".join(f"f{file}_{n} = foo({n})\n" for n in range(1000)))
    ws.write("small.py", "foo = 1\n")
    run = ws.run(sh("sed -i s/foo/bar/ *.py"))
    run.card()
    return run


def assert_last_diff_can_be_reached(client, url, line="+f11_999 = bar(999)"):
    page = client.get(url).text
    assert len(page) < 2_200_000
    link = html.unescape(re.search(r'href="([^"]*diff=m11.py)"', page)[1])
    whole = client.get(url.partition("?")[0] + link if link.startswith("?") else link).text
    assert line in re.sub(r"<[^>]*>", "", whole)


def test_a_listed_card_is_small_and_still_shows_the_diffs_that_fit(run, ada):
    for url in ("/inbox/", f"/runs/{run.id}/"):
        page = ada.get(url).text
        assert len(page) < 800_000
        assert "diff=m11.py" in page
        assert "diff=small.py" not in page


def test_every_page_links_to_the_diffs_that_it_has_no_room_for(run, ada):
    card, call = run.card()["id"], run.calls[0]["id"]
    for url in ("/inbox/", f"/runs/{run.id}/", f"/cards/{card}/"):
        assert_last_diff_can_be_reached(ada, url)
    run.approve().completes()
    for url in (f"/calls/{call}/", f"/runs/{run.id}/changes/"):
        assert_last_diff_can_be_reached(ada, url)
    undo = f"/runs/{run.id}/undo/?call={call}"
    assert_last_diff_can_be_reached(ada, undo, "+f11_999 = foo(999)")


def test_a_diff_that_is_too_long_for_rows_is_shown_whole_as_text(ws, ada):
    card = ws.run(sh("seq 50000 > numbers")).card()
    page = ada.get(f"/cards/{card['id']}/?diff=numbers").text
    assert "+49999\n+50000" in page


def test_there_is_no_diff_of_a_file_that_the_card_does_not_change(ws, ada):
    card = ws.run(sh("touch a")).card()
    assert ada.get(f"/cards/{card['id']}/?diff=b").status_code == 404
