"""An outside agent's result that is unknown is never evidence, and no receipt calls it success."""

import pytest

from helixsite.terminal.hook import HookCall, succeeded
from tests.support.gate import Agent

CHECK, DEPLOY = "grep -q good app", "cp app live"
FINISHED = {"stdout": "", "stderr": "", "interrupted": False}


@pytest.fixture
def agent(ws):
    outcome = {"check": "true", "after_seconds": 0}
    terms = {"evidence": [{"name": "tests", "check": CHECK}], "outcome": outcome}
    ws.rule("allow", prefix=DEPLOY, promotion=terms)
    return Agent(ws, ws.api)


def make_call(agent, call_id, report, **args):
    assert agent.ask(call_id, **args)["decision"] == "allow"
    agent.api.post("gate/result/", {**agent.ids(call_id), **report}, 204)


@pytest.mark.parametrize(
    ("args", "report"),
    [({}, {}), ({}, {"ok": None}), ({"run_in_background": True}, {"ok": True})],
    ids=["omitted", "null", "background"],
)
def test_a_check_with_an_unknown_result_is_no_evidence(agent, args, report):
    make_call(agent, "check", report, command=CHECK, **args)
    assert agent.run.statuses == ["in_doubt"]
    assert agent.ask("deploy", command=DEPLOY)["decision"] == "deny"


def test_the_receipt_of_a_promotion_with_an_unknown_result_says_so(agent):
    make_call(agent, "check", {"ok": True}, command=CHECK)
    make_call(agent, "deploy", {"output": "Done"}, command=DEPLOY)
    receipt = agent.api.get(f"calls/{agent.run.calls[-1]['id']}/receipt/")["receipt"]
    assert receipt["what"]["result"] == "unknown"
    assert receipt["outcome"] is None


@pytest.mark.parametrize(
    ("who", "tool", "fields", "expected"),
    [
        ("codex", "Bash", {"tool_response": "FAILED (failures=1)"}, None),
        ("codex", "Bash", {"tool_response": "Exit code: 0\nOutput:\nFAILED"}, None),
        ("codex", "Bash", {"tool_response": FINISHED}, None),
        ("codex", "Bash", {"tool_response": {"exit_code": 0}}, True),
        ("codex", "Bash", {"tool_response": {"exit_code": 1}}, False),
        ("codex", "Bash", {"tool_response": {"exit_code": False}}, None),
        ("codex", "apply_patch", {"tool_response": "Failed to apply"}, None),
        ("codex", "mcp__a__b", {"tool_response": {"content": []}}, True),
        ("codex", "mcp__a__b", {"tool_response": {"content": [], "isError": True}}, False),
        ("claude", "Bash", {"tool_response": FINISHED}, True),
        ("claude", "Bash", {"tool_response": {**FINISHED, "exit_code": None}}, None),
        ("claude", "Bash", {"tool_response": {**FINISHED, "interrupted": True}}, None),
        ("claude", "Bash", {"tool_response": {**FINISHED, "backgroundTaskId": "b1"}}, None),
        ("claude", "Bash", {"tool_response": {**FINISHED, "returnCodeInterpretation": "No"}}, None),
        ("claude", "Bash", {"tool_response": "FAILED (failures=1)"}, None),
        ("claude", "Bash", {"tool_response": {}}, None),
        ("claude", "Bash", {"error": "Exit code 1"}, False),
        ("claude", "Bash", {"error": "Stopped", "is_interrupt": True}, None),
        ("claude", "Read", {"tool_response": "print()"}, True),
        ("claude", "Read", {}, None),
        ("claude", "Edit", {"hook_event_name": "PostToolUseFailure", "error": "No match"}, False),
        ("claude", "Monitor", {"tool_response": {"taskId": "m1", "timeoutMs": 0}}, None),
        ("claude", "PowerShell", {"tool_response": FINISHED}, True),
        ("claude", "PowerShell", {"tool_response": "Failed"}, None),
        ("claude", "WebFetch", {"tool_response": {"code": 200}}, True),
        ("claude", "WebFetch", {"tool_response": {"code": 404}}, False),
        ("codex", "mcp__a__b", {"tool_response": {"error": "Refused"}}, False),
    ],
)
def test_the_hook_reports_only_what_a_payload_proves(who, tool, fields, expected):
    call = HookCall("thread", "1", "/", tool, {})
    assert succeeded(call, fields, codex=who == "codex") is expected
