"""Attaching files in a real browser, and opening them there."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Run
from tests.support.model import use
from tests.support.pictures import png

SHOT = {"name": "shot.png", "mimeType": "image/png", "buffer": png((40, 90, 200), 640, 360)}
ARCHIVE = {"name": "all.zip", "mimeType": "application/zip", "buffer": b"PK\x03\x04\0\0\xff"}
SCRIPT = "<script>document.documentElement.setAttribute('data-ran', 'yes')</script>"
GIVE = """(box, [type, name, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def give(box, how, file):
    box.evaluate(GIVE, [how, file["name"], list(file["buffer"])])


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
def test_picked_files_outlive_an_error(ws, visit, scripted, scripts):
    scripted.script(use("helix_ask", question="Which button?"))
    page = visit(f"/workspaces/{ws.id}/", java_script_enabled=scripts)
    page.get_by_label("Goal").fill("Why is the page blue?")
    page.get_by_label("Attach files").set_input_files([SHOT, ARCHIVE])
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_contain_text("all.zip is neither text nor an image")
    expect(page.get_by_label("shot.png")).to_be_checked()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_alt_text("shot.png")).to_be_visible()
    Run(ws.api, ws.api.all(f"runs/?workspace={ws.id}")[0]).card("question")


def test_a_message_takes_pasted_and_dropped_files(ws, visit, scripted):
    ws.write("chart.png", png((200, 120, 40), 480, 200))
    question = use("helix_ask", question="Which button?")
    scripted.script(use("read_file", path="chart.png"), question, question)
    run = ws.start(goal="Why is the page blue?")
    run.card("question")
    page = visit(f"/runs/{run.id}/")
    expect(page.get_by_alt_text("chart.png")).to_have_js_property("naturalWidth", 480)
    box = page.get_by_label("Message")
    box.fill("This one")
    give(box, "paste", SHOT)
    give(box, "drop", ARCHIVE)
    give(box, "drop", {"name": "app.log", "buffer": b"boom"})
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("all.zip is neither")
    run.do("pause")  # the page is drawn again, and keeps the files
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.get_by_label("Remove all.zip").click()
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.get_by_alt_text("shot.png")).to_have_js_property("naturalWidth", 640)
    expect(page.get_by_role("link", name="app.log")).to_be_visible()
    expect(page.locator(".picker .chip")).to_have_count(0)
    run.card("question")


def test_no_attachment_and_no_image_of_the_file_viewer_runs_as_a_page(ws, visit, room):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{SCRIPT}</svg>'
    page = visit("/")
    for name, text in {"a.html": f"<html>{SCRIPT}", "a.svg": svg, "a.png": SCRIPT}.items():
        page.goto(f"{room.url}/attachments/{ws.attach(name, text.encode())['id']}/")
        assert page.locator("html").get_attribute("data-ran") is None
        expect(page.locator("body")).to_have_text(text)
    ws.write("logo.svg", svg)
    page.goto(f"{room.url}/workspaces/{ws.id}/files/?path=logo.svg")
    expect(page.get_by_alt_text("logo.svg")).to_have_js_property("naturalWidth", 9)
    with page.expect_download():
        page.get_by_alt_text("logo.svg").evaluate("image => location.assign(image.src)")
    assert page.locator("html").get_attribute("data-ran") is None
