"""The facts of the turns that no longer fit. They come from rows, and not from a model."""

import json
from collections.abc import Iterable
from datetime import datetime

from runs.models import OPEN_TASK, CallKind, CallStatus, Message, Run
from runs.planners.controls import Ask
from runs.planners.model.attachments import with_names
from runs.planners.model.request import clip, size_of
from runs.planners.model.window import earlier_runs
from tools.core.text import shorten

_MOST_RUNS = 50


def digest(run: Run, size: int) -> str:
    """Summarize the run in `size` bytes. The operator's words and the plan get room first."""
    sections = [
        ("The operator has said", _guidance(run), size * 3 // 10),
        ("What the operator said in earlier runs", _earlier_words(run), size * 3 // 20),
        ("Rejected, so do not try these again", _rejections(run), size * 3 // 20),
        ("Tasks", _tasks(run), size // 4),
    ]
    text = "# Earlier in this conversation\nOlder turns are left out to save room.\n"
    for title, lines, share in sections:
        text += _section(title, lines, share)
    return text + _section("Your latest calls", _calls(run), size - size_of(text))


def _section(title: str, lines: list[str], size: int) -> str:
    """Give each line an equal share of `size`, and drop the oldest if shares get too small."""
    kept = lines[-max(size // 80, 1) :]
    shown = [f"- {clip(line, max(size // len(kept), 80))}\n" for line in kept]
    if len(lines) > len(kept):
        shown.insert(0, f"- ({len(lines) - len(kept)} more are left out)\n")
    return "".join([f"## {title}\n", *shown]) if lines else ""


def _guidance(run: Run) -> list[str]:
    said = _dated(run.messages.filter(heard=True))
    answers = run.calls.filter(tool=Ask.name, status=CallStatus.SUCCEEDED).values_list(
        "created_at", "args", "observations__output"
    )
    asked = [(at, f"{shorten(args['question'], 100)} → {text}") for at, args, text in answers]
    return [text for _, text in sorted([*said, *asked])]


def _earlier_words(run: Run) -> list[str]:
    latest = list(earlier_runs(run).order_by("-created_at")[:_MOST_RUNS])
    goals = [
        (each.created_at, with_names(f"A goal ({each.shown_status}): {each.goal}", each.attached))
        for each in latest
    ]
    said = _dated(Message.objects.filter(run__in=latest))
    return [text for _, text in sorted([*goals, *said])]


def _dated(messages: Iterable[Message]) -> list[tuple[datetime, str]]:
    return [(each.created_at, with_names(each.text, each.attached)) for each in messages]


def _rejections(run: Run) -> list[str]:
    rejected = run.calls.filter(status=CallStatus.REJECTED).order_by("number")
    return [f"{call.tool} {shorten(call.gist, 100)}: {call.note}" for call in rejected]


def _tasks(run: Run) -> list[str]:
    """List the tasks with the open ones last, because a long list is cut at its beginning."""
    tasks = list(run.tasks.filter(accepted=True))
    closed = [task for task in tasks if task.status not in OPEN_TASK]
    still_open = [task for task in tasks if task.status in OPEN_TASK]
    return [f"{task.key} ({task.status}): {task.title}. {task.summary}" for task in closed] + [
        f"{task.key} ({task.status}): {task.title}. Done when: {task.done_when}"
        + (f" Check: {task.check_command}" if task.check_command else "")
        + (f" (with {json.dumps(task.check_options)})" if task.check_options else "")
        for task in still_open[:20]
    ]


def _calls(run: Run) -> list[str]:
    latest = run.calls.exclude(kind=CallKind.CONTROL).order_by("-position", "-number")[:40]
    return [
        f"call {call.number}, {call.tool} {shorten(call.gist, 100)}: {call.status}"
        + (", and later undone by the operator" if call.undone_at else "")
        for call in list(latest)[::-1]
    ]
