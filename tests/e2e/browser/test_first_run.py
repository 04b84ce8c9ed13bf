"""From the first start to a repaired project: real Chromium, Daphne and cluster."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.api import sh
from tests.support.browser import create_admin, sign_in_first
from tests.support.model_scripts import repair_script

pytestmark = pytest.mark.usefixtures("sandbox")


def open_example(page, server):
    create_admin(page, server.migrated().start())
    page.get_by_role("button", name="Create the example workspace").click()
    expect(page.get_by_role("heading", name="Example shop")).to_be_visible()
    (source,) = server.home.glob("workspaces/*/shop/total.py")
    return source


def approve_the_repair(page, source):
    card = page.locator(".card.call.pending")
    expect(card.locator(".added mark")).to_have_text("round")
    assert "round(" not in source.read_text()
    card.get_by_role("button", name="Apply 1 change").click()
    expect(page.locator("[data-status]")).to_have_text("completed")
    expect(page.locator(".card.call")).to_contain_text("ada approved")
    assert "round(" in source.read_text()
    assert page.evaluate("window.neverReloaded")


def test_a_few_clicks_repair_the_example(server, new_page):
    page = new_page()
    source = open_example(page, server)
    page.get_by_role("button", name="Run the runbook").click()
    expect(page.locator("#run-header")).to_contain_text("runbook")
    page.evaluate("window.neverReloaded = true")
    expect(page.locator(".card.pending")).to_contain_text("Helix rehearsed this command")
    approve_the_repair(page, source)
    expect(page.locator(".step .word")).to_have_text(["failed", "ok", "ok", "ok"])
    expect(page.locator(".task .word")).to_have_text(["completed", "completed"])
    expect(page.locator(".report .verified")).to_have_text("Verified")
    expect(page.locator(".next-steps a")).to_have_text(["Set a model", "Add a folder"])


def test_a_goal_does_the_same_and_its_text_streams(server, new_page, model_server):
    script = repair_script()
    script[0].text, script[0].hold = "Looking", threading.Event()
    model_server.script(*script)
    server.env |= {"HELIX_MODEL": "openai:scripted", "HELIX_MODEL_BASE_URL": model_server.url}
    page = new_page()
    source = open_example(page, server)
    page.get_by_role("link", name="Start", exact=True).click()
    page.get_by_label("Goal").fill("Make the tests pass")
    page.get_by_label("In place").check()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator(".thinking")).to_have_text("Looking")
    page.evaluate("window.neverReloaded = true")
    script[0].hold.set()
    page.get_by_role("button", name="Go step by step").click()
    approve_the_repair(page, source)
    expect(page.locator(".report strong").first).to_have_text("rounded")


def test_a_goal_without_a_model_says_so_and_keeps_the_text(server, new_page):
    page = new_page()
    open_example(page, server)
    page.get_by_role("link", name="Start", exact=True).click()
    page.get_by_label("Goal").fill("Make the tests pass")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("HELIX_MODEL")
    expect(page.get_by_label("Goal")).to_have_value("Make the tests pass")


def test_output_streams_while_a_command_runs_and_the_run_can_be_undone(server, new_page, folder):
    page = new_page()
    sign_in_first(page, server.migrated().start())
    command = "echo halfway; until test -e /tmp/go; do sleep .05; done; echo hi > made"
    run = server.api.workspace(folder).run(sh(command), autonomy="full")
    page.goto(f"{server.url}/runs/{run.id}/")
    expect(page.locator(".step .live")).to_have_text("halfway")
    (server.home / "scratch" / run.id / "tmp" / "go").touch()
    expect(page.locator("[data-status]")).to_have_text("completed")
    page.get_by_role("link", name="See all or undo").click()
    page.get_by_role("link", name="Undo the run").click()
    page.get_by_role("button", name="Restore 1 file").click()
    expect(page.locator(".step")).to_contain_text("undone")
    assert list(folder.iterdir()) == []
