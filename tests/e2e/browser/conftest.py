import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.browser.scenes import model_settings
from tests.support.browser import PASSWORD, QUIET, chromium
from tests.support.model import Model
from tests.support.server import Server
from tests.support.skipping import skip_or_fail

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := chromium()):
        skip_or_fail("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def new_page(browser):
    """Gives pages that must end the test with no console error and no policy violation."""
    contexts, problems = [], []

    def note(message):
        # A refused form, or a server that a test has stopped, is logged by the browser itself.
        expected = ("Failed to load resource", "WebSocket connection to")
        if message.type == "error" and not message.text.startswith(expected):
            problems.append(message.text)

    def open_page(**options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("console", note)
        page.on("pageerror", lambda error: problems.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="module")
def scripted():
    with Model().running() as model:
        yield model


@pytest.fixture(scope="module")
def room(tmp_path_factory, scripted, browser):
    """One server for a module's tests, each of which has its own workspace."""
    server = Server(tmp_path_factory.mktemp("room"), **model_settings(scripted)).migrated().start()
    server.logins = {}
    for name in ("ada", "bob"):
        options = ["--admin"] if name == "ada" else []
        link = server.helix("user", "add", name, *options).stdout.strip()
        page = browser.new_page()
        page.goto(link)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("Once more").fill(PASSWORD)
        page.get_by_role("button", name="Set the password").click()
        page.wait_for_url(f"{server.url}/")
        server.logins[name] = page.context.storage_state()
        page.context.close()
    token = server.helix("token", "create", "ada").stdout.strip()
    server.http.headers["Authorization"] = f"Bearer {token}"
    yield server
    server.close()


@pytest.fixture
def ws(room, folder):
    workspace = room.api.workspace(folder)
    room.api.post(
        f"workspaces/{workspace.id}/members/", {"username": "bob", "role": "operator"}, 201
    )
    yield workspace
    for run in room.api.all(f"runs/?workspace={workspace.id}"):
        room.http.post(f"/api/v1/runs/{run['id']}/cancel/")


@pytest.fixture
def visit(room, new_page):
    def go(path, who="ada", **options):
        page = new_page(storage_state=room.logins[who], **options)
        page.goto(room.url + path)
        if options.get("java_script_enabled", True):
            expect(page.locator("#connection")).to_have_text(re.compile("live|connected"))
        return page

    return go
