"""Reviewing a draft with the mouse, by keyboard, on a phone and without JavaScript."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.drafts import LINES, changed, in_draft, work

pytestmark = pytest.mark.usefixtures("sandbox")
EDITS = "sed -i 's/^line 10$/agent/' a.txt; echo c > c.txt"


@pytest.fixture
def run(ws, scripted):
    ws.write("a.txt", LINES)
    scripted.script(*work(EDITS))
    return ws.start(goal="Name the agent", draft=True, autonomy="full")


def page_of(run):
    return f"/cards/{run.review()['id']}/"


def sent_notes(run):
    (decision,) = run.cards[0]["decisions"]
    return decision["args"]["notes"]


def test_the_keyboard_leads_from_the_inbox_to_an_applied_draft(ws, run, visit):
    run.review()
    page = visit(f"/inbox/?workspace={ws.id}")
    for key in ("a", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Apply 2 files")).to_be_in_viewport()
    expect(page.locator("#connection")).to_have_text("live")
    for key in ("a", "a", "Alt+Enter"):
        page.keyboard.press(key)
    run.reaches("completed")
    assert ws.read("c.txt") == "c\n"


@pytest.mark.parametrize("text", ["a a \n", "aa\n", "ab\n", "jjva a\n", "jjnpxaa \n"])
def test_no_typed_text_decides_a_review(run, visit, text):
    page = visit(page_of(run))
    decisions = []
    page.on("request", lambda request: "/decide/" in request.url and decisions.append(request))
    page.keyboard.type(text)
    page.keyboard.press("Control+Enter")
    page.reload()
    assert decisions == []


@pytest.mark.parametrize("layout", ["unified", "split"])
def test_a_note_written_by_keyboard_survives_a_reload_and_is_sent(run, visit, scripted, layout):
    page = visit(f"{page_of(run)}?layout={layout}")
    for key in ("n", "ArrowDown", "c"):
        page.keyboard.press(key)
    page.keyboard.type("And this one?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".choices")).to_contain_text("1 note")
    expect(page.locator(".row:focus")).to_be_visible()
    page.reload()
    expect(page.locator(".diff .note > .text")).to_have_text("And this one?")
    scripted.script(*work("echo d > d.txt", name="again"))
    for key in ("a", "d", "Control+Enter"):
        page.keyboard.press(key)
    page.get_by_role("link", name="Open the new review").click()
    expect(page.get_by_role("link", name="Since the last review 1")).to_be_visible()
    assert sent_notes(run)[0]["line"] == {"unified": 10, "split": 11}[layout]


def test_saving_one_note_keeps_another_that_is_being_written(run, visit):
    page = visit(page_of(run))
    for line, text in (("line 8", "Half a thought"), ("line 12", "A whole one")):
        page.locator(".row", has_text=line).locator(".sign").click()
        page.keyboard.type(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".note > .text")).to_have_text("A whole one")
    expect(page.locator(".row:has-text('line 8') + .writing textarea")).to_have_value(
        "Half a thought"
    )
    page.get_by_role("button", name="Cancel").click()
    page.locator(".note").get_by_text("Edit").click()
    page.locator(".reword textarea").fill("A better one")
    page.get_by_role("button", name="Save the new text").click()
    expect(page.locator(".note > .text")).to_have_text("A better one")
    page.locator(".note").get_by_role("button", name="Remove").click()
    expect(page.locator(".note")).to_have_count(0)
    expect(page.locator(".choices")).not_to_contain_text("1 note")


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without"])
def test_some_files_can_be_applied_from_a_phone(run, visit, scripts):
    page = visit(page_of(run), viewport=PHONE, java_script_enabled=scripts)
    page.get_by_role("button", name="Include", exact=True).first.click()
    page.get_by_role("button", name="Apply 1 of 2 files").click()
    expect(page.locator(".card.review")).to_contain_text("The approval is for 1 of 2 files")
    run.reaches("completed")
    assert changed(run.draft()) == {"a.txt": "modified"}


def test_a_note_can_be_written_without_javascript(run, visit):
    page = visit(page_of(run), java_script_enabled=False)
    file = page.locator(".change").first
    file.get_by_text("Add a note").click()
    file.get_by_label("On line").fill("10")
    file.get_by_label("Note").fill("Which agent?")
    file.get_by_role("button", name="Save the note").click()
    expect(page.locator(".row.added + .note > .text")).to_have_text("Which agent?")


def test_checking_the_folder_again_leads_to_the_new_review(ws, run, visit):
    page = visit(page_of(run))
    ws.write("a.txt", f"mine\n{LINES}")
    page.get_by_role("button", name="Check the folder again").click()
    expect(page.locator(".card.pending .warning")).to_contain_text("Merged with newer edits")


def test_discarding_takes_a_second_click(ws, visit):
    run = in_draft(ws, "touch a")
    page = visit(page_of(run))
    page.get_by_text("Discard…").click()
    page.get_by_role("button", name="Yes: throw the draft away").click()
    run.reaches("cancelled")


def test_a_file_can_be_left_out_by_keyboard_and_the_page_says_what_was_applied(run, visit):
    page = visit(page_of(run))
    for key in ("n", "i"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Apply 1 of 2 files").click()
    expect(page.locator(".outcomes")).to_contain_text("Some files were applied to the folder.")
