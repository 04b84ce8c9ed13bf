"""A run's earlier turns, rebuilt from the database."""

from itertools import groupby

from runs.models import AIDS, Call, CallKind, CallStatus, Run
from runs.planners.model.request import CallResult, Exchange, clip


def exchanges(run: Run, first_seq: int, longest_result: int) -> list[Exchange]:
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
        result = CallResult(chain[0].ref, chain[0].tool, clip(_told(chain), longest_result))
        results.setdefault(chain[0].turn_id, []).append(result)
    return [Exchange(t.seq, t.prompt, t.transcript, results.get(t.id, [])) for t in turns]


def _told(chain: list[Call]) -> str:
    """The one result of a proposal, whatever became of it: `chain` holds it and its successors."""
    last = chain[-1]
    lines = [call.note for call in chain if call.note]
    if last.kind == CallKind.TOOL:
        lines.append(f"[call {last.number}: {last.status}]")
    elif last.status == CallStatus.FAILED:
        lines.append("Refused.")
    return "\n".join([*lines, *(seen.text for seen in list(last.observations.all())[-1:])])
