"""The pages of drafts stay true while the draft changes under them."""

import pytest
from playwright.sync_api import expect

from tests.support.api import step
from tests.support.drafts import in_draft, work

pytestmark = pytest.mark.usefixtures("sandbox")


def test_a_goal_from_the_page_is_merged_and_only_the_merge_can_then_be_undone(ws, visit, scripted):
    scripted.script(work("echo a > a.txt"))
    page = visit(f"/workspaces/{ws.id}/")
    page.get_by_label("Goal").fill("Write a")
    page.get_by_label("Autonomy").select_option("full")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator(".card")).to_contain_text("Review the draft")
    undoable = page.locator(".step:has(a[href*=undo]) .tool")
    expect(undoable).to_have_text(["shell"])
    (card,) = ws.api.all(f"approvals/?run={page.url.split('/')[-2]}&status=pending")
    ws.api.post(
        f"approvals/{card['id']}/decision/", {"choice": "approve", "digest": card["digest"]}
    )
    expect(page.locator(".report")).to_contain_text("The draft was applied to the folder.")
    expect(undoable).to_have_text(["merge"])


def test_the_list_and_the_run_page_follow_a_draft_to_its_discard(ws, visit):
    listing = visit(f"/workspaces/{ws.id}/drafts/")
    run = in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    page = visit(f"/runs/{run.id}/")
    listing.get_by_role("link", name="Discard the draft").click()
    listing.get_by_role("button", name="Discard the draft").click()
    expect(page.locator(".report")).to_contain_text("The draft was discarded.")
    expect(page.get_by_role("button", name="Ask for the review")).to_have_count(0)
    expect(page.locator(".step a[href*=undo]")).to_have_count(0)


def test_a_button_that_came_over_the_socket_asks_for_the_review(ws, visit):
    page = visit(f"/workspaces/{ws.id}/drafts/")
    in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    page.get_by_role("button", name="Ask for the review").click()
    expect(page.locator(".card")).to_contain_text("Review the draft")


def test_a_step_is_forked_and_a_message_starts_the_fork(ws, visit, scripted):
    run = in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    scripted.script(work("echo b > b.txt"))
    page = visit(f"/runs/{run.id}/")
    page.locator(".step summary").first.click()
    page.get_by_role("link", name="Fork from here").first.click()
    page.get_by_role("button", name="Make the fork").dblclick()
    expect(page.locator(".history .step")).to_have_count(1)
    page.get_by_label("Message").fill("Write b")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".card .in-brief code")).to_have_text(["a.txt", "b.txt"])
    assert len([each for each in ws.api.all("drafts/") if each["workspace"] == ws.id]) == 2


def test_choosing_in_place_beside_a_working_run_shows_a_warning(ws, visit):
    page = visit(f"/workspaces/{ws.id}/")
    ws.run(step("wait", seconds=3600)).reaches("sleeping")
    warning = page.locator("#beside .warning")
    expect(warning).to_be_attached()
    expect(warning).to_be_hidden()
    page.get_by_role("radio", name="In place").check()
    expect(warning).to_be_visible()
