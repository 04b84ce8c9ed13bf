"""Gathering the facts on one call of a run, for the policy's verdict."""

from collections.abc import Sequence

from runs.engine.context.permissions import Permissions
from runs.engine.promotions import outcomes
from runs.engine.state import calls
from runs.models import Call, Mark, Run
from runs.policy.subject import Subject
from runs.policy.verdict import Facts
from runs.shapes.demands import Demands
from tools.base import Assessment
from tools.core.risk import Risk


def facts_on(
    run: Run,
    call: Call,
    subject: Subject,
    assessment: Assessment,
    permissions: Permissions,
    *,
    paths: Sequence[str] = (),
    demanded: Demands | None = None,
) -> Facts:
    """`paths` are those that it changes. `demanded` is what its runbook requires of its card."""
    rejected = calls.marked_paths(run, Mark.REJECTED) if paths else {}
    return permissions.facts(
        subject,
        assessment,
        repeats_rejected=_rejection_it_repeats(run, call),
        rejected_paths=tuple(path for path in paths if path in rejected),
        ask_again=call.ask_again,
        planned=_is_in_approved_plan(call) or outcomes.is_covered_probe(run, call),
        authority=demanded,
    )


def _is_in_approved_plan(call: Call) -> bool:
    task = call.task
    if task is None:
        return False
    within_its_risk = bool(task.covered_risk) and Risk(call.risk) <= Risk(task.covered_risk)
    return within_its_risk or call.fingerprint in task.covered_calls


def _rejection_it_repeats(run: Run, call: Call) -> str:
    """What a model was told when this same call was last rejected."""
    if not run.just_rejected or not call.by_model or call.consent_id:
        return ""
    same = run.calls.filter(pk=run.just_rejected, fingerprint=call.fingerprint)
    return same.values_list("note", flat=True).first() or ""
