"""Making calls, finding the next one, and ending them."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from runs.engine.state import call_fields, progress
from runs.engine.state.journal import Journal
from runs.models import (
    Attachment,
    Call,
    CallKind,
    CallStatus,
    Mark,
    Observation,
    PathMark,
    Run,
    Turn,
    statements,
)
from runs.models.base import new_id
from runs.planners import controls
from runs.planners.base import Proposal
from tools.core.attached import Attached
from tools.core.text import UNSTORABLE, storable, storable_json
from tools.invoke import Outcome

_NEXT = statements.Query(
    lambda run: _to_be_made().filter(run=run).order_by("position", "-number")[:1]
)
_MARKED = statements.Query(
    lambda run, mark: (
        PathMark.objects.filter(run=run, mark=mark).order_by("id").values_list("path", "content")
    )
)


def propose(journal: Journal, proposal: Proposal, turn: Turn | None) -> Call:
    args = storable_json(proposal.args)
    # Characters that cannot be stored were escaped. Running the call with the escaped arguments
    # would do something that nobody asked for, so it is marked as flawed.
    mangled = f"An argument {UNSTORABLE}" if args != proposal.args else ""
    number, is_a_control = _next_number(journal.run), proposal.tool in controls.ALL
    call = statements.new(
        Call,
        run_id=journal.run.pk,
        turn_id=turn and turn.pk,
        number=number,
        position=number,
        kind=proposal.kind or (CallKind.CONTROL if is_a_control else CallKind.TOOL),
        ref=proposal.ref,
        tool=proposal.tool,
        args=args,
        flaw=storable(proposal.flaw) or mangled,
        is_retry=proposal.is_retry,
        ask_again=proposal.ask,
        not_before=timezone.now() + timedelta(seconds=proposal.delay) if proposal.delay else None,
    )
    statements.insert(call)
    return call


def derive(journal: Journal, origin: Call, **fields: Any) -> Call:
    """Create a call on behalf of `origin`, such as a retry. It runs before other open calls."""
    inherited = {
        name: getattr(origin, name) for name in ("task", "turn_id", "kind", "tool", "args")
    }
    return Call.objects.create(
        run=journal.run,
        number=_next_number(journal.run),
        position=origin.position,
        **inherited | fields,
    )


def next_call(run: Run, after: Call | None = None) -> Call | None:
    # Calls run in order, so no call is open once the newest has finished.
    if after and after.finished_at and after.position == run.last_call:
        return None
    return _NEXT.first(run.pk)


def observe(
    journal: Journal,
    call: Call,
    output: str,
    *,
    ok: bool,
    remark: str = "",
    exit_code: int | None = None,
    status: CallStatus | None = None,
    changed: Sequence[str] = (),
    images: Sequence[Attached] = (),
) -> None:
    """End a call with its result."""
    output = storable(output)
    seen = statements.new(
        Observation, call_id=call.pk, ok=ok, output=output, remark=remark, exit_code=exit_code
    )
    seen.attachments = [_keep(journal.run, image).file for image in images]
    statements.insert(seen)
    journal.run.crashes = 0
    status = status or (CallStatus.SUCCEEDED if ok else CallStatus.FAILED)
    ran = call.kind != CallKind.CONTROL and (ok or exit_code is not None)
    # Another image is another result, even if the words beside it are the same.
    result = output + "".join(image.content for image in images)
    progress.note_result(journal.run, call, result, ok=ok, ran=ran)
    journal.set_call(call, status, output=output, changed=changed)


def note_changes(run: Run, call: Call, outcome: Outcome) -> None:
    """Note that the outcome's change set has taken effect."""
    call_fields.note_as_applied(call, outcome)
    run.state = f"{int(run.state, 16) ^ outcome.shift:016x}"


def transcript_of(check: Call) -> str:
    """A check's command and what it printed."""
    return f"$ {check.args['command']}\n{check.last_result()}"


def drop_open_calls(journal: Journal, note: str) -> None:
    for call in _to_be_made().filter(run=journal.run).order_by("position", "-number"):
        call_fields.set_note(call, note)
        journal.set_call(call, CallStatus.CANCELLED)


def drop_reported_calls(journal: Journal) -> None:
    """End the calls that a hosted agent has begun, once it can no longer report on them."""
    for call in journal.run.calls.filter(finished_at=None, kind=CallKind.REPORTED):
        call_fields.set_note(call, "The agent reported no result.")
        journal.set_call(call, CallStatus.CANCELLED)


def mark_paths(run: Run, mark: Mark, paths: Mapping[str, str]) -> None:
    """Mark paths for a run and its children alike, so that delegating cannot evade a rejection."""
    family = run.root_id or run.pk
    PathMark.objects.bulk_create(
        PathMark(run_id=family, mark=mark, path=path, content=content)
        for path, content in paths.items()
    )


def marked_paths(run: Run, mark: Mark) -> dict[str, str]:
    return dict(_MARKED.rows(run.root_id or run.pk, mark.value))


def _to_be_made() -> QuerySet[Call]:
    return Call.objects.filter(finished_at=None).exclude(kind=CallKind.REPORTED)


def _keep(run: Run, image: Attached) -> Attachment:
    pk = new_id()
    file = image.model_dump() | {"id": pk}
    return Attachment.objects.create(pk=pk, workspace_id=run.workspace_id, file=file)


def _next_number(run: Run) -> int:
    run.last_call += 1
    return run.last_call
