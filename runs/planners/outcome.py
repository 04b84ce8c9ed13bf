"""The planner that checks a promotion's outcome, and proposes its rollback if that fails."""

from django.utils import timezone

from runs.models import Call, CallKind, CallStatus, OutcomeStatus, Run
from runs.planners.base import Planner, Proposal, Reply, Scene
from runs.planners.controls import Ask, Fail, Finish, Settle, StartWatching
from runs.shapes.promotion_terms import OutcomeCheck, command_key
from tools.core.text import shorten

_ENDED = (CallStatus.SUCCEEDED, CallStatus.FAILED, CallStatus.DENIED)


class OutcomePlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.checks = [OutcomeCheck(**each) for each in run.inputs["outcomes"]]

    def propose(self, scene: Scene) -> Reply:
        if not self.run.last_call:
            return Reply([Proposal(StartWatching.name)])
        probes, rollback = calls_of(self.run)
        status = _status(probes[-1], self.checks[len(probes) - 1]) if probes else OutcomeStatus.HELD
        if status == OutcomeStatus.HELD and len(probes) < len(self.checks):
            due = self.checks[len(probes)]
            left = due.after_seconds - (timezone.now() - self.run.created_at).total_seconds()
            return Reply([Proposal("shell", due.check.stored(), delay=max(left, 0))])
        if not self.run.calls.filter(tool=Settle.name).exists():
            return Reply([Proposal(Settle.name, {"status": status})])
        if status == OutcomeStatus.HELD:
            return Reply([Proposal(Finish.name, {"summary": "The outcome held."})])
        return Reply([self._recourse(status, probes, rollback)])

    def _recourse(self, status: str, probes: list[Call], rollback: Call | None) -> Proposal:
        output = "".join(seen.output for seen in probes[-1].observations.reverse()[:1])
        lead = "The outcome failed" if status == OutcomeStatus.FAILED else "The outcome is unknown"
        said = (
            f"{lead}: `{shorten(probes[-1].gist, 100)}` {probes[-1].status}. {shorten(output, 500)}"
        )
        declared = self.checks[len(probes) - 1].rollback
        if rollback:
            return Proposal(Fail.name, {"summary": f"{said}\n\nIts rollback {rollback.status}."})
        if declared and status == OutcomeStatus.FAILED:
            return Proposal("shell", declared.stored(), ask=f"This is the rollback. {said}")
        if self.run.calls.filter(tool=Ask.name, status=CallStatus.SUCCEEDED).exists():
            return Proposal(Fail.name, {"summary": said})
        return Proposal(Ask.name, {"question": f"{said}\n\nAnswer once you have seen to it."})


def calls_of(watcher: Run) -> tuple[list[Call], Call | None]:
    """Return the watcher's finished checks, and its rollback if that has finished."""
    settled = watcher.calls.filter(tool=Settle.name).values_list("number", flat=True).first()
    ended = list(watcher.calls.filter(kind=CallKind.TOOL, status__in=_ENDED).order_by("number"))
    probes = [call for call in ended if settled is None or call.number < settled]
    return probes, ended[-1] if len(ended) > len(probes) else None


def _status(probe: Call, declared: OutcomeCheck) -> OutcomeStatus:
    if command_key(probe.args) != declared.check.key:  # a person edited it
        return OutcomeStatus.UNKNOWN
    exit_code = probe.observations.values_list("exit_code", flat=True).last()
    if probe.status == CallStatus.SUCCEEDED and exit_code == 0:
        return OutcomeStatus.HELD
    ran = probe.status == CallStatus.FAILED and probe.started_at
    return OutcomeStatus.FAILED if ran else OutcomeStatus.UNKNOWN
