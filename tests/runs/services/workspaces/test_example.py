"""The example shows what Helix is for, and then leads on to what is not set up yet."""

import pytest

from runs.services.access import Actor
from runs.services.workspaces import example
from tests.support.api import Workspace, sh

pytestmark = pytest.mark.usefixtures("sandbox", "driver")


def start_example(api):
    saved = example.create(actor=Actor(api.user))
    shop = Workspace(api, saved.workspace_id, saved.workspace.root)
    return shop, shop.start(runbook=saved.text)


def offered(run, browser):
    page = browser.get(f"/runs/{run.id}/").text.partition('class="next-steps"')[2]
    return [step for step in ("Set a model", "Add a folder") if step in page]


def test_the_example_has_one_card_with_a_commands_diff_and_ends_verified(api):
    shop, run = start_example(api)
    card = run.card()
    assert card["tool"] == "shell"
    assert "+    return round(" in card["changes"][0]["diff"]
    assert "round(" not in shop.read("shop/total.py")

    assert len(run.approve().completes().cards) == 1
    assert api.get(f"runs/{run.id}/report/")["verified"]


def test_the_ended_example_offers_only_the_steps_that_are_not_done(api, ada, folder, settings):
    shop, run = start_example(api)
    run.card()
    assert offered(run, ada) == []
    run.approve().completes()
    assert offered(run, ada) == ["Set a model", "Add a folder"]
    assert offered(shop.run(sh("true")).completes(), ada) == []
    api.workspace(folder)
    assert offered(run, ada) == ["Set a model"]
    settings.HELIX_MODEL = "openai:scripted"
    assert offered(run, ada) == []


def test_the_example_offers_no_step_that_only_an_admin_may_take(api_for, client):
    bob = api_for("bob")
    client.force_login(bob.user)
    assert offered(start_example(bob)[1].approve().completes(), client) == []
