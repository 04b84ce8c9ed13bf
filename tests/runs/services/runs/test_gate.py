from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from runs.models import GateRequest
from runs.planners import gate
from runs.services.system import retention
from tests.support.gate import Agent


@pytest.fixture
def agent(ws, member):
    return Agent(ws, member("robot", scope="start"))


@pytest.mark.parametrize(
    ("tool", "args", "decision"),
    [
        ("shell", {"command": "git status | head"}, "allow"),
        ("shell", {"command": "touch a"}, "allow"),
        ("write_file", {"path": "a", "content": "a"}, "allow"),
        ("shell", {"command": "python x.py"}, "pending"),
        ("shell", {"command": "pytest"}, "pending"),
        ("shell", {"command": "rm -r src"}, "pending"),
        ("shell", {"command": "ls", "cwd": "/etc"}, "pending"),
        ("shell", {"command": "echo a > /tmp/new-file"}, "pending"),
        ("read_file", {"path": ".env"}, "pending"),
        ("read_file", {"file_path": "/etc/hostname"}, "pending"),
        ("list_files", {"pattern": "/etc/**"}, "pending"),
        ("list_files", {"pattern": "src/**/*.py"}, "allow"),
        ("write_file", {"path": "/etc/motd", "paths": ["a"], "content": "a"}, "pending"),
        ("write_file", {"path": "a" * 300, "content": ""}, "deny"),
        ("shell", {"command": "cat $(ls -A)"}, "pending"),
        ("shell", {"command": "find . -type f | xargs cat"}, "pending"),
        ("shell", {"command": "echo a > .git/hooks/pre-commit"}, "pending"),
        ("write_file", {"path": ".git/hooks/pre-commit", "content": "a"}, "pending"),
        ("send_mail", {"to": "a@example.com"}, "pending"),
        ("sql", {"query": "SELECT 1"}, "deny"),  # not granted
        ("shell", {"cmd": "ls"}, "deny"),
    ],
)
def test_at_full_the_gate_judges_by_parsing_and_runs_nothing(agent, ws, tool, args, decision):
    assert agent.ask("1", tool, autonomy="full", **args)["decision"] == decision
    assert list(ws.root.iterdir()) == []


def test_an_answer_holds_for_that_id_and_those_arguments_only(agent):
    pending = agent.ask("1", command="touch a")
    card = agent.run.card()
    assert (pending["approval"], "neither rehearses nor confines" in str(card["reasons"])) == (
        card["id"],
        True,
    )
    agent.run.seen_by(agent.api).decide(card, "approve", 403)
    agent.run.approve()
    assert [agent.ask("1", command="touch a")["decision"] for _ in range(2)] == ["allow"] * 2
    assert agent.ask("1", command="touch b")["decision"] == "pending"
    agent.run.choose("reject", comment="Not b")
    refused = agent.ask("1", command="touch b")
    assert (refused["decision"], "Not b" in refused["reason"]) == ("deny", True)
    assert agent.ask("2", command="touch a")["decision"] == "pending"


def test_a_long_poll_ends_with_the_decision(agent):
    agent.ask("1", "send_mail", to="a")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(
            lambda: (agent.ask("1", "send_mail", wait=50, to="a"), connection.close())[0]
        )
        agent.run.choose("edit", args={"to": "b"})
        assert (waiting.result(30)["decision"], waiting.result()["args"]) == ("allow", {"to": "b"})


def test_a_rule_can_allow_a_tool_that_helix_does_not_know(agent, ws):
    ws.rule("allow", "send_mail")
    assert agent.ask("1", "send_mail")["decision"] == "allow"


def test_a_result_is_reported_once_and_only_for_what_was_allowed(agent):
    agent.ask("1", command="ls")
    for output in ("No such file", "Fine"):
        agent.api.post("gate/result/", {**agent.ids("1"), "ok": False, "output": output}, 204)
    assert (agent.run.statuses, agent.run.output) == (
        ["failed"],
        "No such file\n[Reported by the agent.]",
    )
    agent.ask("2", command="rm a")
    agent.api.post("gate/result/", {**agent.ids("2"), "ok": True}, 409)


def test_a_card_that_nobody_waits_for_does_not_hold_up_its_thread(agent):
    agent.ask("1", command="touch a")
    assert agent.ask("2", command="ls")["decision"] == "pending"
    GateRequest.objects.update(polled_at=timezone.now() - timedelta(hours=1))
    assert agent.ask("2", wait=30, command="ls")["decision"] == "allow"
    assert (agent.ask("1", command="touch a")["decision"], agent.run.cards[0]["status"]) == (
        "deny",
        "cancelled",
    )


def test_an_expired_card_and_a_cancelled_thread_deny(agent, ws):
    ws.set(card_seconds=1)
    assert "expired" in agent.ask("1", wait=30, command="touch a")["reason"]
    agent.run.do("cancel")
    assert agent.ask("2", command="ls")["decision"] == "deny"


def test_a_silent_thread_ends_and_goes_on_in_a_new_run(agent, monkeypatch):
    monkeypatch.setattr(gate, "IDLE_SECONDS", 0.1)
    agent.ask("1", command="ls")
    first = agent.run.reaches("completed")
    assert agent.ask("2", command="ls")["run"] != first.id
    assert agent.run.conversation == first.conversation


@pytest.mark.parametrize(
    ("tool", "args"),
    [("shell", {"command": "grep -r KEY ."}), ("search", {"pattern": "KEY", "glob": ".en*"})],
)
def test_a_search_asks_once_it_would_reach_a_secret_file(agent, tool, args):
    assert agent.ask("1", tool, **args)["decision"] == "allow"
    agent.ws.write(".env", "KEY=hush-hush-1234\n")
    assert agent.ask("2", tool, **args)["decision"] == "pending"


def test_an_answer_is_used_up_by_its_report(agent):
    assert agent.ask("1", command="ls")["decision"] == "allow"
    for _ in range(2):
        agent.api.post("gate/result/", {**agent.ids("1"), "ok": True}, 204)
    assert "has been made" in agent.ask("1", command="ls")["reason"]
    agent.ws.api.post(f"conversations/{agent.run.conversation}/messages/", {"text": "Stop"}, 409)


@pytest.mark.parametrize("value", ["reported", "Allowed."])
def test_no_secret_value_changes_the_gates_answer(agent, ws, value):
    ws.api.post(f"workspaces/{ws.id}/secrets/", {"name": "WORD", "value": value}, 201)
    assert agent.ask("1", command="ls")["decision"] == "allow"
    agent.api.post("gate/result/", {**agent.ids("1"), "ok": True}, 204)
    assert agent.run.statuses == ["succeeded"]


def test_an_allowed_call_can_be_reported_after_its_run_was_pruned(agent, monkeypatch):
    monkeypatch.setattr(gate, "IDLE_SECONDS", 0.1)
    agent.ask("1", command="ls")
    agent.run.reaches("completed")
    retention.prune(before=timezone.now())
    assert agent.ask("1", command="ls")["decision"] == "allow"
    agent.api.post("gate/result/", {**agent.ids("1"), "ok": True}, 204)


@pytest.mark.parametrize("tool", ["shell", "PowerShell"])
def test_leaving_the_agents_own_sandbox_asks_whatever_the_rules_allow(agent, ws, tool):
    ws.rule("allow", tool, risk="external")
    assert agent.ask("1", tool, autonomy="full", command="ls")["decision"] == "allow"
    answer = agent.ask("2", tool, command="ls", dangerouslyDisableSandbox=True)
    assert answer["decision"] == "pending"
    assert "own sandbox off" in agent.run.card()["reasons"][0]


def test_opening_the_agents_own_sandbox_to_a_host_is_external(agent):
    agent.ask("1", autonomy="full", command="ls", allowed_domains=["example.com"])
    assert agent.run.card()["risk"] == "external"
