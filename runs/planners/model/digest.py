"""What stands in for the turns that no longer fit. It is rebuilt from rows, not by a model."""

from runs.models import OPEN_TASK, CallKind, CallStatus, Run
from runs.planners.controls import Ask
from runs.planners.model.request import clip, size_of
from tools.core.text import shorten


def digest(run: Run, size: int) -> str:
    """The operator's words and the plan come first. Other calls get the room that is left."""
    sections = [
        ("The operator has said", _guidance(run), size * 3 // 10),
        ("Rejected, so do not try these again", _rejections(run), size // 5),
        ("Tasks", _tasks(run), size * 3 // 10),
    ]
    text = "# Earlier in this run\nOlder turns are left out to save room.\n"
    for title, lines, share in sections:
        text += _section(title, lines, share)
    return text + _section("Your latest calls", _calls(run), size - size_of(text))


def _section(title: str, lines: list[str], size: int) -> str:
    """Every line gets an equal share, until that would be too little to say anything."""
    kept = lines[-max(size // 80, 1) :]
    shown = [f"- {clip(line, max(size // len(kept), 80))}\n" for line in kept]
    left_out = [f"- ({len(lines) - len(kept)} more are left out)\n"] * (len(lines) > len(kept))
    return "".join([f"## {title}\n", *left_out, *shown]) if lines else ""


def _guidance(run: Run) -> list[str]:
    said = run.messages.filter(heard=True).values_list("created_at", "text")
    answers = run.calls.filter(tool=Ask.name, status=CallStatus.SUCCEEDED).values_list(
        "created_at", "args", "observations__output"
    )
    asked = [(at, f"{shorten(args['question'], 100)} → {text}") for at, args, text in answers]
    return [text for _, text in sorted([*said, *asked])]


def _rejections(run: Run) -> list[str]:
    rejected = run.calls.filter(status=CallStatus.REJECTED).order_by("number")
    return [f"{call.tool} {shorten(call.gist, 100)}: {call.note}" for call in rejected]


def _tasks(run: Run) -> list[str]:
    """Open ones last, as the beginning of a list is what gets left out."""
    tasks = list(run.tasks.filter(accepted=True))
    closed = [task for task in tasks if task.status not in OPEN_TASK]
    still_open = [task for task in tasks if task.status in OPEN_TASK]
    return [f"{task.key} ({task.status}): {task.title}. {task.summary}" for task in closed] + [
        f"{task.key} ({task.status}): {task.title}. Done when: {task.done_when}"
        + (f" Check: {task.check_command}" if task.check_command else "")
        for task in still_open[:20]
    ]


def _calls(run: Run) -> list[str]:
    latest = run.calls.exclude(kind=CallKind.CONTROL).order_by("-position", "-number")[:40]
    return [
        f"call {call.number}, {call.tool} {shorten(call.gist, 100)}: {call.status}"
        for call in list(latest)[::-1]
    ]
