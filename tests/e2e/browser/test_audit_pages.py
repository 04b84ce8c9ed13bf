import pytest
from playwright.sync_api import expect

from tests.support.model import use


@pytest.mark.parametrize("path", ["/admin/runs/event/", "/api/v1/docs/"])
def test_the_stuck_alert_arrives_and_stays_in_view(room, ws, new_page, scripted, monkeypatch, path):
    page = new_page(storage_state=room.logins["ada"], viewport={"width": 1280, "height": 400})
    page.goto(room.url + path)
    monkeypatch.setattr(scripted, "otherwise", use("search", pattern="nothing"))
    ws.start(goal="Go in circles").card("stuck")
    expect(page.locator("#alert-stuck")).to_contain_text("Go in circles")
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    expect(page.locator("#alert-stuck")).to_be_in_viewport()
    page.get_by_role("link", name="Back to Helix").click()
    expect(page).to_have_url(f"{room.url}/")
