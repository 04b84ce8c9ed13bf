"""Gathering the facts on one call of a run, for the policy's verdict."""

from runs.engine.calls.previews import CallPreview, changes_only_its_root
from runs.engine.context.permissions import Permissions
from runs.engine.promotions import outcomes
from runs.engine.state import calls
from runs.models import Autonomy, Call, Mark, Run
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
    preview: CallPreview | None = None,
    demanded: Demands | None = None,
) -> Facts:
    """`demanded` is what the call's runbook requires of its card."""
    paths = preview.paths if preview else ()
    unreviewed, review = (preview.unreviewed, preview.review) if preview else (None, None)
    rejected = calls.marked_paths(run, Mark.REJECTED) if paths else {}
    return permissions.facts(
        subject,
        assessment,
        repeats_rejected=_rejection_it_repeats(run, call),
        rejected_paths=tuple(path for path in paths if path in rejected),
        ask_again=call.ask_again,
        planned=_is_in_approved_plan(call) or outcomes.is_covered_probe(run, call),
        authority=demanded,
        stays_in_a_draft=_is_left_to_the_review(run, subject, assessment, permissions),
        leaves_with_hooks=bool(unreviewed and unreviewed.changes_git_hooks),
        has_conflicts=bool(review and review.conflicts),
    )


def _is_left_to_the_review(
    run: Run, subject: Subject, assessment: Assessment, permissions: Permissions
) -> bool:
    wants_each_step = run.step_by_step and permissions.autonomy != Autonomy.FULL
    if run.draft_id is None or wants_each_step or permissions.autonomy == Autonomy.ADVISORY:
        return False
    return changes_only_its_root(assessment, subject.risk)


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
