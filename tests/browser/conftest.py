import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import skip_or_fail
from tests.support.browser import QUIET, chromium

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
