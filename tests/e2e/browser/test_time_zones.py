from playwright.sync_api import expect

from tests.support.api import step
from tests.support.browser import PASSWORD

WRITE = step("write_file", path="a.txt", content="a")


def test_the_first_page_after_signing_in_is_in_the_readers_zone(room, ws, new_page):
    ws.run(WRITE).card()
    page = new_page(timezone_id="Asia/Tokyo")
    page.goto(f"{room.url}/inbox/")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_response(f"{room.url}/inbox/") as first:
        page.get_by_role("button", name="Sign in").click()
    assert " JST</time>" in first.value.text()


def test_each_reader_gets_live_cards_in_their_own_zone(ws, visit):
    tokyo = visit("/inbox/", timezone_id="Asia/Tokyo")
    honolulu = visit("/inbox/", who="bob", timezone_id="Pacific/Honolulu")
    ws.run(WRITE).card()
    expect(tokyo.locator(".origin time").last).to_contain_text("JST")
    expect(honolulu.locator(".origin time").last).to_contain_text("HST")
