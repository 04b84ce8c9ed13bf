"""Short texts that change whenever a page would. The page and its socket both work them out."""

from hashlib import sha256

from runs.models import Call, Run, RunStatus
from runs.services.runs import changes


def of_tasks(run: Run) -> str:
    return _version(run.seq)


def of_changes(run: Run) -> str:
    return _version(changes.last_changed_at(run), changes.where_they_are(run), run.pruned_at)


def of_call(call: Call) -> str:
    run_status, pruned_at = Run.objects.values_list("status", "pruned_at").get(pk=call.run_id)
    return _version(
        [call.status, call.risk, call.reasons, call.verdict, call.why, call.note, call.preview],
        [call.applied_at, call.undone_at, pruned_at, run_status == RunStatus.PAUSED],
        sorted(call.approvals.values_list("pk", "status")),
        call.observations.count(),
    )


def _version(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:16]
