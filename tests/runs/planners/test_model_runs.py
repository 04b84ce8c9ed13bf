"""A free-text goal, against a scripted server over real HTTP."""

import json
import shutil

from tests.support.model import Say, finish, task, use
from tests.support.model_scripts import BOTH_FORMATS, repair_script


@BOTH_FORMATS
def test_a_goal_repairs_the_example(ws, model, settings, sandbox):
    shutil.copytree(settings.HELIX_EXAMPLE / "project", ws.root, dirs_exist_ok=True)
    model.script(*repair_script())
    run = ws.start(goal="Make the tests pass")
    assert "+    return round(" in run.card()["changes"][0]["diff"]
    run.approve().completes()

    assert run.statuses == ["failed", "succeeded", "succeeded"]
    assert run.data["result"]["summary"].startswith("The total is now **rounded**.")
    assert run.data["usage"]["tokens"] > 0
    assert all(request.body["stream"] for request in model.requests)
    assert "shop/total.py" in model.requests[0].last
    assert "2378 != 2379" in model.requests[1].last


def test_a_model_is_shown_only_the_granted_tools(ws, model):
    ws.set(grants=["read_file"])
    model.script(use("shell", command="ls"), finish())
    assert ws.start(goal="Look").completes().statuses == ["denied"]
    assert [name for name in model.requests[0].tools if "helix_" not in name] == ["read_file"]


def test_a_goal_without_a_model_is_refused_with_the_remedy(idle_ws):
    refusal = idle_ws.api.post("runs/", {"workspace": idle_ws.id, "goal": "Go"}, 400)
    assert "HELIX_MODEL" in refusal["goal"][0]
    assert "runbook" in refusal["goal"][0]
    assert idle_ws.api.all("runs/") == idle_ws.api.all("conversations/") == []


def test_another_server_is_never_sent_the_openai_key(ws, model, settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai-only")
    settings.HELIX_MODEL_API_KEY = ""
    model.script(finish())
    ws.start(goal="Go").completes()
    assert "meant-for" not in model.requests[0].headers["Authorization"]


def test_a_model_that_never_gets_round_to_planning_is_made_to(ws, model):
    constrained = Say(json.dumps({"tasks": [task("work")]}))
    model.script(Say("I will do it."), Say("Hmm."), constrained)
    model.verdicts = [use("helix_verdict", met=False, reason="Nothing was done.")] * 2
    ws.start(goal="Go").card("plan")
    assert ["response_format" in request.body for request in model.requests] == [False, False, True]
