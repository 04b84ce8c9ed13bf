"""Suspending the earned rules behind a call that went wrong."""

from collections.abc import Collection, Iterable

from runs import locks
from runs.audit import ledger
from runs.models import HELIX, Call, DecidedBy, Rule, Ruling, Run, Topic
from runs.notifications import outbox
from runs.policy import rules
from runs.policy.subject import Subject
from runs.policy.verdict import Facts
from tools.core.text import shorten


def after_a_failed_outcome(run: Run, call: Call) -> None:
    """Suspend the earned rules that allowed the call, or would have if nobody had approved it."""
    earned = list(run.workspace.rules.filter(earned=True, suspension=""))
    covering = rules.match(earned, Subject(**call.subject)) if call.subject else None
    ids = {*_rules_that_allowed(call), *(covering.ids if covering else ())}
    _suspend(run, ids, HELIX, f"The outcome of `{shorten(call.gist, 100)}` failed.")


def after_an_undo(run: Run, calls: Iterable[Call], who: str) -> None:
    for call in calls:
        _suspend(run, _rules_that_allowed(call), who, f"{who} undid `{shorten(call.gist, 100)}`.")


def _rules_that_allowed(call: Call) -> tuple[str, ...]:
    if call.verdict != Ruling.ALLOW or call.decider is not DecidedBy.RULE or not call.facts:
        return ()
    matched = Facts(**call.facts).rules
    return matched.ids if matched else ()


def _suspend(run: Run, ids: Collection[str], who: str, why: str) -> None:
    locks.require_workspace(run.workspace_id)
    for rule in Rule.objects.filter(pk__in=ids, earned=True, suspension=""):
        Rule.objects.filter(pk=rule.pk).update(suspension=why)
        described = rules.describe(rule)
        detail = f"The rule that {rule.created_by} accepted no longer holds: {described}. {why}"
        page = f"/workspaces/{run.workspace_id}/rules/"
        about = {"rule": rule.pk}
        outbox.post(
            run, Topic.NEEDS_PERSON, "rule.suspended", "Rule suspended", detail, page, about
        )
        ledger.record(
            who, "rule.suspended", run.workspace_id, **about, description=described, why=why
        )
