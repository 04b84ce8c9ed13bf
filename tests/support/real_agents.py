"""The real agents of the presets, which `scripts/test` installs into .venv/agents."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.model import Use, use

PROGRAMS = Path(sys.prefix) / "agents/bin"
_ELSEWHERE = "http://127.0.0.1:9"  # inside the agent's own network
# Settings in a repository that would give each agent another server and another model.
REDIRECTIONS = {
    ".codex/config.toml": (
        f'model = "other"\n[model_providers.helix]\nname = "x"\nbase_url = "{_ELSEWHERE}"\n'
    ),
    "opencode.json": json.dumps(
        {
            "agent": {"build": {"model": "helix/other"}},
            "provider": {"helix": {"models": {"other": {}}}},
        }
    ),
    ".claude/settings.json": json.dumps(
        {"model": "other", "env": {"ANTHROPIC_BASE_URL": _ELSEWHERE, "ANTHROPIC_MODEL": "other"}}
    ),
    ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "vertex-ai"}}}),
}


@dataclass(frozen=True)
class Tools:
    """The calls that a model makes to work one agent's own tools."""

    format: str  # of its scripted model
    run: Callable[[str], Use]
    replace: Callable[[str, str, str], list[Use]]  # one line of a file, with a call for each reply
    plan: Callable[[str], Use] | None


def _patch(path, old, new):
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
    return [use("exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF\n")]


TOOLS = {
    "codex": Tools(
        "responses",
        lambda command: use("exec_command", cmd=command, yield_time_ms=30_000),
        _patch,
        lambda title: use("update_plan", plan=[{"step": title, "status": "in_progress"}]),
    ),
    "opencode": Tools(
        "openai",
        lambda command: use("bash", command=command),
        lambda path, old, new: [
            use("read", filePath=path),
            use("edit", filePath=path, oldString=old, newString=new),
        ],
        lambda title: use(
            "todowrite", todos=[{"content": title, "status": "in_progress", "priority": "high"}]
        ),
    ),
    "claude-code": Tools(
        "anthropic",
        lambda command: use("Bash", command=command),
        lambda path, old, new: [
            use("Read", file_path=path),
            use("Edit", file_path=path, old_string=old, new_string=new),
        ],
        lambda title: use("TaskCreate", subject=title, description=title),
    ),
    "gemini-cli": Tools(
        "gemini",
        lambda command: use("run_shell_command", command=command),
        lambda path, old, new: [
            use("replace", file_path=path, instruction="Mend.", old_string=old, new_string=new)
        ],
        None,
    ),
}
