"""A run's earlier turns, rebuilt from the database."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

from runs.models import AIDS, Call, CallKind, CallStatus, Observation, Run, Turn, statements
from runs.planners.controls import Delegate
from runs.planners.model import prompts
from runs.planners.model.attachments import pictures_in, pictures_of_a_prompt
from runs.planners.model.request import CallResult, Exchange, clip

_LONGEST_RESULT = 40_000
_LONGEST_FILE = 120_000
_TURNS = statements.Query(
    lambda run, first: (
        Turn.objects.filter(run=run, seq__gte=statements.number(first))
        .exclude(transcript="")
        .order_by("seq")
    )
)
_CALLS = statements.Query(
    lambda run, after: (
        Call.objects.filter(run=run, position__gt=statements.number(after), turn__isnull=False)
        .exclude(kind__in=AIDS)
        .order_by("position", "number")
    )
)
_OBSERVATIONS = statements.Query(
    lambda run, after: Observation.objects.filter(
        call__run=run, call__position__gt=statements.number(after)
    )
)


def exchanges(run: Run, first_seq: int, room: int, *, sees: bool) -> list[Exchange]:
    """Load the turns from `first_seq` on. `room` is the bytes that a whole request may have."""
    turns = _TURNS.all(run.pk, str(first_seq))
    if not turns:
        return []
    calls = _CALLS.all(run.pk, str(turns[0].after_call))
    seen: dict[str, list[Observation]] = defaultdict(list)
    for observation in _OBSERVATIONS.all(run.pk, str(turns[0].after_call)):
        seen[observation.call_id].append(observation)
    results: dict[str | None, list[CallResult]] = {}
    for _, attempts in groupby(calls, key=lambda call: call.position):
        chain = list(attempts)
        if not chain[0].ref:  # Helix made this call of a reply in prose, so no result is expected
            continue
        longest = _longest_result(chain[0], room)
        images = [file for call in chain for each in seen[call.pk] for file in each.attached]
        pictures = pictures_in(images, room // 2, sees=sees)
        told = clip(_told_of(chain, seen), longest)
        result = CallResult(chain[0].ref, chain[0].tool, told, pictures)
        results.setdefault(chain[0].turn_id, []).append(result)
    return [
        Exchange(
            t.seq,
            t.prompt,
            t.transcript,
            results.get(t.id, []),
            pictures_of_a_prompt(t.attached, room, sees=sees),
        )
        for t in turns
    ]


def is_told_whole(call: Call, room: int) -> bool:
    """Return whether the model is sent the call's result with nothing cut out."""
    told = told_of(call)
    return clip(told, _longest_result(call, room)) == told


def _longest_result(call: Call, room: int) -> int:
    """A file gets more room than other results, as a model has to see all of one to replace it."""
    if call.tool == "read_file":
        return min(room // 2, _LONGEST_FILE)
    return min(room // 6, _LONGEST_RESULT)


def told_of(call: Call) -> str:
    return _told_of([call], {call.pk: list(call.observations.all())})


def _told_of(chain: list[Call], seen: Mapping[str, list[Observation]]) -> str:
    """Return what the model is told of a proposal. `chain` is its call, edits and retries."""
    # A tool's call can have a plan in its chain, which Helix made for it.
    last = [call for call in chain if call.kind == chain[0].kind][-1]
    lines = [call.note for call in chain if call.note and call.kind == last.kind]
    if any(call.kind != last.kind and call.status == CallStatus.SUCCEEDED for call in chain):
        lines.insert(0, prompts.PLANNED_FOR_IT)
    if last.kind == CallKind.TOOL:
        lines.append(f"[call {last.number}: {last.status}]")
    elif last.status == CallStatus.FAILED and last.tool != Delegate.name:
        lines.append("Refused.")  # whereas a child run that fails may have done some of its work
    lines += [each.text for each in seen[last.pk][-1:]]
    return "\n".join(lines) or "Done."
