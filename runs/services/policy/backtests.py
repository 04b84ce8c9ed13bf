"""What new rules would have done to a workspace's calls so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import TextField
from django.db.models.functions import Cast

from runs.engine.context.permissions import rules_in_force
from runs.models import ANY_TOOL, Call, CallStatus, Rule, Ruling, Workspace
from runs.policy.replay import Trial

FIGURES = ("cards_saved", "rejected_allowed", "cards_added", "denied")
_MOST_LISTED = 100


@dataclass
class Backtest:
    changed: dict[str, Ruling] = field(default_factory=dict)  # the new verdict, by call id
    rejected: list[str] = field(default_factory=list)  # ids of rejected calls, now allowed

    @property
    def cards_saved(self) -> int:
        return self._count(Ruling.ALLOW)

    @property
    def rejected_allowed(self) -> int:
        return len(self.rejected)

    @property
    def cards_added(self) -> int:
        return self._count(Ruling.ASK)

    @property
    def denied(self) -> int:
        return self._count(Ruling.DENY)

    @cached_property
    def calls(self) -> list[tuple[Call, Ruling]]:
        """The changed calls to list: first those that a person rejected, then the newest."""
        newest = [*sorted(self.rejected, reverse=True), *sorted(self.changed, reverse=True)]
        ids = list(dict.fromkeys(newest[: 2 * _MOST_LISTED]))[:_MOST_LISTED]
        found = Call.objects.in_bulk(ids)
        return [(found[pk], self.changed[pk]) for pk in ids]

    def _count(self, ruling: Ruling) -> int:
        return list(self.changed.values()).count(ruling)


def backtest(workspace: Workspace, added: Sequence[Rule]) -> Backtest:
    """Judge past calls again with `added` beside today's rules, at the level that each call had.

    All rules in `added` must have the same ruling.
    """
    trial, found = Trial(rules_in_force(workspace), added), Backtest()
    calls = Call.objects.filter(run__workspace=workspace, facts__isnull=False)
    if ANY_TOOL not in (tools := {rule.tool for rule in added}):
        calls = calls.filter(tool__in=tools)
    if all(rule.ruling == Ruling.ALLOW for rule in added):
        calls = calls.filter(verdict=Ruling.ASK)
    texts = (Cast(name, TextField()) for name in ("subject", "facts"))
    rows = calls.exclude(verdict=Ruling.DENY).values_list("pk", "verdict", "status", *texts)
    for pk, was, status, subject, facts in rows.iterator(5000):
        if (ruling := trial.ruling(subject, facts)) and ruling != was:
            found.changed[pk] = ruling
            if ruling == Ruling.ALLOW and status == CallStatus.REJECTED:
                found.rejected.append(pk)
    return found
