"""One run's events, told as lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.text import Text

from helix_operator.shapes import Event, Run
from helixsite.terminal.text import block, line
from tools.core.text import count, gist_of, some

_ENDS_OF_A_CALL = {
    "succeeded": ("ok", "green"),
    "failed": ("failed", "red"),
    "denied": ("denied", "red"),
    "rejected": ("rejected", "red"),
    "in_doubt": ("in doubt", "yellow"),
    "superseded": ("replaced", "dim"),
    "cancelled": ("not run", "dim"),
}


@dataclass
class Feed:
    run: Run
    label: str = ""  # tells a child's lines from its parent's
    seq: int = 0
    status: str = ""
    rejected: bool = False  # whether a pause comes from a rejected card
    sent_back: bool = False  # whether its last review asked for a change
    last_said: str = ""
    titles: dict[str, str] = field(default_factory=dict)
    _gists: dict[str, str] = field(default_factory=dict)
    _kinds: dict[str, str] = field(default_factory=dict)  # of a hosted agent's steps

    def take(self, event: Event) -> list[Text]:
        self.seq = event.seq
        if event.type == "approval.decided":
            self.rejected = event.data["choice"] == "reject"
            self.sent_back = (event.data["kind"], event.data["choice"]) == ("review", "revise")
        elif event.type == "run.status":
            self.status = event.data["status"]
            self.rejected &= self.status == "paused"
        return [line((self.label, "magenta")) + told for told in self._tell(event)]

    def _tell(self, event: Event) -> list[Text]:
        data = event.data
        match event.type:
            case "call.status":
                return self._call(event)
            case "task.status" if data["status"] != "pending":
                title = self.titles.get(data["task"], data["task"])
                state = "started" if data["status"] == "in_progress" else data["status"]
                return [line((f"Task {state}: ", "dim"), (title, "bold"))]
            case "process" if data["status"] != "running":
                return [line((f"The process {data['summary']}", "yellow"))]
            case "message":
                self.last_said = data["text"]
                margin = "| " if data["role"] == "assistant" else f"{event.actor}: "
                names = [f"[{file['name']}]" for file in data.get("attachments", ())]
                lines = block(" ".join(filter(None, [data["text"], *names])), margin)
                if "text_sha256" in data:
                    return [*lines, line(("The rest is on the run's page.", "dim"))]
                return lines
        remark = _remark(event) or _news(event)
        return [line((remark, "yellow"))] if remark else []

    def _call(self, event: Event) -> list[Text]:
        data = event.data
        if "args" in data:  # only a call's first event has them
            is_a_merge = data["tool"] == "merge"  # its arguments are the run's summary
            self._gists[data["call"]] = (
                "the draft's changes" if is_a_merge else gist_of(data["args"])
            )
            self._kinds[data["call"]] = data.get("kind") or ""
        kind = self._kinds.get(data["call"], "")
        if kind == "permission" and data["status"] in ("running", "succeeded"):
            return []  # a hosted agent's call is shown when the agent reports it
        step = line("  ", (data["tool"], "cyan"), "  ", self._gists.get(data["call"], ""), "  ")
        if kind:
            step += line(("asked" if kind == "permission" else kind, "dim"), "  ")
        if data["status"] == "running":
            # Not "running": it may be only a rehearsal, with a card still to come.
            return [step + line(("...", "dim"))]
        end = _ENDS_OF_A_CALL.get(data["status"])
        return [step + line(end), *_hosts(data.get("hosts") or ())] if end else []


def _hosts(tried: Sequence[Mapping[str, Any]]) -> Iterator[Text]:
    for is_allowed, label in ((True, ("Reached ", "dim")), (False, ("Refused ", "yellow"))):
        if names := [each["host"] for each in tried if each["allowed"] == is_allowed]:
            yield line("    ", label, some(names, 20))


def _remark(event: Event) -> str:
    data = event.data
    match event.type:
        case "approval.decided":
            return f"{event.actor} chose {data['choice']}."
        case "approval.stale":
            return "The card went stale: a file changed after it was shown."
        case "run.status" if data["status"] == "paused":
            return f"Paused by {event.actor}."
        case "run.status" | "undo.failed":
            return str(data.get("reason") or "")
        case "rule.added":
            return f"For this run: {data['description']}"
        case "handoff":
            return f"Handed to {data['agent']}: {data['reason']}"
        case "critic":
            return f"The critic: {data['reason']}"
        case "warning":
            return f"Warning: {data['text']}"
    return ""


def _news(event: Event) -> str:
    """Of the run's draft, and of the alert that started the run."""
    data = event.data
    match event.type:
        case "draft.entered":
            return "Working in a draft: a private copy of the folder."
        case "draft.fetched":
            commit = data.get("commit")
            at = f"at {commit[:12]}" if commit else "which has no commit yet"
            return f"The draft begins from the branch {data['branch']}, {at}."
        case "draft.carried":
            return str(data["text"])
        case "alert" if data["status"] == "resolved":
            return "The alert has resolved."
        case "alert":
            firing = count(data["still_firing"], "firing alert")
            return f"The group of alerts has changed, and has {firing}."
    return ""
