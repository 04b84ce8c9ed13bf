"""The evidence for a promotion: checks that passed on exactly this state of the workspace.

A call counts as evidence only if the controller hashed the workspace before the call ran, and then
saw it exit with 0.
"""

import os
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from helix_operator.receipts import Proof
from runs.audit.chain import sha256
from runs.engine.state import call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, DecidedBy, Ruling, Run
from runs.policy.verdict import Verdict
from runs.shapes import events
from runs.shapes.promotion_terms import CommandKey, Evidence, command_key
from tools.core.text import head_and_tail

_MOST_ATTEMPTS = 3  # for each check, between two cards


def note_state(call: Call, run: Run, state: str) -> None:
    """Record the workspace's state just before a call that may serve as evidence runs."""
    where = run.folder / str(call.args.get("cwd") or "")  # an outside agent names its own
    if os.path.realpath(where) == str(run.folder):
        call_fields.note_checked_state(call, _claim(run, command_key(call.args), state))


def gather(
    journal: Journal, call: Call, wanted: Sequence[Evidence], state: str
) -> list[Proof] | None:
    """Return a proof for each piece of evidence that is wanted.

    If one is missing, return None. The call has then been blocked, or the missing check has been
    proposed and runs first.
    """
    run = journal.run
    proofs = [_proof(run, each, state) for each in wanted]
    missing = next((each for each, proof in zip(wanted, proofs, strict=True) if not proof), None)
    if missing is None:
        return list(filter(None, proofs))
    assert missing.check
    if obstacle := _obstacle(run, call, missing, len(wanted)):
        block(journal, call, f"Blocked: there is no fresh evidence {missing.name!r}.", obstacle)
        return None
    if not call.consent_id:
        call_fields.forget_preview(call)
    journal.set_call(call, CallStatus.PROPOSED)
    journal.emit(events.EvidenceWanted(call=call.pk, name=missing.name))
    calls.derive(journal, call, kind=CallKind.EVIDENCE, tool="shell", args=missing.check.stored())
    return None


def block(journal: Journal, call: Call, why: str, detail: str) -> None:
    call_fields.set_verdict(call, Verdict(Ruling.DENY, DecidedBy.EVIDENCE, why))
    call_fields.forget_preview(call)
    calls.observe(journal, call, f"{why} {detail}", ok=False, status=CallStatus.DENIED)


def _claim(run: Run, key: CommandKey, state: str) -> str:
    return sha256("\0".join([run.workspace_id, state, *key]))[:32]


def _proof(run: Run, wanted: Evidence, state: str) -> Proof | None:
    """Return a proof from the check's latest result on this state, in any run of the workspace."""
    assert wanted.check
    alike = Call.objects.filter(
        proves=_claim(run, wanted.check.key, state), checked_at__isnull=False
    )
    for call in alike.select_related("run").order_by("-checked_at")[:20]:
        seen = list(call.observations.all())
        reported = not call.run.kind.helix_runs_its_calls
        if reported and (call.run.conversation_id != run.conversation_id or len(seen) < 2):
            continue  # an outside agent's report counts only in its own conversation
        if not reported and not (seen and seen[-1].exit_code is not None):
            continue  # it never ran to its end
        assert call.checked_at
        # A rehearsal may have waited at a card long after it passed.
        at = (
            seen[-1].at
            if reported
            else min(seen[-1].at, call.checked_at + timedelta(seconds=call.seconds))
        )
        if not seen[-1].ok or (timezone.now() - at).total_seconds() > wanted.max_age_seconds:
            return None
        return Proof(
            name=wanted.name,
            command=wanted.check.command,
            call=call.pk,
            source="reported" if reported else "observed",
            passed_at=at,
            max_age_seconds=wanted.max_age_seconds,
        )
    return None


def _obstacle(run: Run, call: Call, missing: Evidence, count: int) -> str:
    """Return the reason why the check cannot be run now, or "" if it can."""
    assert missing.check
    if not run.kind.helix_runs_its_calls:
        return (
            f"Run exactly `{missing.check.command}`, report that it passed, and ask again. "
            "A check whose result is unknown, such as one in the background, does not count."
        )
    tried = run.calls.filter(position=call.position, kind=CallKind.EVIDENCE, number__gt=call.number)
    last = tried.order_by("number").last()
    if last and last.status != CallStatus.SUCCEEDED:
        return f"Its check did not pass.\n{head_and_tail(calls.transcript_of(last), 8000)}"
    since = call.approvals.order_by("seq").values_list("created_at", flat=True).last()
    if tried.filter(created_at__gte=since or call.created_at).count() >= _MOST_ATTEMPTS * count:
        return "Each time that it passes, the workspace has changed or another check is too old."
    return ""
