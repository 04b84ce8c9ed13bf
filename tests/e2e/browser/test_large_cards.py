"""Large cards arrive over a page's socket without closing it."""

import pytest
from playwright.sync_api import expect

from tests.support.api import sh, step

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


def test_the_inbox_stays_live_with_fifty_large_cards(room, ws, new_page):
    page, sockets = new_page(storage_state=room.logins["ada"]), []
    page.on("websocket", lambda socket: sockets.append(socket))
    page.goto(f"{room.url}/inbox/")
    expect(page.locator("#connection")).to_have_text("live")
    content = "".join(f"value_{line} = compute({line}, 'some text')\n" for line in range(300))
    runs = [ws.run(step("write_file", path=f"{n}.py", content=content)) for n in range(50)]
    cards = [run.card() for run in runs]
    expect(page.locator("#card-count")).to_have_text("50")
    expect(page.locator(".card.call.pending")).to_have_count(30)

    for run, card in zip(runs[:45], cards, strict=False):
        run.decide(card, "approve")
    expect(page.locator("#card-count")).to_have_text("5")
    expect(page.locator(".card.pending")).to_have_count(5)
    expect(page.locator(f"#card-{cards[-1]['id']}.pending")).to_contain_text("49.py")
    assert [socket.url for socket in sockets if socket.is_closed()] == []
