"""The history that a fork inherits: all that was said and done up to the step it was forked at."""

import json
from collections.abc import Iterator
from datetime import datetime

from runs.models import Call, Conversation, Message, Turn
from runs.planners.model.attachments import with_names
from tools.core.text import head_and_tail

_MOST_OF_EACH = 200
_MOST_FORKS = 5  # of a fork of a fork


def as_text(fork: Conversation) -> str:
    """Return the history for a model, the oldest first. It is "" for any other conversation."""
    entries: list[tuple[datetime, str]] = []
    step = fork.forked_from
    for _ in range(_MOST_FORKS):
        if step is None or step.finished_at is None:
            break
        source = step.run.conversation
        entries += _entries(source, step.finished_at)
        step = source.forked_from
    if not entries:
        return ""
    lines = [text for _, text in sorted(entries, key=lambda entry: entry[0])]
    return "\n".join([*lines, "The files are as they were after the last of these steps."])


def _entries(source: Conversation, until: datetime) -> Iterator[tuple[datetime, str]]:
    runs = source.runs.filter(parent=None, created_at__lte=until)
    for run in runs.order_by("-created_at")[:_MOST_OF_EACH]:
        goal = with_names(head_and_tail(run.goal or run.title, 4000), run.attached)
        yield run.created_at, f"The goal: {goal}"
    messages = Message.objects.filter(run__in=runs, created_at__lte=until)
    for message in messages.order_by("-created_at")[:_MOST_OF_EACH]:
        said = with_names(head_and_tail(message.text, 2000), message.attached)
        yield message.created_at, f"The operator said: {said}"
    turns = Turn.objects.filter(run__in=runs, created_at__lte=until).exclude(text="")
    for at, text in turns.order_by("-created_at").values_list("created_at", "text")[:_MOST_OF_EACH]:
        yield at, f"You said: {head_and_tail(text, 1000)}"
    calls = Call.objects.filter(run__conversation=source, finished_at__lte=until)
    latest = calls.defer("facts", "subject").order_by("-finished_at")[:_MOST_OF_EACH]
    for call in latest.prefetch_related("observations"):
        assert call.finished_at
        args = head_and_tail(json.dumps(call.args, ensure_ascii=False), 1000)
        result = head_and_tail("".join(seen.text for seen in call.observations.all()), 1000)
        yield call.finished_at, f"{call.tool} {args} → {call.status}\n{call.note}{result}".rstrip()
