"""A page gives consent only when a person means it, and shows what is in force."""

from itertools import product

import pytest
from playwright.sync_api import expect

from tests.support.api import sh, step
from tests.support.browser import PASSWORD

pytestmark = pytest.mark.usefixtures("sandbox")

WRITE = step("write_file", path="a", content="x\n")
SENTENCES = ["a\n", "aaa \n\n", " a a\n", "pizza\n", "e\n", "help\n", "a bad idea\n"]
REMARKS = [
    "not this quota",
    "use staging",
    "again please",
    "erm no",
    "a",
    "aa",
    "e",
    "ja",
    "A idea",
]


def count_submissions(page):
    """Forms are counted and not sent, so a test need not wait for what must not happen."""
    page.evaluate(
        """() => {
            window.submissions = 0;
            addEventListener("submit", (event) => {
                submissions += 1;
                event.preventDefault();
                event.stopPropagation();
            }, true);
        }"""
    )
    return lambda: page.evaluate("submissions")


def open_card_of_kind(ws, kind):
    ws.write("old", "1")
    if kind == "budget":
        ws.run(*[step("list_files")] * 2, budget={"tool_calls": 1}).card("budget")
    else:
        run = ws.run(sh("rm old") if kind == "destructive" else WRITE)
        run.card("plan" if kind == "plan" else "call")


def test_the_key_that_opens_a_form_acts_at_once(ws, visit):
    ws.run(WRITE).card()
    page = visit("/inbox/")
    page.keyboard.type("jdbad")
    expect(page.get_by_label("Comment")).to_have_value("bad")


@pytest.mark.parametrize("kind", ["call", "destructive", "plan", "budget"])
def test_no_typed_text_decides_a_card(ws, visit, kind):
    open_card_of_kind(ws, kind)
    page = visit("/inbox/")
    page.clock.install()
    submissions = count_submissions(page)
    for sentence in SENTENCES:
        page.locator(".card.pending").focus()
        page.clock.run_for(2000)
        page.keyboard.type(sentence)
    for control in page.locator(".choices :is(button, input, summary):visible").element_handles():
        for sentence in SENTENCES:
            control.focus()
            page.keyboard.type(sentence)
    assert submissions() == 0


@pytest.mark.parametrize("kind", ["call", "destructive", "plan", "budget"])
def test_no_sentence_gives_consent_however_it_is_sent(ws, visit, kind):
    open_card_of_kind(ws, kind)
    page = visit("/inbox/")
    page.evaluate(
        """() => {
            window.choices = [];
            addEventListener("submit", (event) => {
                choices.push(event.submitter.value);
                event.preventDefault();
                event.stopPropagation();
            }, true);
        }"""
    )
    for remark, ending in product(REMARKS, ["Enter", "Control+Enter", "Meta+Enter"]):
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        page.locator(".card.pending").focus()
        page.keyboard.type(remark)
        page.keyboard.press(ending)
    assert set(page.evaluate("choices")) <= {"reject", "revise"}


def test_a_stray_sentence_does_not_open_the_edit_form(ws, visit):
    ws.run(WRITE).card()
    page = visit("/inbox/")
    page.keyboard.type("juse this")
    expect(page.locator("[name='field.path']")).to_be_hidden()
    page.keyboard.press("Escape")
    page.keyboard.type("e")
    expect(page.locator("[name='field.path']")).to_be_focused()


def test_alt_enter_submits_an_edit(ws, visit):
    run = ws.run(WRITE)
    run.card()
    page = visit("/inbox/")
    page.keyboard.type("je")
    page.keyboard.press("End")
    page.keyboard.type("b")
    page.keyboard.press("Alt+Enter")
    run.reaches("completed")
    assert ws.read("ab") == "x\n"


def test_ctrl_enter_sends_a_comment(ws, visit):
    run = ws.run(WRITE)
    run.card()
    page = visit("/inbox/")
    page.keyboard.type("jdnot yet")
    page.keyboard.press("Control+Enter")
    run.reaches("paused")


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_a_button_that_is_reached_with_tab_is_pressed_as_usual(ws, visit, key):
    run = ws.run(WRITE)
    run.card()
    page = visit("/inbox/")
    page.keyboard.type("ja")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Tab")
    page.keyboard.press(key)
    run.reaches("completed")


def test_a_comment_whose_card_is_gone_does_not_spill_onto_the_next(ws, visit):
    run = ws.run(WRITE, step("write_file", path="b", content="x"))
    run.card()
    page = visit("/inbox/")
    submissions = count_submissions(page)
    page.keyboard.type("jdnot ")
    run.approve()
    expect(page.locator(".card.pending .gist")).to_have_text("b")
    page.keyboard.type("a great plan")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".draft")).to_contain_text("not a great plan")
    assert submissions() == 0


@pytest.fixture
def two_approvers(ws):
    ws.write("old", "1")
    ws.rule("ask", "shell", demands={"approvers": 2})
    run = ws.run(sh("rm old"))
    run.card()
    return run


@pytest.mark.parametrize("path", ["/cards/{card}/", "/inbox/", "/runs/{run}/"])
def test_a_page_shows_that_ones_approval_has_become_the_last(ws, visit, two_approvers, path):
    page = visit(path.format(card=two_approvers.card()["id"], run=two_approvers.id), "bob")
    page.keyboard.type("jaa")
    expect(page.get_by_role("button", name="Yes: add my approval")).to_be_focused()
    two_approvers.approve()
    expect(page.get_by_text("That is the last one")).to_be_visible()
    expect(page.locator(".card.pending")).to_be_focused()
    expect(page.locator(".card.pending .command")).to_have_text("rm old")
    page.get_by_text("Delete 1 file…").click()
    page.get_by_role("button", name="Yes: delete 1 file").click()
    two_approvers.reaches("completed")


@pytest.mark.parametrize("script", [True, False], ids=["no-socket", "no-script"])
def test_a_click_that_has_become_the_last_approval_must_be_confirmed(
    room, ws, new_page, two_approvers, script
):
    page = new_page(storage_state=room.logins["bob"], java_script_enabled=script)
    page.route_web_socket("**/ws/**", lambda socket: None)
    page.goto(f"{room.url}/cards/{two_approvers.card()['id']}/")
    page.get_by_text("Add my approval…").click()
    two_approvers.approve()
    page.get_by_role("button", name="Yes: add my approval").click()
    expect(page.get_by_text("Your approval was not added.")).to_be_visible()
    assert len(two_approvers.card()["decisions"]) == 1
    page.get_by_text("Delete 1 file…").click()
    page.get_by_role("button", name="Yes: delete 1 file").click()
    two_approvers.reaches("completed")


def test_every_page_of_a_conversation_shows_the_level_in_force(ws, visit):
    run = ws.run(step("list_files"))
    run.completes().set_level(autonomy="advisory")
    here = visit(f"/runs/{run.id}/")
    pages = [here, visit(f"/runs/{run.id}/", "bob"), visit(f"/runs/{run.id}/?until=2")]

    def expect_level(text):
        for page in pages:
            expect(page.locator("#level > summary")).to_have_text(f"Autonomy {text}")

    here.locator("#level > summary").click()
    here.locator("#level [value=full]").click()
    expect_level("full")
    run.set_level(threshold="external")
    expect_level("full + network")
    ws.set(max_autonomy="semi")
    expect_level("semi")
    expect(here.locator("#level [value=full]")).to_have_count(0)


def test_an_open_page_stays_signed_out_after_its_account_is_switched_off_and_on(
    room, visit, new_page
):
    carol = new_page()
    carol.goto(room.helix("user", "add", "carol").stdout.strip())
    carol.get_by_label("Password").fill(PASSWORD)
    carol.get_by_label("Once more").fill(PASSWORD)
    carol.get_by_role("button", name="Set the password").click()
    expect(carol.locator("#connection")).to_have_attribute("data-state", "live")
    people = visit("/people/")
    row = people.locator(".entry", has_text="carol")
    for change in ("Switch off", "Switch on"):
        row.get_by_role("link", name=change).click()
        people.get_by_role("button", name=change).click()
    expect(row.get_by_role("link", name="Switch off")).to_be_visible()
    expect(carol.locator("#connection")).to_have_text("signed out")
    carol.reload()
    expect(carol.get_by_role("button", name="Sign in")).to_be_visible()
