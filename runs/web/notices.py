"""The events that a run's stream shows as one quiet line."""

from collections.abc import Callable
from typing import Any

from runs.models import HELIX, DraftStatus, Event, ProcessStatus, RunStatus
from tools.core.text import count, some

Data = dict[str, Any]


def _plan(data: Data, who: str) -> str:
    if data["first"]:
        return f"Planned {count(len(data['added']), 'task')}."
    ways = [f"{way} {some(data[way])}" for way in ("added", "changed", "dropped") if data[way]]
    return f"The plan was revised: {'; '.join(ways) or 'nothing changed'}."


def _status(data: Data, who: str) -> str:
    if data["status"] == RunStatus.PAUSED:
        paused = "Paused." if who == HELIX else f"Paused by {who}."
        return f"{paused} {data.get('reason', '')}".strip()
    if data["status"] == RunStatus.CANCELLED and who != HELIX:
        return f"Cancelled by {who}. {data.get('reason', '')}".strip()
    return str(data.get("reason", ""))


def _request(data: Data, who: str) -> str:
    """A run that is at work stops later, and that change of status names nobody."""
    request = data.get("request")
    return f"{who} asked to {request} the run." if request and who != HELIX else ""


def _settings(data: Data, who: str) -> str:
    changes = (
        f"{key.replace('_', ' ')} to {value or 'the default'}" for key, value in data.items()
    )
    return f"{who} set {' and '.join(changes)}."


def _critic(data: Data, who: str) -> str:
    if data["met"] is None:
        return "The critic gave no verdict."
    return f"The critic finds the goal {'met' if data['met'] else 'not met'}: {data['reason']}"


def _alert(data: Data, who: str) -> str:
    if data["status"] == "resolved":
        return "The alert has resolved."
    return (
        f"The group of alerts has changed, and has {count(data['still_firing'], 'firing alert')}."
    )


def _draft_closed(data: Data, who: str) -> str:
    match data["status"]:
        case DraftStatus.MERGED:
            return "The merge was applied to the folder, and the draft was closed."
        case DraftStatus.BRANCHED:
            return f"The branch `{data['branch']}` was made, and the draft was closed."
        case DraftStatus.PUSHED:
            return "The draft's changes were pushed to the pull request, and the draft was closed."
        case DraftStatus.DISCARDED:
            return "The draft was discarded, and its copy removed."
    return "The draft had no changes, so it was closed without a review."


_WORDING: dict[str, Callable[[Data, str], str]] = {
    "plan": _plan,
    "run.status": _status,
    "run.request": _request,
    "conversation.changed": _settings,
    "critic": _critic,
    "draft.entered": lambda data, who: "Began work in a draft: a private copy of the folder.",
    "draft.fetched": lambda data, who: (
        f"The draft begins from the branch `{data['branch']}`"
        + (f", at `{data['commit'][:12]}`." if data.get("commit") else ", which has no commit yet.")
    ),
    "draft.carried": lambda data, who: str(data["text"]),
    "draft.closed": _draft_closed,
    "process": lambda data, who: (
        "" if data["status"] == ProcessStatus.RUNNING else f"The process {data['summary']}"
    ),
    "warning": lambda data, who: str(data["text"]),
    "rule.added": lambda data, who: f"For the rest of this run: {data['description']}.",
    "undo": lambda data, who: f"{who} undid {count(len(data['calls']), 'call')}.",
    "delegated": lambda data, who: f"Delegated to {count(len(data['runs']), 'child run')}.",
    "alert": _alert,
    "emitted": lambda data, who: f"Fired the trigger {data['trigger']}.",
    "evidence.wanted": lambda data, who: (
        f"The check “{data['name']}” has no recent pass on these files, so it runs now."
    ),
    "pruned": lambda data, who: "This run is old, so its outputs and file contents were removed.",
    "handoff": lambda data, who: f"Handed over to {data['agent']}. {data['reason']}",
}
NOTICE_TYPES = tuple(_WORDING)


def notice_for(event: Event) -> str:
    return _WORDING[event.type](event.data, event.actor)
