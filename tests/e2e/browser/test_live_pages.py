"""A page that says "live" shows what a fresh load would show. Any other page says why not."""

import difflib
import threading

import pytest
from playwright.sync_api import expect

from tests.support.api import sh, step
from tests.support.browser import PASSWORD, PHONE
from tests.support.delegation import by_goal, children, delegate
from tests.support.model import Say, done, finish, plan, use
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")

# Gives the page as it is, and as the server renders it now, with a line for each node.
# Left out: one-time tokens, what only a browser knows, a form's first choice,
# and the decided cards that an inbox keeps.
BOTH_VERSIONS = """async () => {
    const leftOut = `[name=csrfmiddlewaretoken], [name=submission], #connection, #notify,
        .inbox > .card:is(.closed, .for-others)`;
    const browsersOwn = ["data-seq", "style", "selected"];
    function lines(node) {
        if (node.nodeType === Node.TEXT_NODE) return node.data.split(/\\s+/).filter(Boolean);
        if (node.nodeType !== Node.ELEMENT_NODE || node.matches(leftOut)) return [];
        const attributes = [...node.attributes].filter(({ name }) => !browsersOwn.includes(name))
            .filter(({ name, value }) => name !== "aria-current" || value !== "location");
        const tag = attributes.map(({ name, value }) => `${name}="${value}"`).sort().join(" ");
        const inside = node.matches("[data-live]") ? [] : [...node.childNodes].flatMap(lines);
        return [`<${node.localName} ${tag}>`, ...inside, `</${node.localName}>`];
    }
    const html = await (await fetch(location.href)).text();
    const fresh = new DOMParser().parseFromString(html, "text/html");
    return [document, fresh].map((page) => [page.title, ...lines(page.body)]);
}"""

TOO_WIDE = """[...document.querySelectorAll("body *")]
    .filter((element) => element.getBoundingClientRect().right > document.body.offsetWidth)
    .map((element) => element.cloneNode().outerHTML).slice(0, 5)"""


def write(path):
    return step("write_file", path=path, content="x\n")


def expect_same_as_fresh(page):
    differences = []

    def is_same():
        live, fresh = page.evaluate(BOTH_VERSIONS)
        differences[:] = difflib.unified_diff(live, fresh, "live", "fresh", lineterm="")
        return not differences

    until(is_same, lambda: "\n".join([f"{page.url} to catch up:", *differences]))
    expect(page.locator("#connection")).to_have_text("live")


def test_each_live_page_equals_that_page_freshly_loaded(ws, visit, scripted):
    agent = {"name": "writer", "description": "Writes", "tools": ["write_file", "wait"]}
    ws.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    by_goal(
        scripted,
        Lead=[
            Say("Two tasks.", [plan("first", "second", "third")]),
            use("write_file", path="own", content="1"),
            [done("first"), delegate(("writer", "Help"))],
        ],
        Help=[
            plan("help"),
            use("write_file", path="theirs", content="2"),
            use("wait", seconds=3600),
        ],
        Again=[use("helix_ask", question="What now?")],
    )
    pages = []

    def open_pages(*paths):
        pages.extend(visit(path) for path in paths)

    def compare():
        for page in pages:
            expect_same_as_fresh(page)

    open_pages("/", f"/workspaces/{ws.id}/", "/runs/", "/inbox/")
    run = ws.start(goal="Lead")
    open_pages(*(f"/runs/{run.id}/{part}" for part in ("", "tasks/", "changes/")))
    run.approve()
    (child,) = until(lambda: children(run))
    card = child.card()
    open_pages(f"/runs/{child.id}/", f"/cards/{card['id']}/", f"/calls/{card['call']}/")
    compare()

    run.do("pause")
    compare()
    run.set_level(autonomy="full")
    child.decide(card, "approve")
    compare()
    run.do("resume")
    child.reaches("sleeping")
    compare()
    run.do("pause")
    run.do("undo")
    compare()
    run.do("cancel")
    run.set_level(autonomy="advisory")
    run.say("Again").card("question")
    compare()


def test_a_models_text_arrives_token_by_token(ws, visit, scripted):
    tokens, turns = ["One", " word", " at", " a", " time."], threading.Semaphore(0)
    scripted.script(Say("".join(tokens), [finish()], tokens=tokens, pace=turns))
    run = ws.start(goal="Speak slowly")
    page = visit(f"/runs/{run.id}/")
    for sent in range(1, len(tokens) + 1):
        turns.release()
        expect(page.locator(".thinking")).to_have_text("".join(tokens[:sent]))
    turns.release()
    expect(page.locator(".turn")).to_have_text("One word at a time.")
    expect(page.locator(".thinking")).to_be_empty()


def test_a_page_of_earlier_steps_says_that_it_is_not_live(room, ws, visit):
    run = ws.run(step("list_files")).completes()
    page = visit(f"/runs/{run.id}/?until=2")
    expect(page.locator("#connection")).to_have_text("not live")
    expect(page.get_by_text("new steps do not appear here")).to_be_visible()


def test_a_page_without_updates_of_its_own_does_not_say_live(visit):
    expect(visit("/insights/").locator("#connection")).to_have_text("connected")


def test_a_demoted_or_removed_member_is_told_so_and_loses_the_cards(ws, visit):
    run = ws.run(write("a"))
    run.card()
    page, inbox = visit(f"/runs/{run.id}/", "bob"), visit("/inbox/", "bob")
    members = f"workspaces/{ws.id}/members/"
    ws.api.post(members, {"username": "bob", "role": "viewer"}, 201)
    expect(page.locator("#alert-access")).to_contain_text("is now viewer")
    expect(page.get_by_role("button", name="Apply 1 change")).to_have_count(0)
    expect(page.locator("#connection")).to_have_text("not live")
    expect(inbox.locator(".card")).to_have_count(0)

    ws.api.delete(f"{members}bob/")
    expect(page.locator("#alert-access")).to_contain_text("You no longer have access")
    expect(page.locator("#connection")).to_have_text("not live")
    expect(page.locator("#recent-links a")).to_have_count(0)


def test_a_live_page_never_deletes_the_cookie_of_a_changed_password(room, new_page):
    page = new_page()
    page.goto(room.helix("user", "add", "dora").stdout.strip())
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Once more").fill(PASSWORD)
    page.get_by_role("button", name="Set the password").click()
    expect(page.locator("#connection")).to_have_attribute("data-state", "live")

    # The change is made in a copy of the browser, so its new cookie can be handed over late.
    copy = new_page(storage_state=page.context.storage_state())
    copy.goto(f"{room.url}/account/")
    copy.locator("[name=old_password]").fill(PASSWORD)
    for name in ("new_password1", "new_password2"):
        copy.locator(f"[name={name}]").fill("another long phrase")
    copy.locator("[name=new_password2]").press("Enter")
    expect(page.locator("#connection")).to_have_text("signed out")
    assert "helix_session" in [cookie["name"] for cookie in page.context.cookies()]

    expect(copy.get_by_text("Your password is changed")).to_be_visible()
    page.context.add_cookies(copy.context.cookies())
    expect(page.locator("#connection")).to_have_attribute("data-state", "live")


@pytest.mark.parametrize("size", [{"width": 1280, "height": 800}, PHONE], ids=["desktop", "phone"])
def test_the_stuck_alert_and_pause_stay_in_view_on_long_pages(ws, visit, scripted, size):
    scripted.otherwise = use("list_files")
    ws.start(goal="Go round in circles").card("stuck")
    run = ws.run(*[step("list_files")] * 60, sh("seq 300 > numbers"))
    card = run.card()
    for path in (f"/cards/{card['id']}/", f"/runs/{run.id}/"):
        page = visit(path, viewport=size)
        page.get_by_role("button", name="Apply 1 change").scroll_into_view_if_needed()
        expect(page.locator("#alert-stuck")).to_be_in_viewport(ratio=1)
    pause = page.get_by_role("button", name="Pause", exact=True)
    expect(pause).to_be_in_viewport(ratio=1)
    pause.click()
    expect(page.locator("[data-status]")).to_have_text("paused")


def test_a_lost_connection_is_in_view_with_thirty_workspaces(room, ws, visit):
    for number in range(30):
        room.api.post("workspaces/", {"name": f"project {number}"}, 201)
    pages = [visit("/"), visit("/", viewport=PHONE)]
    pages[1].evaluate("scrollTo(0, document.body.scrollHeight)")
    room.kill()
    try:
        for page in pages:
            expect(page.locator("#connection")).to_have_text("reconnecting")
            expect(page.locator("#connection")).to_be_in_viewport(ratio=1)
    finally:
        room.start()


def test_long_names_and_addresses_fit_on_a_phone(room, visit, scripted, tmp_path):
    word, url = "W" * 58, f"https://example.com/{'a' * 150}"
    (tmp_path / word).mkdir()
    ws = room.api.workspace(tmp_path / word)
    agent = {"name": word.lower(), "description": "Writes", "tools": ["write_file"]}
    ws.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    scripted.script(
        Say(url, [plan(url[-50:])]),
        use("write_file", path=f"{word}/{word}", content=url),
        use("helix_ask", question=url),
    )
    run = ws.start(goal=url, agent=word.lower())
    card = run.card()
    run.decide(card, "approve", comment=url)
    run.card("question")
    paths = [f"/runs/{run.id}/{part}" for part in ("", "tasks/", "changes/", "undo/")]
    paths += [f"/cards/{card['id']}/", f"/calls/{card['call']}/", "/inbox/", "/runs/"]
    paths += [f"/runs/?trigger={word}"]
    page = visit("/", viewport=PHONE)
    too_wide = []
    for path in paths:
        page.goto(room.url + path)
        if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
            too_wide.append((path, page.evaluate(TOO_WIDE)))
    run.do("cancel")
    assert not too_wide, "\n".join(map(str, too_wide))


def test_the_top_bar_and_the_audits_events_fit_on_a_phone(room, ws, visit):
    ws.run(write("a")).card()
    page = visit("/insights/", viewport=PHONE)
    assert page.locator(".sidebar").bounding_box()["height"] < 60
    assert page.locator("#connection").evaluate("word => word.scrollWidth <= word.clientWidth")
    page.goto(f"{room.url}/admin/runs/event/")
    what = page.locator(".field-what").first.bounding_box()
    assert what["x"] + what["width"] <= PHONE["width"]
