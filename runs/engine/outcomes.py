"""Recording what a watcher found. A watcher is the run that checks a promotion's outcome."""

from helix_operator.receipts import Outcome, Probe
from runs.engine import demotion, receipts
from runs.engine.journal import Journal
from runs.models import Call, OutcomeStatus, Promotion, Run, Topic
from runs.notifications import outbox
from runs.planners.outcome import calls_of
from tools.text import shorten


def settle(watcher: Run, status: OutcomeStatus) -> None:
    promotion = _record(watcher, status)
    if status == OutcomeStatus.FAILED:
        failed = f"The check after `{shorten(promotion.call.gist, 100)}` failed."
        page = watcher.get_absolute_url()
        outbox.post(
            promotion.run, Topic.NEEDS_PERSON, "outcome.failed", "Outcome failed", failed, page
        )
        demotion.after_a_failed_outcome(promotion.run, promotion.call)


def close(watcher: Run) -> None:
    """As a watcher ends, however it does."""
    status = Promotion.objects.get(watcher=watcher).outcome
    if status == OutcomeStatus.PENDING:
        _record(watcher, OutcomeStatus.UNKNOWN)
    elif calls_of(watcher)[1]:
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
