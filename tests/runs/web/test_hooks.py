"""Setting a hook up on the pages, reading its log, and trying a delivery again."""

import pytest

from runs.models import Run, Trigger
from runs.senders.presets import PRESETS
from tests.support.forms import open_form, submit
from tests.support.hooks import SECRET, add_hook, deliver

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_needs_only_saving_and_shows_its_secret_once(ada, idle_ws, preset):
    page = submit(ada, f"/workspaces/{idle_ws.id}/triggers/?preset={preset}", "Save the trigger")
    done, trigger = page.context["done"], Trigger.objects.get()
    settings = PRESETS[preset].settings
    assert {name: getattr(trigger, name) for name in settings} == settings
    assert trigger.draft
    next_page = ada.get(done.location).text
    assert f"/api/v1/hooks/{preset}/" in next_page
    assert done.secret not in next_page
    assert ("has no connection" in next_page) == trigger.needs_write_access


def test_a_preset_keeps_to_the_workspaces_cap(ada, idle_ws):
    idle_ws.set(max_autonomy="semi")
    submit(ada, f"/workspaces/{idle_ws.id}/triggers/?preset=gitea-label", "Save the trigger")
    assert Trigger.objects.get().autonomy == "semi"


def test_an_edit_keeps_the_secret_unless_it_asks_for_a_new_one(ada, api, idle_ws):
    add_hook(idle_ws, "standard")
    submit(ada, "/triggers/hook/edit/", "Save the trigger", title="name")
    deliver(api, "standard", {}, secret=SECRET)
    page = submit(ada, "/triggers/hook/edit/", "Save the trigger", renew_secret="on")
    deliver(api, "standard", {}, 401, secret=SECRET)
    deliver(api, "standard", {}, secret=page.context["done"].secret)


def test_the_log_tells_the_events_of_one_issue_apart(ada, api, idle_ws):
    add_hook(idle_ws, "gitea", when="never")
    deliver(api, "gitea", {"issue": {"title": "Totals"}}, 200, event="issue_comment")
    assert "<code>issue_comment</code>" in ada.get("/triggers/hook/deliveries/").text


def test_a_filter_is_mended_on_a_delivery_which_is_then_taken(ada, api, idle_ws):
    add_hook(idle_ws, "standard", when="kind == 'bgu'", title="name")
    entry = deliver(api, "standard", {"kind": "bug", "name": MARKUP}, 200)["delivery"]
    address, mended = f"/deliveries/{entry}/", {"when": "kind == 'bug'"}
    tried = open_form(ada, address, "Try them").send(mended)
    assert "It would start a run." in tried.text
    assert "No run was started. The filter gave false" in submit(ada, address, "Take it again").text
    submit(ada, address, "Save these in the trigger", **mended)
    run_page = submit(ada, address, "Take it again")
    assert run_page.redirect_chain[-1][0] == Run.objects.get().get_absolute_url()
    assert "The payload, which the agent gets as data" in run_page.text
    log = ada.get("/triggers/hook/deliveries/")
    assert "ada had it taken again." in log.text
    for page in (tried, run_page, log):
        assert "&lt;img" in page.text
        assert MARKUP not in page.text
