"""A conversation is one page, for everyone who has it open."""

from playwright.sync_api import expect

from tests.e2e.browser.test_live_pages import expect_same_as_fresh
from tests.support.model import done, finish, plan, use


def test_a_follow_up_carries_on_in_each_open_page(ws, visit, scripted):
    write = use("write_file", path="a.txt", content="a")
    scripted.script(plan("a"), write, [done("a"), finish("I wrote it.")])
    scripted.script(use("helix_ask", question="Which way?"))
    first = ws.start(goal="Write a file", autonomy="full").completes()
    mine, theirs = visit(f"/runs/{first.id}/"), visit(f"/runs/{first.id}/", "bob")
    theirs.get_by_label("Message").fill("Half a thought")
    mine.evaluate("window.wasNotLeft = true")
    mine.get_by_label("Message").fill("Try another way")
    mine.keyboard.press("Enter")
    for page in (mine, theirs):
        expect(page.locator(".card.pending")).to_contain_text("Which way?")
        expect(page.locator("#earlier")).to_contain_text("I wrote it.")
        expect_same_as_fresh(page)
    assert mine.evaluate("window.wasNotLeft")
    expect(mine.get_by_label("Message")).to_be_empty()
    expect(theirs.get_by_label("Message")).to_have_value("Half a thought")

    mine.get_by_text("Steps and report").first.click()
    expect(mine.locator("#earlier .step")).to_contain_text("a.txt")
    mine.get_by_role("button", name="Cancel run").click()
    expect(mine.locator("[data-status]")).to_have_text("cancelled")
    first.do("undo")
    expect(mine.locator("#earlier .step")).to_contain_text("undone")
    expect_same_as_fresh(theirs)
