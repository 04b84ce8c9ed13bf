import re

import pytest
from django.test import Client

from tests.support.api import sh, step
from tests.support.model import Say, finish
from tests.support.pages import link, words_of

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'


def post_choice(client, card, choice, **fields):
    form = {"choice": choice, "digest": card["digest"], **fields}
    return client.post(f"/cards/{card['id']}/decide/", form)


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_following_a_link_changes_nothing(ws, ada, method):
    run = ws.run(step("write_file", path="a", content="a"))
    card, events = run.card(), run.events
    query = f"?choice=approve&digest={card['digest']}"
    for url, status in {
        f"/cards/{card['id']}/": 200,
        f"/runs/{run.id}/": 200,
        "/inbox/": 200,
        f"/cards/{card['id']}/decide/": 302,
        f"/runs/{run.id}/cancel/": 302,
    }.items():
        assert ada.generic(method, url + query).status_code == status
    api_link = f"/api/v1/approvals/{card['id']}/decision/{query}"
    assert ws.api.http.request(method, api_link).status_code == 405
    assert (run.card(), run.events) == (card, events)


def test_another_site_cannot_decide(ws):
    card = ws.run(step("write_file", path="a", content="a")).card()
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(ws.api.user)
    assert post_choice(browser, card, "approve").status_code == 403


def test_an_edit_comes_back_through_the_fields_of_the_schema(ws, ada):
    run = ws.run(step("write_file", path="a", content="a"))
    typed = {"field.path": "b", "field.content": "\r\none\r\ntwo"}
    assert post_choice(ada, run.card(), "edit", **typed).status_code == 302
    run.completes()
    assert (ws / "b").read_bytes() == b"\none\ntwo"


def test_a_refused_form_shows_what_was_typed(ws, ada):
    run = ws.run(step("write_file", path="a", content="a"))
    card = run.card()
    run.decide(card, "approve")
    answer = post_choice(ada, card, "reject", comment="A long thought")
    assert answer.status_code == 409
    assert "ada chose approve" in answer.text
    assert "A long thought" in answer.text


def test_text_from_anywhere_stays_text(ws, ada, model, sandbox):
    link = "[x](javascript:alert(3)) ![x](https://example.com/a.png)"
    model.script(Say(HOSTILE + link, [finish(HOSTILE + link)]))
    said = ws.start(goal=HOSTILE).completes()
    made = ws.run(sh(f"echo '{HOSTILE}\u202e' | tee '<i>.html'"))
    made.card()
    for url in (f"/runs/{said.id}/", f"/runs/{made.id}/", f"/calls/{made.calls[0]['id']}/"):
        html = ada.get(url).text.partition("<main")[2]
        # A field for editing has to hold the very characters.
        html = re.sub(r"(<textarea[^<]*)\u202e", r"\1", html)
        assert "&lt;script&gt;" in html
        assert not re.findall('.{30}(?:<script|<img|<i>|"javascript:|\u202e)', html, re.DOTALL)


def test_an_edit_keeps_crlf_line_endings(ws, ada):
    run = ws.run(step("write_file", path="a", content="one\r\ntwo\r\n"))
    post_choice(ada, run.card(), "edit", **{"field.path": "a", "field.content": "one\r\n2\r\n"})
    run.completes()
    assert (ws / "a").read_bytes() == b"one\r\n2\r\n"


def test_an_undo_takes_back_no_more_than_its_page_showed(ws, ada):
    run = ws.run(*(step("write_file", path=name, content="x") for name in "ab")).approve()
    run.card()
    shown = ada.get(f"/runs/{run.id}/undo/").context["undo"]
    run.approve().completes()
    assert ada.post(f"/runs/{run.id}/undo/", {"digest": shown.digest}).status_code == 409
    assert sorted(path.name for path in ws.root.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(("path", "folded"), [("uv.lock", True), ("a.py", False)])
def test_a_lock_file_starts_folded_but_never_on_a_card(ws, ada, path, folded):
    run, unfolded = (
        ws.run(step("write_file", path=path, content="a")),
        '<details class="file" open>',
    )
    assert unfolded in ada.get(f"/cards/{run.card()['id']}/").text
    run.approve().completes()
    changes = ada.get(f"/runs/{run.id}/changes/").text
    assert (path in changes, unfolded not in changes) == (True, folded)


def test_a_card_that_regains_an_approval_can_still_be_approved(ws, member, client):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    bob, carol = member("bob"), member("carol")
    run = ws.run(step("write_file", path="a", content="a"))
    run.seen_by(carol).approve()
    members = f"workspaces/{ws.id}/members/"
    ws.api.post(members, {"username": "carol", "role": "viewer"}, 201)
    run.approve()
    ws.api.post(members, {"username": "carol", "role": "operator"}, 201)
    client.force_login(bob.user)
    card = run.card()
    page = client.get(f"/cards/{card['id']}/").text
    needed = re.search(r'name="approvals_needed"\s+value="(\d+)"', page)[1]
    assert post_choice(client, card, "approve", approvals_needed=needed).status_code == 302
    run.completes()


def two_approvals_with_a_role_lost_between(ws, member):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    carol = member("carol")
    run = ws.run(step("write_file", path="a", content="a"))
    run.seen_by(carol).approve()
    members = f"workspaces/{ws.id}/members/"
    ws.api.post(members, {"username": "carol", "role": "viewer"}, 201)
    run.approve()
    ws.api.post(members, {"username": "carol", "role": "operator"}, 201)
    return run


def test_a_card_that_regains_an_approval_can_be_confirmed_by_an_approver(ws, ada, member):
    run = two_approvals_with_a_role_lost_between(ws, member)
    assert "Any approver can confirm it" in ada.get("/inbox/").text
    assert post_choice(ada, run.card(), "approve", approvals_needed="1").status_code == 302
    run.completes()


@pytest.mark.parametrize("demands", [{"approvers": 2}, {"not_starter": True}])
def test_a_card_that_needs_someone_else_says_so_and_leaves_your_inbox(ws, ada, member, demands):
    ws.rule("ask", "write_file", demands=demands)
    bob = Client()
    bob.force_login(member("bob").user)
    run = ws.run(step("write_file", path="a", content="a"))
    card = run.card()
    if "approvers" in demands:
        run.approve()
    assert "needs someone else</span>" in ada.get(f"/runs/{run.id}/").text
    inbox = ada.get("/inbox/")
    assert card["id"] not in inbox.text
    assert inbox.context["frame"].card_count == 0
    assert "1 open card needs someone else" in inbox.text
    assert card["id"] in bob.get("/inbox/").text


def test_a_card_says_that_its_run_is_paused_before_and_after_the_decision(ws, ada):
    run = ws.run(step("write_file", path="a", content="a"))
    card = run.card()
    run.do("pause")
    for url in ("/inbox/", f"/runs/{run.id}/", f"/cards/{card['id']}/"):
        assert "The run is paused." in ada.get(url).text
    run.decide(card, "approve")
    assert "Open the run to resume it" in ada.get(f"/cards/{card['id']}/").text


def numbers_of_tasks(page):
    return [int(number) for number in re.findall(r'<li value="(\d+)"', page)]


def test_a_long_plan_is_read_in_pages_and_the_first_hides_no_risky_task(ws, ada):
    writes = [step("write_file", path=f"f{number}", content="a") for number in range(150)]
    run = ws.run(*writes, sh("git push"))
    card = run.card("plan")
    for url in ("/inbox/", f"/runs/{run.id}/", f"/cards/{card['id']}/"):
        first = ada.get(url).text
        assert numbers_of_tasks(first) == [*range(1, 101), 151]
        assert "101 of the plan's 151 tasks" in words_of(first)

    second = ada.get(link(first, "Later tasks")).text
    assert numbers_of_tasks(second) == list(range(101, 152))
    assert "Later tasks" not in second
    assert numbers_of_tasks(ada.get(link(second, "Earlier tasks")).text)[0] == 1
    assert numbers_of_tasks(ada.get(f"/cards/{card['id']}/?tasks=x").text)[0] == 1


def test_a_page_of_a_plan_has_fewer_tasks_if_their_arguments_are_long(ws, ada):
    writes = [step("write_file", path=f"f{number}", content="a" * 60_000) for number in range(3)]
    card = ws.run(*writes).card("plan")
    assert numbers_of_tasks(ada.get(f"/cards/{card['id']}/").text) == [1, 2]


@pytest.mark.usefixtures("sandbox")
def test_a_command_that_timed_out_in_place_is_not_called_a_rehearsal(ws, ada):
    run = ws.run(sh("echo a > a; echo begun; sleep 600", network=True, timeout=3)).approve()
    card = run.card("in_doubt")
    assert "rehears" not in words_of(ada.get(f"/cards/{card['id']}/").text).lower()
