"""Showing a hosted agent's call once, though it has two records: as asked, and as reported."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from runs.models import Call, CallKind, CallStatus

_KINDS = (CallKind.PERMISSION, CallKind.REPORTED)


@dataclass(frozen=True)
class Pair:
    """A request that was allowed, and the report of the very same call."""

    asked: Call
    reported: Call


def pairs_among(calls: Sequence[Call], of_the_run: QuerySet[Call]) -> list[Pair]:
    """Return the pairs of which at least one half is among `calls`."""
    refs = {call.ref for call in calls if call.kind in _KINDS and call.ref}
    if not refs:
        return []
    pairs: list[Pair] = []
    single: dict[tuple[str, str], Call] = {}  # the latest of its kind and id that has no pair yet
    for call in of_the_run.filter(kind__in=_KINDS, ref__in=refs).order_by("number"):
        is_a_request = call.kind == CallKind.PERMISSION
        if is_a_request and call.status != CallStatus.SUCCEEDED:
            continue
        other_half = (CallKind.REPORTED if is_a_request else CallKind.PERMISSION, call.ref)
        other = single.get(other_half)
        if other and (other.tool, other.args) == (call.tool, call.args):
            del single[other_half]
            pairs.append(Pair(call, other) if is_a_request else Pair(other, call))
        else:
            single[call.kind, call.ref] = call
    shown = {call.pk for call in calls}
    return [pair for pair in pairs if {pair.asked.pk, pair.reported.pk} & shown]
