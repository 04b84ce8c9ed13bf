"""The viewer shows a few files at a time, and all that a change set holds can be reached."""

import html
import re
import subprocess

import pytest

from runs.services.runs import comparisons
from tests.support.api import sh, step
from tests.support.forms import open_form
from tests.support.pages import files_on, link, words_of
from tests.support.pictures import png
from tools.changes import previewing
from tools.changes.model import ChangeSet

pytestmark = pytest.mark.usefixtures("sandbox")
TOKEN = "tok-4f9a8b7c6d5e"
LINES = "".join(f"line {number}\n" for number in range(1, 41))


def card_page(run):
    return f"/cards/{run.card()['id']}/"


def test_links_alone_lead_through_every_file(ws, ada):
    address, seen = card_page(ws.run(sh("for n in $(seq 100 170); do echo $n > f$n; done"))), []
    while address:
        page = ada.get(address).text
        seen += files_on(page)
        address = link(page, "Show more files")
    assert seen == [f"f{number}" for number in range(100, 171)]


def test_a_page_does_not_grow_with_the_number_of_files(ws, ada):
    few, many = (
        ada.get(card_page(ws.run(sh(f"seq 1000 {last} | xargs touch")))).text
        for last in (1200, 2500)
    )
    assert len(many) < len(few) * 1.05


def test_a_change_set_is_read_only_once(ws, ada, monkeypatch):
    run = ws.run(sh("echo once > a"), autonomy="full").completes()
    addresses = (f"/calls/{run.calls[0]['id']}/", f"/runs/{run.id}/changes/")
    for address in addresses:
        ada.get(address)
    monkeypatch.delattr(ChangeSet, "load")
    monkeypatch.delattr(comparisons, "preview_of")
    for address in addresses:
        assert "+once" in words_of(ada.get(address).text)


def test_the_tree_of_a_large_folder_opens_at_the_file_that_is_asked_for(ws, ada):
    address = card_page(ws.run(sh("mkdir -p a/b; touch top; cd a/b; seq 100 450 | xargs touch")))
    assert ">333<" not in ada.get(address).text
    assert '"name">333<' in ada.get(address, {"at": "a/b/333"}).text


def test_the_filter_keeps_only_the_paths_that_match(ws, ada):
    address = card_page(ws.run(sh("touch Cart.py cart_test.py total.py")))
    assert files_on(ada.get(address, {"find": "cart"}).text) == ["Cart.py", "cart_test.py"]


@pytest.mark.parametrize("where", ["/inbox/", "/cards/{id}/", "/cards/{id}/?find=a1"])
def test_a_card_names_a_deletion_that_is_far_down_its_list(ws, ada, where):
    ws.write("zz/precious.db", "data")
    card = ws.run(sh("seq 400 | sed s/^/a/ | xargs touch; rm zz/precious.db")).card()
    assert "1 file deleted zz/precious.db" in words_of(ada.get(where.format(**card)).text)


def test_a_card_accounts_for_every_one_of_many_deletions(ws, ada):
    for number in range(250):
        ws.write(f"logs/{number}.txt", f"{number}")
    ws.write("thesis.tex", "years")
    ws.run(sh("rm -r logs thesis.tex")).card()
    page = ada.get("/inbox/").text
    assert "251 files deleted logs/ (250 files) thesis.tex" in words_of(page)
    assert ada.get(link(page, "List every one")).text.count("logs/") == 250


def test_side_by_side_puts_a_line_beside_the_one_that_replaces_it(ws, ada):
    ws.write("a.txt", "same\nthe old word\n")
    address = card_page(ws.run(sh("sed -i s/old/new/ a.txt")))
    pairs = ada.get(address, {"layout": "split"}).text.split('<div class="pair">')
    assert re.search("<mark>old</mark>.*<mark>new</mark>", pairs[2])


def test_the_unchanged_lines_can_be_shown(ws, ada):
    ws.write("a.txt", LINES)
    page = ada.get(card_page(ws.run(sh("sed -i s/20/twenty/ a.txt")))).text
    assert "line 40" not in page
    assert "line 40" in ada.get(link(page, "Show the unchanged lines")).text


@pytest.mark.parametrize("limit", ["_ALL_DIFFS", "_SECONDS_FOR_ALL_DIFFS"])
def test_a_diff_that_the_preview_skipped_is_made_on_demand_and_redacted(
    ws, ada, monkeypatch, limit
):
    monkeypatch.setattr(previewing, limit, 0)
    ws.write(".env", f"API_TOKEN={TOKEN}\n")
    ws.write("a.txt", f"{TOKEN} before\n")
    run = ws.run(sh("sed -i s/before/after/ a.txt"))
    assert run.card()["changes"][0]["diff"] == ""
    for query in ({}, {"diff": "a.txt"}):
        page = ada.get(card_page(run), query).text
        assert "+[redacted:API_TOKEN] after" in words_of(page)
        assert TOKEN not in page


def is_viewed(client, address):
    return 'class="change viewed"' in client.get(address).text


def test_a_viewed_mark_is_one_persons_and_lasts_until_the_file_changes(ws, ada, member, client):
    run = ws.run(*(step("write_file", path="a", content=text) for text in ("one", "two"))).approve()
    run.card()
    address = f"/runs/{run.id}/changes/"
    open_form(ada, address, "Viewed").send()
    assert is_viewed(ada, address)
    other = type(client)()
    other.force_login(member("bob").user)
    assert not is_viewed(other, address)
    run.approve().completes()
    assert not is_viewed(ada, address)


def test_a_viewed_mark_can_be_taken_back(ws, ada):
    address = card_page(ws.run(sh("touch a")))
    for _ in range(2):
        open_form(ada, address, "Viewed").send()
    assert not is_viewed(ada, address)


def test_a_mark_leads_back_only_to_helix(ws, ada):
    run = ws.run(sh("touch a"))
    answer = open_form(ada, card_page(run), "Viewed").send({"back": "//example.com/"})
    assert answer["Location"] == f"/runs/{run.id}/"


def test_an_image_is_shown_before_and_after(ws, ada):
    old, new = png((200, 0, 0)), png((0, 200, 0))
    ws.write("logo.png", old)
    ws.write("next", new)
    page = ada.get(card_page(ws.run(sh("cp next logo.png")))).text
    sources = map(html.unescape, re.findall(r'<img src="(/cards[^"]*)"', page))
    assert [ada.get(source).content for source in sources] == [old, new]


def test_an_image_cannot_run_as_a_page(ws, ada):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    address = card_page(ws.run(step("write_file", path="a.svg", content=drawing)))
    answer = ada.get(address, {"image": "a.svg", "side": "after"})
    assert answer["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert answer["Content-Disposition"].startswith("attachment")
    assert answer["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.png", b"<html>"), ("a.svg", f"<svg>{TOKEN}</svg>".encode()), ("qr.key", png((0, 0, 0)))],
    ids=["no image", "a secret's value", "a secret file"],
)
def test_only_an_image_without_a_secret_is_served(ws, ada, name, content):
    ws.write(".env", f"API_TOKEN={TOKEN}\n")
    ws.write("source", content)
    address = card_page(ws.run(sh(f'python3 -c \'import os; os.rename("source", "{name}")\'')))
    assert ada.get(address, {"diff": name}).status_code == 200
    assert ada.get(address, {"image": name, "side": "after"}).status_code == 404


def test_the_patch_of_a_card_applies_to_the_folder(ws, ada):
    ws.write("a.txt", "old\n")
    page = ada.get(card_page(ws.run(sh("echo new > a.txt")))).text
    patch = ada.get(link(page, "Download the patch")).content
    subprocess.run(["git", "apply", "-"], input=patch, cwd=ws.root, check=True)
    assert (ws / "a.txt").read_text() == "new\n"


@pytest.mark.parametrize("query", ["diff=a", "download=patch", "image=a", "list=1", "part=files"])
def test_a_stranger_gets_no_part_of_the_viewer(ws, client, django_user_model, query):
    address = card_page(ws.run(sh("touch a")))
    client.force_login(django_user_model.objects.create_user("eve"))
    assert client.get(f"{address}?{query}").status_code == 404


def test_no_query_breaks_the_viewer(ws, ada):
    address = card_page(ws.run(sh("touch a b")))
    for name in ("diff", "image", "part", "at", "find", "layout", "set", "part=tree&folder"):
        answer = ada.get(f"{address}?{name}=%3Cb%3E%22%00")
        assert answer.status_code in (200, 404)
        assert '<b>"' not in answer.text
