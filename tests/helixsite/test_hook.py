"""Which of a coding agent's tools reach the hook, and as what."""

import json
import re

import pytest

from helixsite.terminal.hook import HookCall, settings_to_paste

ACTING = ["Bash", "Monitor", "PowerShell", "Write", "apply_patch", "ExitWorktree", "mcp__git__push"]
OTHERS = ["TodoWrite", "BashOutput", "ReadMcpResourceTool", "ToolSearch", "TaskCreate", "LSP"]


def hooks_for(agent):
    return json.loads(settings_to_paste(["helix"], "http://helix", "token", agent=agent))["hooks"]


def test_the_matcher_finds_every_tool_that_acts_and_no_other():
    for (entry,) in hooks_for(None).values():
        assert [name for name in ACTING + OTHERS if re.search(entry["matcher"], name)] == ACTING


@pytest.mark.parametrize(("agent", "has_it"), [(None, True), ("claude", True), ("codex", False)])
def test_claude_codes_event_for_failures_is_registered(agent, has_it):
    assert ("PostToolUseFailure" in hooks_for(agent)) is has_it


@pytest.mark.parametrize(
    ("name", "given", "tool"),
    [
        ("Monitor", {"command": "tail -f log"}, "shell"),
        ("Monitor", {"ws": {"url": "wss://example.com"}}, "Monitor"),
        ("PowerShell", {"command": "ls"}, "PowerShell"),
    ],
)
def test_only_what_bash_runs_is_judged_as_shell(name, given, tool):
    assert HookCall("thread", "1", "/", name, given).tool == tool
