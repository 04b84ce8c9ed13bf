"""Finding out what a call would do, and so what its risk is."""

from dataclasses import dataclass

from runs.engine.calls.execution import Execution
from runs.engine.jobs import Steps
from runs.engine.state import call_fields
from runs.models import Approval, Autonomy, Call
from tools.base import Assessment, Effect, Forecast
from tools.changes.draft_facts import ReviewFacts, UnreviewedChanges
from tools.core.risk import Risk
from tools.core.text import shorten
from tools.invoke import Outcome


@dataclass(frozen=True)
class CallPreview:
    """What is known of a call just before its verdict."""

    assessment: Assessment
    effect: Effect
    proposed: Outcome | None  # None if only a real run can show what the call does
    pins: dict[str, str]  # the hashes of the files that the call names, by path
    forecast: Forecast | None = None
    unreviewed: UnreviewedChanges | None = None  # set for a call that leaves a draft

    @property
    def review(self) -> ReviewFacts | None:
        return self.proposed.review if self.proposed else None

    @property
    def paths(self) -> tuple[str, ...]:
        if self.proposed:
            return self.proposed.paths
        return () if self.effect is Effect.NONE else self.assessment.paths


def find_out(
    execution: Execution,
    assessment: Assessment,
    effect: Effect,
    autonomy: Autonomy,
    approved: Approval | None,
) -> Steps[CallPreview]:
    """Rehearse or forecast the call as far as is allowed, and set its risk from the result."""
    call = execution.call
    call_fields.set_risk(call, assessment.risk, assessment.reasons)
    # At advisory nothing runs before a person's consent, not even a rehearsal.
    held_back = assessment.rehearsed and autonomy == Autonomy.ADVISORY
    consented = approved or (call.consent and assessment.risk is Risk.SAFE)
    was_pinned = approved and approved.call_detail.pins
    pins: dict[str, str] = {}
    proposed: Outcome | None = None
    forecast: Forecast | None = None
    if assessment.pinned and (held_back or was_pinned or not assessment.rehearsed):
        pins = yield from execution.pin(assessment.pinned)
    if assessment.foreseeable and (approved or not _preview_needs_consent(assessment, autonomy)):
        forecast = yield from execution.foresee()
    if effect is Effect.CHANGE_SET and (consented or not held_back):
        proposed = yield from execution.propose()
        if proposed.interrupted or proposed.refused:
            execution.conclude(proposed)
        else:
            _set_risk_from_changes(call, assessment, proposed)
    if forecast:
        risk = max([Risk(call.risk), *(finding.risk for finding in forecast.findings)])
        reasons = [*(finding.reason for finding in forecast.findings), *call.reasons]
        call_fields.set_risk(call, risk, reasons)
    unreviewed = None
    if execution.journal.run.draft_id and _leaves_a_draft(call, assessment):
        unreviewed = yield from execution.unreviewed_changes()
    return CallPreview(assessment, effect, proposed, pins, forecast, unreviewed)


def changes_only_its_root(assessment: Assessment, risk: Risk) -> bool:
    """Whether all of a call's risk lies in what it does to the files that the run works on."""
    reaches_out = assessment.outside or assessment.connections or assessment.unconfined
    return assessment.stays_inside and risk in (Risk.WRITE, Risk.DESTRUCTIVE) and not reaches_out


def _leaves_a_draft(call: Call, assessment: Assessment) -> bool:
    risk = Risk(call.risk)
    only_reads_it = risk is Risk.SAFE and assessment.reach is None
    if call.finished_at or assessment.merges_a_draft or only_reads_it:
        return False
    return not changes_only_its_root(assessment, risk)


def _set_risk_from_changes(call: Call, parsed: Assessment, proposed: Outcome) -> None:
    """Replace the risk that parsing suggested with the risk of what the call would change."""
    floor = parsed.floor or parsed.risk
    risk = max([floor, *(finding.risk for finding in proposed.findings)])
    reasons = [f"It {finding.reason}." for finding in proposed.findings]
    if parsed.rehearsed and not proposed.change_set:
        reasons = ["Rehearsed, it changed nothing."]
    if proposed.exit_code:
        reasons.insert(0, f"It ends with exit code {proposed.exit_code}.")
    elif not proposed.ok and not parsed.rehearsed:
        reasons.insert(0, f"It will fail: {shorten(proposed.output, 200)}")
    still_as_parsed = parsed.risk.always_asks and risk.always_asks
    if still_as_parsed or (parsed.rehearsed and floor > Risk.SAFE):
        reasons += parsed.reasons
    call_fields.set_risk(call, risk, reasons)
    call_fields.set_preview(call, proposed)


def _preview_needs_consent(assessment: Assessment, autonomy: Autonomy) -> bool:
    """A forecast runs a program too, perhaps with the call's secrets or with no sandbox."""
    return (
        autonomy == Autonomy.ADVISORY
        or assessment.risk is Risk.SECRET
        or assessment.outside
        or assessment.private_files is not None
        or bool(assessment.unconfined)
    )
