"""What follows a promotion: its receipt, and a watcher, which is a run that checks its outcome."""

from collections.abc import Sequence

from helix_operator.receipts import Outcome, Probe
from runs.engine.context.assessing import fingerprints_of_command
from runs.engine.promotions import receipts, suspension
from runs.engine.state import new_run
from runs.engine.state.journal import Journal
from runs.models import (
    OUTCOME,
    Call,
    Conversation,
    OutcomeStatus,
    Promotion,
    Run,
    Topic,
)
from runs.notifications import outbox
from runs.planners.outcome import calls_of
from runs.shapes.card_details import PromotionBasis
from runs.shapes.promotion_terms import OutcomeCheck
from tools.core.text import shorten


def conclude_promotion(journal: Journal, call: Call) -> None:
    """If the call is a finished promotion, issue or update its receipt and start its watcher."""
    if call.grounds is None or call.finished_at is None:
        return
    basis = PromotionBasis(**call.grounds)
    promotion = Promotion.objects.filter(call=call).first() or Promotion(call=call, run=journal.run)
    if (
        basis.outcomes
        and receipts.result_of(journal.run, call) == "succeeded"
        and not promotion.watcher_id
    ):
        promotion.watcher = _start_watcher(journal.run, call, basis.outcomes)
        promotion.outcome = OutcomeStatus.PENDING
    receipts.issue(journal, promotion, call, basis.state, basis.evidence)


def is_covered_probe(run: Run, call: Call) -> bool:
    """Return whether the call is an outcome check that a person approved with the promotion."""
    return run.kind.watches_a_promotion and call.args in run.inputs["approved"]


def _start_watcher(run: Run, call: Call, outcomes: Sequence[OutcomeCheck]) -> Run:
    """Start the watcher in a conversation of its own, so that it holds up no later run."""
    title = shorten(f"Outcome of {call.task.title if call.task else call.gist}", 120)
    level = Conversation.objects.values("autonomy", "threshold").get(pk=run.conversation_id)
    watcher = new_run.make(
        run.workspace,
        cause=run,
        planner=OUTCOME,
        title=title,
        connections=run.connections,
        inputs={
            "outcomes": [each.stored() for each in outcomes],
            "approved": [each.check.stored() for each in outcomes if _was_shown(call, each)],
        },
    )
    new_run.begin(watcher, run.workspace.conversations.create(title=title, **level))
    return watcher


def _was_shown(call: Call, outcome: OutcomeCheck) -> bool:
    on_its_card = call.consent.call_detail.promotion if call.consent else None
    if on_its_card and outcome in on_its_card.outcomes:
        return True
    marks = fingerprints_of_command(outcome.check.stored())
    return bool(call.task and marks.intersection(call.task.covered_calls))


def settle(watcher: Run, status: OutcomeStatus) -> None:
    """Record a watcher's finding. A failure notifies people and suspends earned rules."""
    promotion = _record(watcher, status)
    if status == OutcomeStatus.FAILED:
        failed = f"The check after `{shorten(promotion.call.gist, 100)}` failed."
        page = watcher.get_absolute_url()
        outbox.post(
            promotion.run, Topic.NEEDS_PERSON, "outcome.failed", "Outcome failed", failed, page
        )
        suspension.after_a_failed_outcome(promotion.run, promotion.call)


def close(watcher: Run) -> None:
    """Bring the receipt up to date when a watcher ends, for whatever reason."""
    status = Promotion.objects.get(watcher=watcher).outcome
    if status == OutcomeStatus.PENDING:
        _record(watcher, OutcomeStatus.UNKNOWN)
        return
    _, rollback = calls_of(watcher)
    if rollback:
        _record(watcher, OutcomeStatus(status))


def _record(watcher: Run, status: OutcomeStatus) -> Promotion:
    probes, rollback = calls_of(watcher)
    found = {"checks": list(map(_probe, probes)), "rollback": rollback and _probe(rollback)}
    with Journal.open(watcher.watched.run_id) as journal:
        promotion = Promotion.objects.get(watcher=watcher)
        receipts.note_outcome(
            journal, promotion, Outcome.model_validate({"status": status, **found})
        )
    return promotion


def _probe(call: Call) -> Probe:
    assert call.finished_at
    exit_code = call.observations.values_list("exit_code", flat=True).last()
    command = str(call.args.get("command"))
    return Probe(command=command, status=call.status, exit_code=exit_code, at=call.finished_at)
