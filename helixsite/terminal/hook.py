"""A coding agent's hook payloads, as calls at the gate."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

Args = dict[str, Any]

# Each of the agents' tools: ours, and our names for its arguments.
_TOOLS = {
    "Bash": ("shell", {}),
    "shell": ("shell", {"workdir": "cwd"}),
    "exec_command": ("shell", {"cmd": "command", "workdir": "cwd"}),
    "Read": ("read_file", {"file_path": "path"}),
    "Write": ("write_file", {"file_path": "path"}),
    "Edit": ("edit_file", {"file_path": "path", "old_string": "old", "new_string": "new"}),
    "MultiEdit": ("edit_file", {"file_path": "path"}),
    "NotebookEdit": ("edit_file", {"notebook_path": "path"}),
    "apply_patch": ("edit_file", {"command": "patch", "input": "patch"}),
    "Glob": ("list_files", {}),
    "LS": ("list_files", {}),
    "Grep": ("search", {}),
}
_MATCHER = "|".join([*_TOOLS, "WebFetch", "WebSearch", "mcp__.*"])
_IN_PATCH = re.compile(
    r"^[^\S\n]*\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)", re.MULTILINE
)
# The fields of a response that say that the command was stopped, or is still running.
_UNFINISHED = ("interrupted", "timed_out", "backgroundTaskId")
HOOK_TIMEOUT = 600


@dataclass(frozen=True)
class HookCall:
    thread: str
    call_id: str
    cwd: str
    name: str  # as the agent has it
    given: Args

    @classmethod
    def of(cls, payload: Args) -> "HookCall":
        """Raises LookupError or TypeError."""
        texts = [payload[key] for key in ("session_id", "tool_use_id", "cwd", "tool_name")]
        if not all(isinstance(text, str) for text in texts) or not isinstance(
            payload["tool_input"], dict
        ):
            raise TypeError("its fields are not of the documented types")
        return cls(*texts, payload["tool_input"])  # type: ignore[call-arg]

    @property
    def tool(self) -> str:
        return _TOOLS.get(self.name, (self.name,))[0]

    @property
    def args(self) -> Args:
        if self.name not in _TOOLS:
            return self.given
        args = {_TOOLS[self.name][1].get(key, key): value for key, value in self.given.items()}
        if self.name == "apply_patch":
            named = [
                (verb, os.path.join(self.cwd, path))
                for verb, path in _IN_PATCH.findall(str(args.get("patch")))
            ]
            return {
                **args,
                "paths": [path for _, path in named],
                "deleted": [p for verb, p in named if verb == "Delete File"],
            }
        place = "cwd" if self.tool == "shell" else "path"
        given = os.path.expanduser(args.get(place) or "")  # not tidied: `link/..` is not `.`
        args[place] = os.path.join(self.cwd, given) if given else self.cwd
        if isinstance(args.get("command"), list):
            args["command"] = shlex.join(args["command"])
        return args

    def as_input(self, edited: Args) -> Args | None:
        """Edited arguments in the agent's own terms. None if they have no such form."""
        ours = self.args
        theirs = {mine: own for own, mine in _TOOLS.get(self.name, ("", {}))[1].items()}
        changed = {
            theirs.get(key, key): value for key, value in edited.items() if ours.get(key) != value
        }
        if self.name == "apply_patch" or "cwd" in changed:
            return None
        dropped = {theirs.get(key, key) for key in ours if key not in edited}
        return {key: value for key, value in (self.given | changed).items() if key not in dropped}


def succeeded(call: HookCall, payload: Args, *, codex: bool) -> bool | None:
    """From a payload that follows the call. None: the payload does not tell.

    Text is never searched for an exit code, because the command itself could have printed it.
    """
    response = payload.get("tool_response")
    fields = response if isinstance(response, dict) else {}
    if payload.get("is_interrupt") or any(fields.get(name) for name in _UNFINISHED):
        return None
    if "error" in payload or payload.get("hook_event_name") == "PostToolUseFailure":
        return False
    if fields.get("success") is False or fields.get("isError") or fields.get("is_error"):
        return False
    exit_code = fields.get("exit_code", fields.get("exitCode"))
    if type(exit_code) is int:
        return exit_code == 0
    if codex:  # it sends this event after a failure too
        return True if fields and call.tool != "shell" else None
    if call.tool != "shell":
        return None if response is None else True
    # Claude Code gives no exit code, but sends this event only after a success. It adds an
    # interpretation when it lets another exit code pass, such as grep's 1.
    ran_to_its_end = "stdout" in fields and fields.get("interrupted") is False
    in_its_own_form = ran_to_its_end and not {"exit_code", "exitCode"} & set(fields)
    return True if in_its_own_form and not fields.get("returnCodeInterpretation") else None


def settings_to_paste(command: list[str], url: str, token: str) -> str:
    line = f"HELIX_URL={shlex.quote(url)} HELIX_TOKEN={shlex.quote(token)} {shlex.join(command)}"
    # An agent lets the call go on after any failure but exit 2, even if Helix cannot be started.
    lines = {"PreToolUse": f"{line} || exit 2", "PostToolUse": line}
    hooks = {
        event: [
            {
                "matcher": _MATCHER,
                "hooks": [{"type": "command", "command": text, "timeout": HOOK_TIMEOUT}],
            }
        ]
        for event, text in lines.items()
    }
    return json.dumps({"hooks": hooks}, indent=2)
