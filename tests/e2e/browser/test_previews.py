"""Background processes and their previews, in a real browser."""

import json
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from tests.e2e.browser.test_live_pages import expect_same_as_fresh
from tests.support import programs
from tests.support.api import sh, step
from tests.support.drafts import changed
from tests.support.model import Say, done, finish, plan, task, use
from tests.support.previews import preview_of, processes, serve
from tests.support.server import kill
from tests.support.skipping import skip_or_fail
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")

VITE_PROJECT = {
    "package.json": json.dumps({"scripts": {"dev": "vite"}, "devDependencies": {"vite": "5.4.11"}}),
    "index.html": '<title>Shop</title><h1></h1><script type="module" src="/main.js"></script>',
    "main.js": 'document.querySelector("h1").textContent = "Closed";\n',
}

# Each gives what it could read, or "refused".
READS = {
    "fetch": "url => fetch(url, {credentials: 'include'}).then(r => r.text(), () => 'refused')",
    "frame": """url => new Promise(resolve => {
        const frame = Object.assign(document.createElement("iframe"), {src: url});
        frame.onload = () => resolve(frame.contentDocument?.body.innerText ?? "refused");
        document.body.append(frame);
    })""",
}
OPEN_A_SOCKET = """url => new Promise(resolve => {
    const socket = new WebSocket(url);
    socket.onopen = () => resolve("opened");
    socket.onerror = () => resolve("refused");
})"""
POST_BY_FETCH = """([url, fields]) => fetch(url, {
    method: "POST", mode: "no-cors", credentials: "include", body: new URLSearchParams(fields),
}).then(() => {}, () => {})"""
POST_BY_FORM = """([action, fields]) => {
    const form = Object.assign(document.createElement("form"), {action, method: "post"});
    for (const [name, value] of Object.entries(fields)) {
        form.append(Object.assign(document.createElement("input"), {name, value}));
    }
    document.body.appendChild(form).submit();
}"""


def open_preview(page):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the preview").click()
    return opened.value


def approval(context, card):
    token = next(each["value"] for each in context.cookies() if each["name"] == "csrftoken")
    return {"choice": "approve", "digest": card["digest"], "csrfmiddlewaretoken": token}


def change_the_driver(room, ws):
    children = room.child("worker").children()
    pool = [each for child in children if child.name() != "bwrap" for each in child.children()]
    kill(pool)
    ws.run(step("list_files")).completes(60)


@pytest.mark.timeout(400)
def test_a_vite_project_is_installed_served_and_edited_with_two_cards(room, ws, visit, scripted):
    lookup = [programs.program("npm"), "view", "vite@5.4.11", "version"]
    if subprocess.run(lookup, cwd=ws.root, capture_output=True).returncode:
        skip_or_fail("The registry does not have Vite.")
    for name, text in VITE_PROJECT.items():
        ws.write(name, text)
    has_looked = threading.Event()
    edit = use("edit_file", path="main.js", old="Closed", new="Open")
    scripted.script(
        plan(task("open")),
        use("shell", command="npm install --no-audit --no-fund"),
        use("shell", command="npm run dev", background="web"),
        Say("Now the sign.", [edit], hold=has_looked),
        [done("open"), finish()],
    )
    run = ws.start(goal="Open the shop", draft=True)
    page = visit(f"/runs/{run.id}/")
    run.choose("approve", "plan")
    until(lambda: processes(run) or run.status in ("failed", "waiting"), run.story, 240)
    expect(page.locator(".process .output")).to_contain_text("VITE", timeout=60_000)
    expect(page.locator(".step .hosts").first).to_contain_text("Reached")

    preview = open_preview(page)
    expect(preview.locator("h1")).to_have_text("Closed")
    until(lambda: any("connected" in each.text for each in preview.console_messages()))
    has_looked.set()
    expect(preview.locator("h1")).to_have_text("Open")

    review = run.review()
    change_the_driver(room, ws)
    preview.reload()
    expect(preview.locator("h1")).to_have_text("Open")
    assert [each["status"] for each in processes(run)] == ["running"]
    assert changed(review) == {"main.js": "modified", "package-lock.json": "created"}

    run.end_review("approve").completes(60)
    expect(page.locator(".process")).to_contain_text("Its draft has ended.")
    assert [card["kind"] for card in run.cards] == ["plan", "review"]
    assert "Open" in ws.read("main.js")


def test_output_comes_live_and_a_second_person_sees_the_stop(ws, visit):
    follow = sh("echo first; until cat log; do sleep 0.1; done 2>&-; sleep 600", background="logs")
    steps = follow, sh("echo second > log"), step("wait", seconds=3600)
    ws.rule("ask", prefix="echo second")
    run = ws.run(*steps, draft=True, autonomy="full")
    adas, bobs = (visit(f"/runs/{run.id}/", who) for who in ("ada", "bob"))
    card = run.card()
    expect(adas.locator(".process .output")).to_have_text("first")
    run.decide(card, "approve")
    expect(adas.locator(".process .output")).to_have_text("first second")
    run.reaches("sleeping")
    expect_same_as_fresh(adas)

    bobs.get_by_role("button", name="Stop logs").dblclick()
    expect(adas.locator(".process")).to_contain_text("logs was stopped. bob stopped it.")
    for page in (adas, bobs):
        expect_same_as_fresh(page)


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_a_previews_page_can_neither_read_helix_nor_decide_a_card(room, ws, browser, name):
    run, waiting = serve(ws), ws.run(step("write_file", path="a", content="a"))
    card, helix = waiting.card(), f"http://{name}:{room.port}"
    with browser.new_context() as context:  # refusals are logged as errors, so not `new_page`
        cookies = [each | {"domain": name} for each in room.logins["ada"]["cookies"]]
        context.add_cookies(cookies)
        page = context.new_page()
        page.goto(f"{helix}/runs/{run.id}/")
        preview = open_preview(page)
        expect(preview.locator("h1")).to_have_text("Shop")

        assert preview.evaluate("window.opener") is None
        assert preview.evaluate("document.cookie") == ""
        assert "cookie" not in json.loads(preview.evaluate(READS["fetch"], "/echo"))["headers"]
        for read in READS.values():
            for path in (f"/cards/{card['id']}/", "/api/v1/approvals/"):
                assert preview.evaluate(read, helix + path) == "refused"
        socket = f"ws://{name}:{room.port}/ws/runs/{waiting.id}/"
        assert page.evaluate(OPEN_A_SOCKET, socket) == "opened"
        assert preview.evaluate(OPEN_A_SOCKET, socket) == "refused"

        # It is even given the digest and the CSRF token, which it could not have read.
        fields = approval(context, card)
        decide = f"{helix}/cards/{card['id']}/decide/"
        for url in (decide, f"{helix}/api/v1/approvals/{card['id']}/decision/"):
            preview.evaluate(POST_BY_FETCH, [url, fields])
        with preview.expect_navigation():
            preview.evaluate(POST_BY_FORM, [decide, fields])
        assert waiting.cards[-1]["status"] == "pending"

        page.evaluate(POST_BY_FETCH, [decide, approval(context, card)])  # the same, from Helix
        waiting.completes()


def test_an_outsider_cannot_open_a_preview(room, new_page, visit):
    address = preview_of(serve(room.api.workspace_of_its_own()))
    nobody, outsider, member = new_page(), visit("/", "bob"), visit("/")
    nobody.goto(address)
    expect(nobody.get_by_label("Password")).to_be_visible()
    assert outsider.goto(address).status == 404
    member.goto(address)
    expect(member.locator("h1")).to_have_text("Shop")


def test_after_a_crash_the_open_page_says_which_process_was_lost(room, ws, visit):
    page = visit(f"/runs/{serve(ws).id}/")
    expect(page.locator(".process .state")).to_have_text("running")
    room.kill()
    room.start()
    expect(page.locator(".process")).to_contain_text("Helix restarts nothing by itself")
    expect(page.locator("#stream .warning")).to_contain_text("The process web was lost")
    expect_same_as_fresh(page)
