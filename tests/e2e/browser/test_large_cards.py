"""Large cards arrive over a page's socket without closing it."""

import pytest
from playwright.sync_api import expect

from tests.support.api import sh

pytestmark = pytest.mark.usefixtures("sandbox")


def test_ten_large_cards_that_arrive_at_once_reach_the_inbox(room, ws, new_page):
    page = new_page(storage_state=room.logins["ada"])
    page.context.route("**/main.js", lambda route: route.fulfill(content_type="text/javascript"))
    page.goto(f"{room.url}/inbox/")
    for _ in range(10):
        ws.run(sh("for name in a b c; do seq 1500 > $name.txt; done")).card()
    page.evaluate(
        """async () => {
            const { follow } = await import("/static/helix/js/live.js");
            document.querySelectorAll("[data-socket]").forEach(follow);
        }"""
    )
    expect(page.locator(".card.pending")).to_have_count(10)
    expect(page.locator("#connection")).to_have_text("live")
