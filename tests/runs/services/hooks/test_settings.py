"""A trigger's sender and secret; and `when`, `key`, `title` and `cooldown_by` without a sender."""

import pytest

from runs.models import Event, Run, Trigger
from tests.support.api import runbook
from tests.support.hooks import SECRET, add_hook, alerts, deliver, log_of
from tests.support.triggers import LOOK, add, saved


def test_a_given_secret_is_sealed_and_never_shown(api, idle_ws, ada):
    shown = [add_hook(idle_ws, "standard"), api.patch("triggers/hook/", {"title": "a"})]
    shown += [api.get(f"workspaces/{idle_ws.id}/triggers/"), *Trigger.objects.values()]
    shown += [*Event.objects.values(), ada.get("/triggers/hook/edit/").content]
    assert SECRET not in str(shown)


def test_a_secret_that_helix_makes_is_shown_once_and_lasts_until_it_is_renewed(api, idle_ws):
    first = add(idle_ws, "hook", sender="standard", goal="Go")["secret"]
    assert "secret" not in add(idle_ws, "hook", sender="standard", goal="Go on")
    assert "secret" not in api.patch("triggers/hook/", {"secret": "(stored)", "title": "a"})
    deliver(api, "standard", {}, secret=first)
    second = api.patch("triggers/hook/", {"secret": None})["secret"]
    deliver(api, "standard", {}, 401, secret=first)
    deliver(api, "standard", {}, secret=second)
    assert Event.objects.filter(text__contains="secret_changed").count() == 1


def test_taking_the_sender_away_ends_the_hook(api, idle_ws):
    add_hook(idle_ws, "github", from_anyone=True)
    deliver(api, "github", {})
    assert not api.patch("triggers/hook/", {"sender": ""})["from_anyone"]
    deliver(api, "github", {}, 404)
    assert (Trigger.objects.get().sealed_secret, log_of(api)) == ("", [])


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"sender": "jenkins"}, "sender"),
        ({"secret": "a secret"}, "secret"),
        ({"sender": "standard", "secret": "not base64!"}, "secret"),
        ({"sender": "gitlab", "secret": "two\nlines"}, "secret"),
        ({"sender": "github", "secret": " "}, "secret"),
        ({"sender": "github", "draft": False}, "draft"),
        ({"sender": "alertmanager", "from_anyone": True}, "from_anyone"),
        ({"when": "a = b"}, "when"),
        ({"key": "a["}, "key"),
        ({"title": "upper(a)"}, "title"),
        ({"when": "a", "cron": "0 3 * * *"}, "cron"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(idle_ws, fields, at_fault):
    assert at_fault in add(idle_ws, expect=400, goal="Go", **fields)


def test_only_a_senders_goal_gets_a_draft_unasked(api, idle_ws):
    assert not add(idle_ws, "plain", goal="Go")["draft"]
    assert not add_hook(idle_ws, "github", runbook=saved(idle_ws, runbook(LOOK)))["draft"]
    assert api.patch("triggers/plain/", {"sender": "github"})["draft"]


def test_a_trigger_without_a_sender_applies_its_expressions_to_each_firing(api, idle_ws):
    add(idle_ws, "order", goal="Go", when="total > `10`", key="id", title="customer")
    assert "gave false" in api.post("triggers/order/", {"id": 1, "total": 5}, 409)["detail"]
    run = api.post("triggers/order/", {"id": 1, "total": 50, "customer": "A shop"}, 202)
    assert run["title"] == "A shop"
    assert api.post("triggers/order/", {"id": 1, "total": 60}, 202)["id"] == run["id"]
    assert Run.objects.count() == 1


def test_each_value_of_a_nested_key_has_its_own_cooldown(api, idle_ws):
    add(idle_ws, "alert", goal="Go", cooldown_seconds=3600, cooldown_by="commonLabels.alertname")
    api.post("triggers/alert/", alerts(name="DiskFull"), 202)
    api.post("triggers/alert/", alerts(name="HighLoad"), 202)
    api.post("triggers/alert/", alerts(name="DiskFull"), 429)
