"""Idempotency keys across runs: of the calls that share one, only one takes effect."""

from datetime import timedelta

from django.utils import timezone

from runs import locks
from runs.audit.chain import sha256
from runs.engine.jobs import Steps, lock_workspace
from runs.engine.state import call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallStatus, Claim, Request, RunStatus
from tools.core.text import storable

_PATIENCE = timedelta(seconds=1)


def get_ready(journal: Journal, call: Call) -> Steps[bool]:
    """Lock the workspace if the call has a key to take. False: its run was cancelled meanwhile."""
    if not call.key:
        return True
    yield from lock_workspace()
    return journal.run.request != Request.CANCEL


def is_free(journal: Journal, call: Call, *, take: bool) -> bool:
    """If it is not, the call has ended, or its run sleeps until the key's holder has."""
    if not (key := call.key):
        return True
    whole = _whole(journal.run.workspace_id, call.tool, key)
    if take:
        locks.require_workspace(journal.run.workspace_id)
    claims = Claim.objects.select_related("call")
    claim = (
        claims.get_or_create(key=whole, defaults={"call": call})[0]
        if take
        else claims.filter(key=whole).first()
    )
    holder = claim.call if claim else call
    retrying = (holder.run_id, holder.position) == (call.run_id, call.position)
    if retrying or holder.status == CallStatus.FAILED:
        if claim and take:
            Claim.objects.filter(key=whole).update(call=call)
        return True
    if holder.finished_at is None:
        journal.set_call(call, CallStatus.PROPOSED)
        journal.set_status(RunStatus.SLEEPING, wake_at=timezone.now() + _PATIENCE)
        return False
    done = holder.status == CallStatus.SUCCEEDED
    state = "has already done this" if done else "may have done this, and its outcome is unknown"
    why = f"Not run: a call of run {holder.run_id} with the key {key} {state}."
    call_fields.note_as_duplicate(call, why)
    calls.observe(journal, call, call.why, ok=done)
    return False


def is_spent(workspace_id: str, tool: str, key: str) -> bool:
    holders = Claim.objects.filter(key=_whole(workspace_id, tool, storable(key)))
    return bool(key) and holders.exclude(call__status=CallStatus.FAILED).exists()


def _whole(workspace_id: str, tool: str, key: str) -> str:
    return sha256(f"{workspace_id}\0{tool}\0{key}")
