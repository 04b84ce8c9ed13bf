"""A call that has terms: what they ask before it runs, and what follows once it has."""

from collections.abc import Sequence
from contextlib import suppress

from runs.engine import call_fields, evidence, lifecycle, receipts
from runs.engine.execution import Execution
from runs.engine.jobs import Steps
from runs.engine.journal import Journal
from runs.engine.judgement import fingerprints_of_command
from runs.engine.new_run import new_run
from runs.errors import Conflict
from runs.models import (
    ACTIVE,
    OUTCOME,
    Approval,
    Call,
    CallKind,
    Conversation,
    OutcomeStatus,
    Promotion,
    Rule,
    Run,
)
from runs.planners.base import Planner
from runs.policy import rules
from runs.policy.subject import Subject
from runs.shapes import events
from runs.shapes.card_details import Grounds
from runs.terms import Command, CommandKey, OutcomeCheck, Terms, command_key
from tools.errors import Stale
from tools.text import shorten


class Promoter:
    """The terms that a call's runbook and the rules put on it. Without any, it costs nothing."""

    def __init__(self, execution: Execution, planner: Planner, in_force: Sequence[Rule]) -> None:
        self.execution, self.call = execution, execution.call
        self.declared = planner.terms_for(self.call)
        self.rules = {rule: Terms(**rule.promotion) for rule in in_force if rule.promotion}
        self.checks = [e.check for terms in self.rules.values() for e in terms.evidence if e.check]
        self.is_evidence = (
            self.call.kind == CallKind.EVIDENCE
            or planner.is_evidence(self.call)
            or self._is_among(self.checks)
        )
        self.grounds: Grounds | None = None

    def before_it_runs(self) -> Steps[None]:
        if self.is_evidence:
            state = yield from self.execution.state()
            evidence.note_state(self.call, self.execution.journal.run, state)

    def has_grounds(self, subject: Subject, approved: Approval | None) -> Steps[bool]:
        """If not, the call is blocked or a check goes first. Raises Stale."""
        every = [self.declared] if self.declared else []
        matching = [] if self._is_exempt() else rules.with_terms(list(self.rules), subject)
        every += [self.rules[rule] for rule in matching]
        if not every:
            return True
        if any(self.rules[r].evidence and rules.acts_beforehand(r, subject) for r in matching):
            why = "Blocked: its first parts could change what the evidence was of."
            evidence.block(self.execution.journal, self.call, why, "Make them a call of their own.")
            return False
        wanted = list(dict.fromkeys(each for terms in every for each in terms.evidence))
        state = (yield from self.execution.state()) if wanted else ""
        shown = approved.call_detail.promotion if approved else None
        if shown and shown.state and state and shown.state != state:
            raise Stale(["The workspace"])
        proofs = evidence.gather(self.execution.journal, self.call, wanted, state)
        outcomes = dict.fromkeys(terms.outcome for terms in every if terms.outcome)
        in_order = sorted(outcomes, key=lambda outcome: outcome.after_seconds)
        self.grounds = Grounds(state=state, evidence=proofs or (), outcomes=in_order)
        return proofs is not None

    def go_ahead(self) -> None:
        """In the transaction of the call's intent."""
        if self.grounds:
            call_fields.set_grounds(self.call, self.grounds)

    def _is_exempt(self) -> bool:
        """A rollback must not wait for evidence, and the rules' checks would need each other."""
        run = self.execution.journal.run
        if not run.kind.watches_a_promotion:
            return self._is_among(self.checks)
        probes = [terms.outcome.check for terms in self.rules.values() if terms.outcome]
        failed = Promotion.objects.filter(watcher=run, outcome=OutcomeStatus.FAILED)
        return failed.exists() or self._is_among(probes)

    def _is_among(self, commands: Sequence[Command]) -> bool:
        key = command_key(self.call.args) if commands and self.call.tool == "shell" else None
        return any(command.key == key for command in commands)


def conclude(journal: Journal, call: Call) -> None:
    """For any call that has got a result, or a better one."""
    if call.grounds is None or call.finished_at is None:
        return
    grounds = Grounds(**call.grounds)
    promotion = Promotion.objects.filter(call=call).first() or Promotion(call=call, run=journal.run)
    if (
        grounds.outcomes
        and receipts.result_of(journal.run, call) == "succeeded"
        and not promotion.watcher_id
    ):
        promotion.watcher = _start_watcher(journal.run, call, grounds.outcomes)
        promotion.outcome = OutcomeStatus.PENDING
    receipts.issue(journal, promotion, call, grounds.state, grounds.evidence)


def supersede_earlier(watcher: Run) -> None:
    """Their checks would now judge this promotion, and their rollbacks take it back twice."""

    def checks_of(run: Run) -> set[CommandKey]:
        return {OutcomeCheck(**each).check.key for each in run.inputs["outcomes"]}

    earlier = watcher.workspace.runs.filter(
        planner=OUTCOME, status__in=ACTIVE, created_at__lt=watcher.created_at
    )
    for other in list(earlier):
        if checks_of(other) & checks_of(watcher):
            with Journal.open(other.pk) as journal, suppress(Conflict):
                journal.emit(events.Warned(text="A later promotion has taken this one's place."))
                lifecycle.cancel(journal)


def is_covered_probe(run: Run, call: Call) -> bool:
    """Whether it checks an outcome, as a person saw and approved with the promotion."""
    return run.kind.watches_a_promotion and call.args in run.inputs["approved"]


def _start_watcher(run: Run, call: Call, outcomes: Sequence[OutcomeCheck]) -> Run:
    """In a conversation of its own, so that it holds up no later run."""
    title = shorten(f"Outcome of {call.task.title if call.task else call.gist}", 120)
    level = Conversation.objects.values("autonomy", "threshold").get(pk=run.conversation_id)
    watcher = new_run(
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
    lifecycle.begin(watcher, run.workspace.conversations.create(title=title, **level))
    return watcher


def _was_shown(call: Call, outcome: OutcomeCheck) -> bool:
    on_its_card = call.consent.call_detail.promotion if call.consent else None
    if on_its_card and outcome in on_its_card.outcomes:
        return True
    marks = fingerprints_of_command(outcome.check.stored())
    return bool(call.task and marks.intersection(call.task.covered_calls))
