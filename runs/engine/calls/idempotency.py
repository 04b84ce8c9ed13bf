"""Idempotency keys across runs: of the calls that share a key, only one takes effect.

A `Claim` row records which call holds a key. Another call with that key waits until the holder has
ended, and runs only if the holder failed.
"""

from datetime import timedelta

from django.utils import timezone

from runs import locks
from runs.audit.chain import sha256
from runs.engine.jobs import Steps, lock_workspace
from runs.engine.state import call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallStatus, Claim, Request, RunStatus
from tools.core.text import storable

_RECHECK_AFTER = timedelta(seconds=1)


def get_ready(journal: Journal, call: Call) -> Steps[bool]:
    """Lock the workspace if the call has a key to claim.

    Returns False if the run was cancelled while it waited for the lock.
    """
    if not call.key:
        return True
    yield from lock_workspace()
    return journal.run.request != Request.CANCEL


def is_free(journal: Journal, call: Call, *, take: bool) -> bool:
    """Return whether the call may use its key. With `take`, also claim the key.

    If the result is False, either the call has been ended as a duplicate, or its run now sleeps
    because the key's holder has not finished.
    """
    if not (key := call.key):
        return True
    scoped_key = _scoped_key(journal.run.workspace_id, call.tool, key)
    if take:
        locks.require_workspace(journal.run.workspace_id)
    claims = Claim.objects.select_related("call")
    claim: Claim | None
    if take:
        claim, _ = claims.get_or_create(key=scoped_key, defaults={"call": call})
    else:
        claim = claims.filter(key=scoped_key).first()
    holder = claim.call if claim else call
    retrying = holder.run_id == call.run_id and holder.position == call.position
    if retrying or holder.status == CallStatus.FAILED:
        if claim and take:
            Claim.objects.filter(key=scoped_key).update(call=call)
        return True
    if holder.finished_at is None:
        journal.set_call(call, CallStatus.PROPOSED)
        journal.set_status(RunStatus.SLEEPING, wake_at=timezone.now() + _RECHECK_AFTER)
        return False
    done = holder.status == CallStatus.SUCCEEDED
    state = "has already done this" if done else "may have done this, and its outcome is unknown"
    why = f"Not run: a call of run {holder.run_id} with the key {key} {state}."
    call_fields.note_as_duplicate(call, why)
    calls.observe(journal, call, call.why, ok=done)
    return False


def is_spent(workspace_id: str, tool: str, key: str) -> bool:
    """Return whether the key is held by a call that has not failed."""
    holders = Claim.objects.filter(key=_scoped_key(workspace_id, tool, storable(key)))
    return bool(key) and holders.exclude(call__status=CallStatus.FAILED).exists()


def _scoped_key(workspace_id: str, tool: str, key: str) -> str:
    """A key applies only to one tool in one workspace."""
    return sha256(f"{workspace_id}\0{tool}\0{key}")
