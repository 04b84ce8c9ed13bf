"""The log of deliveries: its bounds, what it hides, and trying a delivery again."""

from datetime import timedelta

from django.utils import timezone

from runs.models import HookDelivery, Run
from runs.services.hooks import log
from runs.services.system import retention
from tests.support.hooks import SECRET, add_hook, deliver, log_of, outcomes


def test_strangers_share_an_entry_that_keeps_nothing_of_theirs(api, idle_ws):
    add_hook(idle_ws, "github")
    for number in range(5):
        deliver(api, "github", {"a": "canary"}, 401, secret="x", id=f"canary-{number}")
    (entry,) = log_of(api)
    assert (entry["outcome"], entry["times"]) == ("unauthenticated", 5)
    assert "canary" not in str(list(HookDelivery.objects.values()))


def test_a_flood_of_one_outcome_is_cut_and_leaves_the_others(api, idle_ws, monkeypatch):
    monkeypatch.setattr(log, "KEPT", 3)
    add_hook(idle_ws, "standard", when="wanted", title="name")
    deliver(api, "standard", {"wanted": True, "name": "taken"})
    for name in "abcde":
        deliver(api, "standard", {"name": name}, 200)
    assert [entry["title"] for entry in log_of(api)] == ["taken", "c", "d", "e"]
    assert len(api.all("triggers/hook/deliveries/?outcome=started")) == 1
    assert "outcome" in api.get("triggers/hook/deliveries/?outcome=lost", 400)


def test_secrets_are_redacted_from_the_log_and_the_run(api, idle_ws):
    idle_ws.write(".env", "TOKEN=hush-1357924680\n")
    add_hook(idle_ws, "standard", title="text", key="text")
    deliver(api, "standard", {"text": f"hush-1357924680 and {SECRET}"})
    stored = str([*HookDelivery.objects.values(), *Run.objects.values()])
    assert "[redacted:webhook_secret]" in stored
    assert "hush-1357924680" not in stored
    assert SECRET not in stored


def test_a_check_tries_other_expressions_and_changes_nothing(api, idle_ws):
    add_hook(idle_ws, "standard", when="kind == 'bgu'")
    entry = deliver(api, "standard", {"kind": "bug", "id": 7}, 200)["delivery"]
    assert api.get(f"deliveries/{entry}/")["payload"] == {"kind": "bug", "id": 7}
    assert not api.post(f"deliveries/{entry}/check/", {})["passes"]
    trial = api.post(f"deliveries/{entry}/check/", {"when": "kind == 'bug'", "key": "id"})
    assert (trial["outcome"], trial["key"], trial["run"]) == ("started", "7", None)
    assert "when" in api.post(f"deliveries/{entry}/check/", {"when": "kind ="}, 400)
    assert outcomes(api) == ["filtered"]
    assert api.patch("triggers/hook/", {})["when"] == "kind == 'bgu'"


def test_a_delivery_that_is_taken_again_starts_at_most_one_run(api, idle_ws):
    add_hook(idle_ws, "github", when="kind == 'bgu'", from_anyone=True)
    entry = deliver(api, "github", {"kind": "bug"}, 200)["delivery"]
    api.post(f"deliveries/{entry}/retry/")
    api.patch("triggers/hook/", {"when": "kind == 'bug'"})
    run = api.post(f"deliveries/{entry}/retry/", expect=202)
    assert run["started_by"] == "ada"
    assert api.post(f"deliveries/{entry}/retry/")["run"] == run["id"]
    assert api.post(f"deliveries/{entry}/check/", {})["run"] == run["id"]
    deliver(api, "github", {"kind": "bug"}, 200)
    assert outcomes(api) == ["filtered", "filtered", "started", "repeated", "repeated"]


def test_retention_removes_old_entries_but_a_repeat_is_still_known(api, idle_ws):
    add_hook(idle_ws, "github", from_anyone=True)
    deliver(api, "github", {"number": 1})
    HookDelivery.objects.update(created_at=timezone.now() - timedelta(days=60))
    deliver(api, "github", {"number": 2})
    retention.prune(before=timezone.now() - timedelta(days=30))
    assert len(log_of(api)) == 1
    deliver(api, "github", {"number": 1}, 200)


def test_the_admin_shows_a_delivery(api, idle_ws, ada):
    add_hook(idle_ws, "standard")
    deliver(api, "standard", {"type": "invoice.paid"})
    assert b"invoice.paid" in ada.get("/admin/runs/hookdelivery/").content
    page = ada.get(f"/admin/runs/hookdelivery/{log_of(api)[0]['id']}/change/")
    assert b"The trigger has no filter." in page.content
