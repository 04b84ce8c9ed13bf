"""A run's earlier turns, rebuilt from the database."""

from itertools import groupby

from django.db.models import Prefetch

from runs.models import Call, CallKind, CallStatus, Observation, Run
from runs.planners.model.request import CallResult, Exchange
from tools.text import head_and_tail

_LONGEST_RESULT = 30_000


def exchanges(run: Run) -> list[Exchange]:
    calls = (
        run.calls.exclude(turn=None)
        .exclude(kind=CallKind.CHECK)
        .order_by("position", "number")
        .prefetch_related(Prefetch("observations", Observation.objects.order_by("id")))
    )
    results: dict[str | None, list[CallResult]] = {}
    for _, attempts in groupby(calls, key=lambda call: call.position):
        chain = list(attempts)
        first = chain[0]
        result = CallResult(first.ref, first.tool, head_and_tail(_told(chain), _LONGEST_RESULT))
        results.setdefault(first.turn_id, []).append(result)
    return [
        Exchange(turn.prompt, turn.transcript, results.get(turn.id, []))
        for turn in run.turns.order_by("seq")
    ]


def _told(chain: list[Call]) -> str:
    """The one result of a proposal, whatever became of it: `chain` holds it and its successors."""
    last = chain[-1]
    lines = [call.note for call in chain if call.note]
    observations = list(last.observations.all())
    if last.kind == CallKind.TOOL:
        lines.append(f"[call {last.number}: {last.status}]")
    elif last.status == CallStatus.FAILED:
        lines.append("Refused.")
    return "\n".join([*lines, *(observation.text for observation in observations[-1:])])
