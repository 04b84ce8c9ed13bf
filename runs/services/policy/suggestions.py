"""Suggesting rules from people's approvals. Only an owner can save a suggested rule."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from runs.engine.context.permissions import rules_in_force
from runs.errors import Conflict
from runs.models import (
    Approval,
    Autonomy,
    Call,
    CallStatus,
    CardKind,
    Choice,
    DecidedBy,
    Decision,
    OutcomeStatus,
    Rule,
    Ruling,
    Workspace,
)
from runs.policy import earning, rules
from runs.policy.replay import rejudge
from runs.policy.subject import Subject
from runs.services.access import Actor, find
from runs.services.policy.backtests import Backtest, backtest

APPROVALS_NEEDED = 5
_MOST_SUGGESTED = 10
_MOST_WEIGHED = 5000


@dataclass(frozen=True)
class Suggestion:
    rules: Sequence[Rule]  # a command with several parts needs one for each
    approvals: int
    backtest: Backtest

    @property
    def rule(self) -> Rule:
        return self.rules[0]


def listing(*, actor: Actor, workspace_id: str) -> list[Suggestion]:
    """Return the suggestions, those with the most approvals first."""
    workspace = find(actor, Workspace, workspace_id)
    in_force = rules_in_force(workspace)
    found: list[Suggestion] = []
    for calls in sorted(_approved_by_kind(workspace, in_force), key=len, reverse=True):
        if len(calls) < APPROVALS_NEEDED or len(found) == _MOST_SUGGESTED:
            break
        added = _new(earning.narrowest(list(map(_subject, calls))), in_force)
        if added and sum(_allowed(call, [*in_force, *added]) for call in calls) >= APPROVALS_NEEDED:
            found.append(Suggestion(added, len(calls), backtest(workspace, added)))
    return [suggestion for suggestion in found if not suggestion.backtest.rejected]


def for_card(*, actor: Actor, approval_id: str) -> Suggestion:
    """Return the rules that "always allow this" would add for the card."""
    card = find(actor, Approval, approval_id)
    call, workspace = card.call, card.run.workspace
    in_force = rules_in_force(workspace)
    if call and card.kind == CardKind.CALL and earning.kind_of(_subject(call)):
        added = _new(earning.for_its_kind(_subject(call)), in_force)
        if added and _allowed(call, [*in_force, *added]):
            return Suggestion(added, 0, backtest(workspace, added))
    raise Conflict("No new rule would let such a call go without a card.")


def _approved_by_kind(workspace: Workspace, in_force: Sequence[Rule]) -> list[list[Call]]:
    """Group the approved calls that would still ask today by their kind.

    An undo restarts the count for a kind. A rejection or a failed outcome excludes the kind.
    """
    decided = Decision.objects.filter(approval__call=OuterRef("pk"), approval__kind=CardKind.CALL)
    approved = decided.filter(choice__in=(Choice.APPROVE, Choice.APPROVE_FOR_RUN))
    edited = Decision.objects.filter(
        approval__run=OuterRef("run"),
        approval__call__position=OuterRef("position"),
        choice=Choice.EDIT,
    )
    calls = Call.objects.filter(run__workspace=workspace, subject__isnull=False).order_by("-pk")
    calls = calls.only("subject", "facts", "created_at", "undone_at")
    wrong = Q(status=CallStatus.REJECTED) | Q(promotion__outcome=OutcomeStatus.FAILED)
    barred = {part for call in calls.filter(wrong) for part in earning.kind_of(_subject(call))}
    undone = calls.exclude(undone_at=None).order_by("undone_at")
    since = {earning.kind_of(_subject(call)): call.undone_at for call in undone}
    kinds: dict[Hashable, list[Call]] = defaultdict(list)
    for call in calls.filter(Exists(approved), ~Exists(edited), consent__isnull=False)[
        :_MOST_WEIGHED
    ]:
        kind = earning.kind_of(_subject(call))
        counts = call.created_at >= (since.get(kind) or call.created_at)
        if kind and barred.isdisjoint(kind) and counts and not _allowed(call, in_force):
            kinds[kind].append(call)
    return list(kinds.values())


def _subject(call: Call) -> Subject:
    return Subject.model_validate(call.subject)


def _allowed(call: Call, given: Sequence[Rule]) -> bool:
    """Whether a rule would allow the call at `semi`, ignoring the run's history.

    `semi` is the lowest level at which a rule can allow anything.
    """
    afresh = {"autonomy": Autonomy.SEMI, "ask_again": "", "rejected_paths": (), "planned": False}
    ruled = rejudge(call.subject or {}, call.facts or {}, given, **afresh)
    return ruled.ruling == Ruling.ALLOW and ruled.by is DecidedBy.RULE


def _new(added: Sequence[Rule], in_force: Sequence[Rule]) -> list[Rule]:
    known = set(map(rules.describe, in_force))
    return [rule for rule in added if rules.describe(rule) not in known]
