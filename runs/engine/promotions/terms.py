"""What a promotion's terms require before its call may run."""

from collections.abc import Callable, Sequence

from runs.engine.jobs import Steps
from runs.engine.promotions import evidence
from runs.engine.state import call_fields
from runs.engine.state.journal import Journal
from runs.models import (
    Approval,
    Call,
    CallKind,
    OutcomeStatus,
    Promotion,
    Rule,
)
from runs.planners.base import Planner
from runs.policy import rules
from runs.policy.subject import Subject
from runs.shapes.card_details import PromotionBasis
from runs.shapes.promotion_terms import ShellArguments, Terms, command_key
from tools.core.errors import Stale


class PromotionTerms:
    """The evidence and outcome checks that a call's runbook and the rules require of it.

    For a call that has no such terms, the methods do no work.
    """

    def __init__(
        self,
        journal: Journal,
        call: Call,
        planner: Planner,
        in_force: Sequence[Rule],
        hash_workspace: Callable[[], Steps[str]],
    ) -> None:
        self.journal = journal
        self.call = call
        self.hash_workspace = hash_workspace
        self.declared = planner.terms_for(self.call)
        self.rules = {rule: Terms(**rule.promotion) for rule in in_force if rule.promotion}
        self.checks = [e.check for terms in self.rules.values() for e in terms.evidence if e.check]
        self.is_evidence = (
            self.call.kind == CallKind.EVIDENCE
            or planner.is_evidence(self.call)
            or self._is_among(self.checks)
        )
        self.basis: PromotionBasis | None = None

    def apply_to(self, subject: Subject) -> bool:
        """Return whether the call may be a promotion, or the evidence for one."""
        return bool(
            self.declared or self.is_evidence or rules.with_terms(list(self.rules), subject)
        )

    def before_it_runs(self) -> Steps[None]:
        """If the call may serve as evidence, record the state of the workspace that it checks."""
        if self.is_evidence:
            state = yield from self.hash_workspace()
            evidence.note_state(self.call, self.journal.run, state)

    def terms_are_met(self, subject: Subject, approved: Approval | None) -> Steps[bool]:
        """Return whether the call has all of its evidence. Raises Stale.

        If it does not, the call has been blocked, or a check has been proposed and runs first.
        """
        all_terms = [self.declared] if self.declared else []
        matching = [] if self._is_exempt() else rules.with_terms(list(self.rules), subject)
        all_terms += [self.rules[rule] for rule in matching]
        if not all_terms:
            return True
        if any(self.rules[r].evidence and rules.acts_beforehand(r, subject) for r in matching):
            why = "Blocked: its first parts could change what the evidence was of."
            evidence.block(self.journal, self.call, why, "Make them a call of their own.")
            return False
        wanted = list(dict.fromkeys(each for terms in all_terms for each in terms.evidence))
        state = (yield from self.hash_workspace()) if wanted else ""
        shown = approved.call_detail.promotion if approved else None
        if shown and shown.state and state and shown.state != state:
            raise Stale(["The workspace"])
        proofs = evidence.gather(self.journal, self.call, wanted, state)
        outcomes = dict.fromkeys(terms.outcome for terms in all_terms if terms.outcome)
        in_order = sorted(outcomes, key=lambda outcome: outcome.after_seconds)
        self.basis = PromotionBasis(state=state, evidence=proofs or (), outcomes=in_order)
        return proofs is not None

    def go_ahead(self) -> None:
        """Store the evidence on the call. Use this in the transaction that commits its intent."""
        if self.basis:
            call_fields.set_promotion_basis(self.call, self.basis)

    def _is_exempt(self) -> bool:
        """Return whether the rules' terms do not apply to this call.

        A rollback must not wait for evidence. The rules' own checks are exempt too, because
        otherwise each would need the others to pass first.
        """
        run = self.journal.run
        if not run.kind.watches_a_promotion:
            return self._is_among(self.checks)
        probes = [terms.outcome.check for terms in self.rules.values() if terms.outcome]
        failed = Promotion.objects.filter(watcher=run, outcome=OutcomeStatus.FAILED)
        return failed.exists() or self._is_among(probes)

    def _is_among(self, commands: Sequence[ShellArguments]) -> bool:
        key = command_key(self.call.args) if commands and self.call.tool == "shell" else None
        return any(command.key == key for command in commands)
