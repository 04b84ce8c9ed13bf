"""The control room in real Chromium. The tests share one server, and each has its own workspace."""

import pytest
from playwright.sync_api import expect

from tests.support.api import sh, step
from tests.support.browser import PASSWORD, PHONE
from tests.support.model import done, finish, plan, use
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


def write(path, content="x\n"):
    return step("write_file", path=path, content=content)


def test_two_operators_see_each_others_decisions_and_no_words_are_lost(ws, visit):
    ada = visit("/inbox/")
    expect(ada.get_by_text("Nothing needs you.")).to_be_visible()
    run = ws.run(write("a"), write("b"))
    run.card()
    expect(ada).to_have_title("(1) Inbox · Helix")
    bob = visit(f"/runs/{run.id}/", "bob")
    bob.get_by_text("Reject…").click()
    bob.get_by_label("Comment").fill("I was about to say no")

    ada.get_by_role("button", name="Apply 1 change").click()
    expect(bob.locator(".card.call.closed")).to_contain_text("ada approved")
    expect(bob.locator(".draft")).to_contain_text("I was about to say no")
    bob.get_by_role("button", name="Apply 1 change").click()
    expect(ada.locator(".card.call .outcome")).to_have_text(["ada approved.", "bob approved."])
    expect(ada).to_have_title("Inbox · Helix")


def test_a_draft_focus_scroll_and_open_panels_survive_updates(ws, visit, scripted):
    commands = [*(f"echo {n}" for n in range(40)), "touch a", *(f"echo and {n}" for n in range(5))]
    calls = [use("shell", command=command) for command in commands]
    scripted.script([plan("work"), *calls], done("work"), finish())
    run = ws.start(goal="Do many things")
    card = run.card()
    page = visit(f"/runs/{run.id}/")
    page.get_by_text("Reject…").click()
    page.get_by_label("Comment").fill("half a com")
    run.set_level(autonomy="full")
    expect(page.locator("#level > summary")).to_contain_text("full")
    expect(page.get_by_label("Comment")).to_be_focused()
    expect(page.get_by_label("Comment")).to_have_value("half a com")

    page.locator(".step summary").nth(3).click()
    page.locator("#level > summary").click()
    page.get_by_label("Message").fill("half a mess")
    page.locator(".scroller").evaluate("element => element.scrollTop = 60")
    run.decide(card, "approve")
    expect(page.locator("[data-status]")).to_have_text("completed")
    expect(page.get_by_label("Message")).to_be_focused()
    expect(page.get_by_label("Message")).to_have_value("half a mess")
    expect(page.locator(".step details[open], #level[open]")).to_have_count(2)
    assert page.locator(".scroller").evaluate("element => element.scrollTop") == 60


def test_after_a_restart_the_page_catches_up_with_nothing_missing_or_doubled(room, ws, visit):
    run = ws.run(*[sh(f"echo {n} >> log; sleep 0.1") for n in range(15)], autonomy="full")
    page = visit(f"/runs/{run.id}/")
    expect(page.locator(".step.succeeded").first).to_be_visible()
    room.kill()
    expect(page.locator("#connection")).to_have_text("reconnecting")
    room.start()
    expect(page.locator("[data-status]")).to_have_text("completed", timeout=60_000)
    expect(page.locator("#connection")).to_have_text("live")
    ids = "steps => steps.map(step => [step.id, step.className])"
    live = page.locator("#stream > *").evaluate_all(ids)
    page.reload()
    assert live == page.locator("#stream > *").evaluate_all(ids)
    expect(page.locator(".step.succeeded")).to_have_count(15)


def test_a_run_can_be_started_and_decided_by_keyboard_alone(ws, visit):
    ws.write("old", "1")
    run = ws.run(write("a"), sh("rm old"))
    run.card()
    page = visit("/runs/")
    page.keyboard.press("?")
    expect(page.get_by_role("heading", name="Keys")).to_be_visible()
    page.keyboard.type("gi")
    page.wait_for_url("**/inbox/")
    expect(page.locator("#connection")).to_have_text("live")
    page.keyboard.press("a")
    expect(page.locator(".card.pending")).to_be_focused()
    page.keyboard.type("aaa")
    page.keyboard.press("d")
    page.keyboard.type("a jade")
    expect(page.get_by_label("Comment")).to_have_value("a jade")
    assert run.statuses == ["waiting"]
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.keyboard.press("Alt+Enter")

    danger = page.locator(".card.dangerous")
    expect(danger).to_be_visible()
    page.keyboard.type("ja")
    expect(danger.locator("details.confirm > summary")).to_be_focused()
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Yes: delete 1 file")).to_be_focused()
    assert (ws / "old").exists()
    page.keyboard.press("Alt+Enter")
    run.reaches("completed")


@pytest.mark.parametrize(
    "options", [{"viewport": PHONE}, {"java_script_enabled": False}], ids=["phone", "no-script"]
)
def test_a_card_is_edited_and_a_destructive_one_confirmed(ws, visit, options):
    ws.write("old", "1")
    run = ws.run(write("a"), sh("rm old"))
    run.card()
    page = visit(f"/runs/{run.id}/", **options)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("summary", has_text="Edit", has_not_text="edit_").last.click()
    page.get_by_label("Path").fill("b")
    page.get_by_role("button", name="Submit the edit").click()
    until((ws / "b").exists)
    run.card()
    page.reload()
    page.get_by_text("Delete 1 file…").click()
    assert (ws / "old").exists()
    page.get_by_role("button", name="Yes: delete 1 file").click()
    run.reaches("completed")


@pytest.mark.parametrize(
    "viewport", [{"width": 1280, "height": 800}, PHONE], ids=["desktop", "phone"]
)
def test_a_long_command_and_diff_can_all_be_read_with_the_buttons_in_view(ws, visit, viewport):
    command = "\n".join([*(f"# note {n}" for n in range(199)), "seq 5000 > numbers # the end"])
    run = ws.run(sh(command))
    run.card()
    page = visit(f"/runs/{run.id}/", viewport=viewport)
    button = page.get_by_role("button", name="Apply 1 change")
    expect(button).to_be_in_viewport()
    expect(page.locator(".card.pending .command")).to_have_text(command)
    rows = page.locator(".diff .added")
    expect(rows).to_have_count(5000)
    rows.last.scroll_into_view_if_needed()
    expect(rows.last).to_be_in_viewport()
    expect(button).to_be_in_viewport()


def test_a_stuck_run_shows_live_on_any_page_and_notifies_who_is_not_looking(ws, visit, scripted):
    pages = [visit("/insights/"), visit(f"/runs/?workspace={ws.id}")]
    for page, looking in zip(pages, ["false", "true"], strict=True):
        page.evaluate(
            "window.told = []; window.Notification = class { static permission = 'granted'; "
            f"constructor(title) {{ told.push(title) }} }}; document.hasFocus = () => {looking}; 0"
        )
    scripted.otherwise = use("list_files")
    run = ws.start(goal="Go round in circles")
    run.card("stuck")
    for page in pages:
        expect(page.locator("#alert-stuck")).to_contain_text("Go round in circles")
        expect(page.locator("#card-count")).to_have_text("1")
    expect(pages[1].locator("#needy .state")).to_have_text("stuck")
    pages[0].wait_for_function("() => told.length")
    assert [page.evaluate("told") for page in pages] == [["Go round in circles"], []]
    run.choose("stop", "stuck")
    expect(pages[0].locator("#alert-stuck")).to_have_count(0)


def test_a_dead_worker_shows_on_any_page(room, visit):
    page = visit("/insights/")
    (sentinel,) = room.child("worker").children()
    frozen = [room.child("worker"), *sentinel.children()]
    for process in frozen:
        process.suspend()
    try:
        expect(page.locator("#alert-worker")).to_contain_text("No worker is alive", timeout=60_000)
    finally:
        for process in frozen:
            process.resume()
    expect(page.locator("#alert-worker")).to_have_count(0)


def test_a_runbook_is_checked_as_it_is_saved_and_run_from_a_form(ws, visit):
    page = visit(f"/workspaces/{ws.id}/runbooks/new/")
    text = "name: Greet\ninputs: {who: {}}\ntasks:\n- id: a\n  tool: TOOL\n"
    text += "  args:\n    command: echo ${{ inputs.who }}\n"
    page.get_by_label("Runbook").fill(text.replace("TOOL", "shel"))
    page.get_by_role("button", name="Check and save").click()
    expect(page.get_by_role("alert")).to_contain_text("line 5")
    page.get_by_label("Runbook").fill(text.replace("TOOL", "shell"))
    page.get_by_role("button", name="Check and save").click()
    page.get_by_label("Who").fill("the world")
    page.get_by_role("button", name="Run the runbook").click()
    expect(page.locator(".step.succeeded .output")).to_have_text("the world")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Save as Markdown").click()
    assert saved.value.path().read_text().startswith("# Greet\n")


def test_signing_out_elsewhere_shows_on_an_open_page(room, new_page):
    page = new_page()
    page.goto(f"{room.url}/inbox/")
    page.get_by_label("Username").fill("bob")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#connection")).to_have_text("live")
    other = page.context.new_page()
    other.goto(room.url)
    other.get_by_text("Account: bob").click()
    other.get_by_role("button", name="Sign out").click()
    expect(page.locator("#connection")).to_have_text("signed out")


def test_a_second_click_does_not_land_on_the_next_card(ws, visit):
    run = ws.run(write("a"), write("b"))
    run.card()
    page = visit(f"/runs/{run.id}/")
    page.evaluate(
        """() => new MutationObserver(() => {
            const choices = document.querySelectorAll(".card.call")[1]?.querySelector(".choices");
            if (choices) window.onArrival ??= getComputedStyle(choices).pointerEvents;
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    page.get_by_role("button", name="Apply 1 change").click()
    assert page.wait_for_function("() => window.onArrival").json_value() == "none"


def test_a_follow_up_and_a_cancelled_card_show_on_pages_that_are_open(ws, visit, scripted):
    run = ws.run(write("a"))
    pages = visit(f"/runs/{run.id}/", "bob"), visit(f"/cards/{run.card()['id']}/", "bob")
    run.do("cancel")
    scripted.otherwise = use("helix_ask", question="Delete __init__.py?")
    following = run.say("Try another way")
    expect(pages[1].locator(".card")).to_contain_text("This card was cancelled")
    expect(pages[0].locator(".card.pending")).to_contain_text("Delete __init__.py?")
    assert following.id in pages[0].url
