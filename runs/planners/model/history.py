"""A run's earlier turns, rebuilt from the database."""

from itertools import groupby

from runs.models import AIDS, Call, CallKind, CallStatus, Run
from runs.planners.model.request import CallResult, Exchange, clip

_LONGEST_RESULT = 40_000
_LONGEST_FILE = 120_000


def exchanges(run: Run, first_seq: int, room: int) -> list[Exchange]:
    """Load the turns from `first_seq` on. `room` is the bytes that a whole request may have."""
    turns = list(run.turns.filter(seq__gte=first_seq).exclude(transcript="").order_by("seq"))
    if not turns:
        return []
    calls = (
        run.calls.filter(position__gt=turns[0].after_call, turn__isnull=False)
        .exclude(kind__in=AIDS)
        .order_by("position", "number")
        .defer("args", "facts")
        .prefetch_related("observations")
    )
    results: dict[str | None, list[CallResult]] = {}
    for _, attempts in groupby(calls, key=lambda call: call.position):
        chain = list(attempts)
        longest = _longest_result(chain[0], room)
        result = CallResult(chain[0].ref, chain[0].tool, clip(_told(chain), longest))
        results.setdefault(chain[0].turn_id, []).append(result)
    return [Exchange(t.seq, t.prompt, t.transcript, results.get(t.id, [])) for t in turns]


def is_told_whole(call: Call, room: int) -> bool:
    """Return whether the model is sent the call's result with nothing cut out."""
    told = _told([call])
    return clip(told, _longest_result(call, room)) == told


def _longest_result(call: Call, room: int) -> int:
    """A file gets more room than other results, as a model has to see all of one to replace it."""
    if call.tool == "read_file":
        return min(room // 2, _LONGEST_FILE)
    return min(room // 6, _LONGEST_RESULT)


def _told(chain: list[Call]) -> str:
    """Return what the model is told of a proposal. `chain` is its call, edits and retries."""
    last = chain[-1]
    lines = [call.note for call in chain if call.note]
    if last.kind == CallKind.TOOL:
        lines.append(f"[call {last.number}: {last.status}]")
    elif last.status == CallStatus.FAILED:
        lines.append("Refused.")
    return "\n".join([*lines, *(seen.text for seen in list(last.observations.all())[-1:])])
