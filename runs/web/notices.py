"""The events that a run's stream shows as one quiet line."""

from runs.models import HELIX, Event, RunStatus
from tools.text import count, some

NOTICE_TYPES = ("run.status", "plan", "conversation.changed", "rule.added", "undo")


def notice_for(event: Event) -> str:
    data, who = event.data, event.actor
    match event.type:
        case "plan":
            ways = [
                f"{way} {some(data[way])}" for way in ("added", "changed", "dropped") if data[way]
            ]
            return f"Plan: {'; '.join(ways) or 'unchanged'}."
        case "conversation.changed":
            settings = (f"{key.replace('_', ' ')} to {value}" for key, value in data.items())
            return f"{who} set {' and '.join(settings)}."
        case "rule.added":
            return f"For the rest of this run: {data['description']}."
        case "undo":
            return f"{who} undid {count(len(data['calls']), 'call')}."
        case "run.status" if data["status"] == RunStatus.PAUSED:
            return "Paused." if who == HELIX else f"Paused by {who}."
        case _:
            return str(data.get("reason", ""))
