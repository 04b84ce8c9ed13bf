"""A coding agent's hook payloads, as calls at the gate."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from tools.core.text import as_output

Args = dict[str, Any]

# Each of the agents' tools: ours, and our names for its arguments.
_TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "Bash": ("shell", {}),
    "Monitor": ("shell", {}),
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
# These act too, but Helix has no tool like them, so they ask. It cannot read PowerShell's syntax.
_OTHERS = (
    *("PowerShell", "WebFetch", "WebSearch", "EnterWorktree", "ExitWorktree"),
    *("Artifact", "Projects", "RemoteTrigger", "mcp__.*"),
)
# Both agents search a tool's name for the pattern, so it needs its anchors.
_MATCHER = f"^({'|'.join([*_TOOLS, *_OTHERS])})$"
# These change nothing, but the pattern that earlier versions printed lets them in.
HARMLESS = ("TodoWrite", "BashOutput")
_IN_PATCH = re.compile(
    r"^[^\S\n]*\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)", re.MULTILINE
)
# The fields of a response that say that the command was stopped, or is still running.
_UNFINISHED = ("interrupted", "timed_out", "backgroundTaskId")
_HTTP_STATUS = {"WebFetch": "code", "RemoteTrigger": "status"}  # the field that holds it
HOOK_TIMEOUT = 600
CODEX_LIMITS = """\
With Codex:
- It skips a new or changed hook until you trust it. Open /hooks in Codex to do so.
- It does not tell the hook a command's workdir, so Helix judges each command as if it ran in the
  session's folder.
- It does not ask before write_stdin, so Helix does not see what is typed into a running command.
Keep Codex's own sandbox on, or run it in Helix as a hosted agent."""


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
        return self._mapping[0] if self._mapping else self.name

    @property
    def is_a_command(self) -> bool:
        return self.tool == "shell" or self.name in ("PowerShell", "Monitor")

    @property
    def _mapping(self) -> tuple[str, dict[str, str]] | None:
        listens_to_a_socket = self.name == "Monitor" and "ws" in self.given
        return None if listens_to_a_socket else _TOOLS.get(self.name)

    @property
    def args(self) -> Args:
        if not self._mapping:
            return self.given
        args = {self._mapping[1].get(key, key): value for key, value in self.given.items()}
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
    if _tell_of_a_failure(call, fields):
        return False
    exit_code = fields.get("exit_code", fields.get("exitCode"))
    if type(exit_code) is int:
        return exit_code == 0
    if codex:  # it sends this event after a failure too
        return True if fields and not call.is_a_command else None
    if not call.is_a_command:
        return None if response is None else True
    # Claude Code gives no exit code, but sends this event only after a success. It adds an
    # interpretation when it lets another exit code pass, such as grep's 1.
    ran_to_its_end = "stdout" in fields and fields.get("interrupted") is False
    in_its_own_form = ran_to_its_end and not {"exit_code", "exitCode"} & set(fields)
    return True if in_its_own_form and not fields.get("returnCodeInterpretation") else None


def _tell_of_a_failure(call: HookCall, fields: Args) -> bool:
    """Some tools return normally, and have the failure in their response."""
    status = fields.get(_HTTP_STATUS.get(call.name, ""))
    is_refused = isinstance(status, int) and status >= HTTPStatus.BAD_REQUEST
    has_an_error = any(fields.get(name) for name in ("isError", "is_error", "error"))
    return is_refused or has_an_error or fields.get("success") is False


def output_of(payload: Args) -> str:
    """After a failure, Claude Code sends an error in place of the response."""
    return as_output(payload.get("tool_response", payload.get("error")))


def settings_to_paste(command: list[str], url: str, token: str, *, agent: str | None) -> str:
    line = f"HELIX_URL={shlex.quote(url)} HELIX_TOKEN={shlex.quote(token)} {shlex.join(command)}"
    # An agent lets the call go on after any failure but exit 2, even if Helix cannot be started.
    lines = {"PreToolUse": f"{line} || exit 2", "PostToolUse": line}
    if agent != "codex":  # Codex has no such event, and ignores it in settings that both share
        lines["PostToolUseFailure"] = line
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
