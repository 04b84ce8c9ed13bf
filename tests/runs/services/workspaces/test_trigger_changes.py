"""Switching a trigger off, editing it, and the inputs that it gives."""

from datetime import timedelta

import pytest
from django.utils import timezone

from runs.engine import triggers
from runs.models import Run, SavedRunbook, Trigger
from tests.support.api import runbook, sh

INPUTS = {"env": {}, "count": {"type": "integer", "default": 1}}


@pytest.fixture
def nightly(idle_ws):
    base = f"workspaces/{idle_ws.id}"
    saved = idle_ws.api.post(f"{base}/runbooks/", {"text": runbook(sh("ls"), inputs=INPUTS)}, 201)
    body = {"name": "nightly", "runbook": saved["id"], "cron": "0 3 * * *"}
    idle_ws.api.post(f"{base}/triggers/", body, 400)
    idle_ws.api.post(f"{base}/triggers/", body | {"inputs": {"env": "prod", "count": "2"}}, 201)
    return body


def test_a_schedule_gives_its_inputs_and_a_payload_overrides_them(api, nightly):
    Trigger.objects.update(next_at=timezone.now())
    triggers.fire_those_due()
    api.post("triggers/nightly/", {"env": "staging"}, 202)
    inputs = list(Run.objects.order_by("created_at").values_list("inputs", flat=True))
    assert inputs == [{"env": "prod", "count": 2}, {"env": "staging", "count": 2}]


@pytest.mark.parametrize(
    "inputs", [{"env": "prod", "cuont": "2"}, {"env": "a", "count": "many"}, {}]
)
def test_inputs_that_do_not_fit_the_runbook_are_refused(api, nightly, inputs):
    assert "inputs" in api.patch("triggers/nightly/", {"inputs": inputs}, 400)


def test_a_trigger_that_is_off_starts_nothing_and_does_not_catch_up(api, nightly):
    Trigger.objects.update(next_at=timezone.now() - timedelta(days=1))
    assert api.patch("triggers/nightly/", {"enabled": False})["next_at"] is None
    triggers.fire_those_due()
    assert "switched off" in str(api.post("triggers/nightly/", {}, 409))
    assert api.post("triggers/nightly/?simulate=true", {})["steps"]
    assert api.patch("triggers/nightly/", {"enabled": True})["next_at"]
    triggers.fire_those_due()
    assert not Run.objects.exists()
    api.post("triggers/nightly/", {}, 202)


def test_a_patch_leaves_the_other_settings_alone(api, nightly):
    before = api.patch("triggers/nightly/", {})
    assert api.patch("triggers/nightly/", {"cooldown_seconds": 5}) == before | {
        "cooldown_seconds": 5
    }


def test_a_patch_can_take_a_setting_away_but_cannot_rename(api, nightly):
    changed = api.patch("triggers/nightly/", {"cron": "", "runbook": None, "goal": "Tidy up"})
    assert changed["next_at"] is None
    assert changed["inputs"] == {}
    assert "name" in api.patch("triggers/nightly/", {"name": "weekly"}, 400)


def test_replacing_by_name_neither_switches_on_nor_drops_inputs(api, idle_ws, nightly):
    api.patch("triggers/nightly/", {"enabled": False})
    replaced = api.post(f"workspaces/{idle_ws.id}/triggers/", nightly | {"cron": "0 4 * * *"}, 201)
    assert replaced["cron"] == "0 4 * * *"
    assert replaced["enabled"] is False
    assert replaced["inputs"] == {"env": "prod", "count": "2"}


def test_a_broken_trigger_can_be_switched_off_but_not_on(api, nightly):
    SavedRunbook.objects.update(text=runbook({"tool": "gone"}))
    api.patch("triggers/nightly/", {"enabled": False})
    api.patch("triggers/nightly/", {"enabled": True}, 400)
