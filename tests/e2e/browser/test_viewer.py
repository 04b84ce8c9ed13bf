"""The viewer fetches files as they are needed, and works by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.support.api import sh, step
from tests.support.pictures import png

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def many(ws):
    command = "mkdir deep; for n in $(seq 100 349); do echo text $n > deep/$n; done; seq 3 > z.lock"
    return ws.run(sh(command), autonomy="full").completes()


def test_scrolling_fetches_more_files(many, visit):
    page = visit(f"/runs/{many.id}/changes/")
    expect(page.locator(".change")).to_have_count(30)
    page.locator(".change").last.scroll_into_view_if_needed()
    expect(page.locator(".change")).to_have_count(60)


def test_the_tree_fetches_a_folder_and_leads_to_any_file(many, visit):
    page = visit(f"/runs/{many.id}/changes/")
    tree = page.get_by_role("navigation", name="Changed files")
    tree.get_by_text("deep/").click()
    tree.get_by_role("link", name="150 more").click()
    expect(tree.locator(".leaf")).to_have_count(201)
    tree.get_by_text("275").click()
    expect(page.locator(".change:focus")).to_contain_text("text 275")
    expect(page.locator(".change:focus")).to_be_in_viewport()


def test_a_generated_file_is_fetched_when_it_is_unfolded(many, visit):
    page = visit(f"/runs/{many.id}/changes/?find=lock")
    expect(page.locator(".row")).to_have_count(0)
    page.locator(".change summary").click()
    expect(page.locator(".row.added")).to_have_count(3)


def test_keys_move_through_the_files_and_mark_them(ws, visit):
    ws.write("b", "old\n")
    card = ws.run(sh("echo new | tee a b")).card()
    page = visit(f"/cards/{card['id']}/")
    for key in "jjv":
        page.keyboard.press(key)
    expect(page.locator(".toolbar")).to_contain_text("1 viewed")
    expect(page.locator(".leaf.viewed")).to_contain_text("a")
    for key in "js":
        page.keyboard.press(key)
    expect(page.locator(".pair")).to_have_count(1)
    page.goto(page.url.partition("?")[0])
    expect(page.locator(".pair")).to_have_count(1)
    expect(page.locator(".change.viewed .path")).to_have_text("a")


def test_images_are_drawn_and_a_script_in_one_does_not_run(ws, visit):
    ws.write("source", png((0, 90, 0)))
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="160" height="9">'
    drawing += "<script>alert(1)</script></svg>"
    steps = sh("cp source a.png"), step("write_file", path="b.svg", content=drawing)
    run = ws.run(*steps, autonomy="full").completes()
    page = visit(f"/runs/{run.id}/changes/")
    images = page.locator(".pictures img")
    for image in (images.first, images.last):
        expect(image).to_have_js_property("naturalWidth", 160)
    with page.expect_download():
        page.evaluate("address => { location = address; }", images.last.get_attribute("src"))
