"""What only a real browser shows of the forms: double clicks, reloads, the editor and old tabs."""

import pytest
from playwright.sync_api import expect

from tests.support.api import runbook, sh
from tests.support.browser import PASSWORD, PHONE

BOTH = pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])


@pytest.fixture
def saved(ws):
    body = {"text": runbook(sh("true"), name="Nothing")}
    return ws.api.post(f"workspaces/{ws.id}/runbooks/", body, 201)["id"]


@BOTH
def test_a_double_click_starts_one_run(ws, visit, saved, scripts):
    page = visit(f"/runbooks/{saved}/", java_script_enabled=scripts)
    with page.expect_response(lambda answer: answer.request.method == "POST"):
        page.get_by_role("button", name="Run the runbook").dblclick(delay=20)
    page.wait_for_url("**/runs/*/")
    assert len(ws.api.all(f"runs/?workspace={ws.id}")) == 1


def test_reloading_a_new_token_makes_no_second_one(ws, visit):
    page = visit("/account/")
    page.get_by_label("What it is for").fill("Reloaded")
    page.get_by_role("button", name="Create a token").click()
    secret = page.locator("#secret").input_value()
    page.reload()
    expect(page.locator("#secret")).to_have_value(secret)
    assert [token["label"] for token in ws.api.all("tokens/")].count("Reloaded") == 1


@BOTH
def test_the_editor_marks_the_very_line_of_an_error(visit, saved, scripts):
    page = visit(f"/runbooks/{saved}/edit/", java_script_enabled=scripts, viewport=PHONE)
    lines = ["name: A", *["# " + "long " * 80] * 30, "tasks:", "  - id: a", "    tool: shel"]
    page.get_by_label("Runbook", exact=True).fill("\n".join(lines))
    page.get_by_role("button", name="Check and save").click()
    expect(page.get_by_role("alert")).to_contain_text("line 34")
    mark, box = page.locator(".editor mark"), page.locator(".editor textarea")
    expect(mark).to_have_text("34")
    mark.scroll_into_view_if_needed()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    line_height = mark.bounding_box()["height"]
    assert (mark.bounding_box()["y"] - box.bounding_box()["y"]) // line_height == 33
    assert box.bounding_box()["height"] > 34 * line_height


def test_the_editor_numbers_new_lines_and_asks_before_unsaved_text_is_left(visit, saved):
    page = visit(f"/runbooks/{saved}/edit/")
    page.get_by_label("Runbook", exact=True).click()
    page.keyboard.insert_text("#\n" * 40)
    expect(page.locator(".editor .numbers")).to_contain_text("41")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Cancel").click(no_wait_after=True)
    assert asked == ["beforeunload"]
    expect(page.get_by_label("Runbook", exact=True)).to_be_visible()


def test_an_old_tab_of_settings_undoes_nobodys_caps(ws, visit):
    page = visit(f"/workspaces/{ws.id}/settings/")
    ws.set(max_autonomy="advisory")
    page.get_by_label("Turns without progress").fill("9")
    page.get_by_role("button", name="Save the settings").click()
    expect(page.locator(".conflict")).to_contain_text("advisory")
    expect(page.get_by_label("Turns without progress")).to_have_value("9")
    assert ws.api.get(f"workspaces/{ws.id}/")["max_autonomy"] == "advisory"


@BOTH
def test_an_error_far_down_a_page_is_in_view(ws, visit, scripts):
    page = visit(f"/workspaces/{ws.id}/triggers/", java_script_enabled=scripts, viewport=PHONE)
    page.get_by_label("Name", exact=True).fill("far-down")
    page.get_by_label("Or a goal").fill("Tidy up")
    page.get_by_label("Schedule").fill("often")
    page.get_by_role("button", name="Save the trigger").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_going_back_does_not_show_a_saved_secret_again(ws, visit):
    page = visit(f"/workspaces/{ws.id}/connections/?preset=other")
    page.get_by_label("Name", exact=True).fill("api")
    page.get_by_label("Variables", exact=True).press_sequentially("KEY=a-long-secret")
    page.get_by_role("button", name="Save the connection").click()
    expect(page.get_by_text("The connection api is added.")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Name", exact=True)).to_have_value("api")
    expect(page.get_by_label("Variables", exact=True)).to_have_value("")


def test_a_double_click_that_changes_the_password_does_not_sign_out(room, new_page):
    page = new_page(java_script_enabled=False)
    page.goto(room.helix("user", "add", "cy").stdout.strip())
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Once more").fill(PASSWORD)
    page.get_by_role("button", name="Set the password").click()
    page.wait_for_url(f"{room.url}/")
    page.goto(f"{room.url}/account/")
    page.get_by_label("Current password").fill(PASSWORD)
    for label in ("New password", "Once more"):
        page.get_by_label(label).fill("another phrase")
    page.get_by_role("button", name="Change the password").dblclick(delay=60)
    expect(page.get_by_text("Your password is changed")).to_be_visible()
    expect(page).to_have_url(f"{room.url}/account/")
