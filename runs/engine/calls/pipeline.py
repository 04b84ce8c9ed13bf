"""The pipeline that every call takes, whoever proposed it. There is no second one.

1. The arguments are validated (`advance`).
2. Grants and deny rules are checked, and the budget is charged (`_admit`).
3. The tool assesses the call: its risk, and a preview of its effect (`previews`).
4. The policy gives its verdict (`_decide`). A promotion's evidence is gathered just before.
5. If the verdict is to ask, a card opens (`consent`).
6. The intent is committed (`execution`).
7. The tool executes.
8. The observation is committed.
9. The task is evaluated, when the planner says that it is done (`runs.engine.planning.controls`).

After an approval, the call starts again at step 1. If its card showed a change set, steps 3 to 5
are then left out, so that exactly that change set is applied.
"""

from functools import partial

from runs.data import storage
from runs.engine.calls import (
    consent,
    edits,
    idempotency,
    merges,
    missing_connections,
    previews,
    publishing,
    staleness,
)
from runs.engine.calls.execution import Execution
from runs.engine.calls.facts import facts_on
from runs.engine.calls.files_seen import seen_before
from runs.engine.calls.previews import CallPreview
from runs.engine.context.assessing import tool_for
from runs.engine.context.changes import standing_change_sets
from runs.engine.context.permissions import permissions_in, what_saved_a_card
from runs.engine.context.tool_context import attachment_at, context_in
from runs.engine.drafts import agent_start, processes, reviews
from runs.engine.jobs import Steps
from runs.engine.promotions import outcomes
from runs.engine.promotions.terms import PromotionTerms
from runs.engine.state import budgets, call_fields, calls, first_call, tasks
from runs.engine.state.journal import Journal
from runs.models import (
    Approval,
    Autonomy,
    Call,
    CallKind,
    CallStatus,
    CardKind,
    DecidedBy,
    Phase,
    Request,
    Ruling,
)
from runs.planners.base import Planner
from runs.planners.model.prompts import READ_ONLY
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.base import Assessment, Effect, Tool
from tools.core.errors import Interrupted, Refused, Stale
from tools.core.risk import Risk
from tools.hosted.questions import permission_tool

_MOST_ATTEMPTS = 20  # an attempt is lost only if someone else changes the same files meanwhile
_FAILS_HARMLESSLY = Verdict(Ruling.ALLOW, DecidedBy.NO_EFFECT, "It fails, and changes nothing.")
_EDITED = Verdict(Ruling.ALLOW, DecidedBy.EDIT, "A person wrote it, on a card that covers it.")
_NO_PLAN = Verdict(Ruling.DENY, DecidedBy.NO_PLAN, "Before there is a plan, a model only reads.")


def advance(journal: Journal, call: Call, planner: Planner, created: dict[str, str]) -> Steps[None]:
    """Take a call as far as it can go now. `created` are the files that the run has made."""
    try:
        execution = execution_of(journal, call, created)
        if call.phase is Phase.COMMITTED:
            # The intent is stored, so it no longer matters what the arguments look like now.
            steps = _recover(execution)
        else:
            assessment = yield from execution.assess()  # step 1
            if journal.run.request:  # a pause or a cancel that came meanwhile goes first
                return
            steps = Pipeline(execution, assessment, planner).run()
    except Interrupted as stopped:
        if journal.run.request != Request.CANCEL and not journal.draining:
            calls.observe(journal, call, f"The call could not be assessed. {stopped}", ok=False)
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
    else:
        try:
            yield from steps
        except publishing.Setback as setback:
            # The next review is made with a new `merge` tool, which knows what has been pushed.
            staleness.start_over(journal, call, Stale(["The pull request"], str(setback)))
            journal.set_call(call, CallStatus.PROPOSED)
        outcomes.conclude_promotion(journal, call)


def _recover(execution: Execution) -> Steps[None]:
    call = execution.call
    if call.pushes and call.consent:
        return publishing.carry_out(execution, call.consent)
    return execution.recover()


def execution_of(journal: Journal, call: Call, created: dict[str, str]) -> Execution:
    """Find the call's tool, and build its context. Raises Refused."""
    if call.flaw:
        raise Refused(call.flaw)
    run, is_a_merge = journal.run, call.kind == CallKind.MERGE
    # A merge is the one call that a run in a draft makes on the workspace's own folder.
    root = None if is_a_merge else run.draft_id
    context = context_in(root, permissions_in(journal).workspace, run)
    if root and not processes.any_running_in(root):
        context.shared_loopback = None  # a process has its row first, so the keeper is not asked
    context.created = created
    context.attached = attachment_at(run, call.args.get("path"))
    context.show_output = partial(storage.write_live, call.run_id, call.pk)
    return Execution(journal, call, _tool_of(journal, call), context, created)


def _tool_of(journal: Journal, call: Call) -> Tool:
    match call.kind:
        case CallKind.MERGE:
            return reviews.merge_tool(journal.run)
        case CallKind.AGENT:
            return agent_start.tool_for(journal.run, permissions_in(journal))
        case CallKind.PERMISSION:
            return permission_tool(call.tool)
    return tool_for(journal.run, call.tool, call.args)


class Pipeline:
    """Steps 2 to 8, for a call with valid arguments.

    A step that gives False has stopped the call: the call has ended, or its run waits.
    """

    def __init__(self, execution: Execution, assessment: Assessment, planner: Planner) -> None:
        """Raises Refused if the terms of the call's promotion are invalid."""
        self.execution, self.assessment = execution, assessment
        self.journal, self.call = execution.journal, execution.call
        self.permissions = permissions_in(self.journal)
        self.effect = assessment.effect or execution.tool.effect
        self.terms = PromotionTerms(
            self.journal, self.call, planner, self.permissions.rules, execution.state
        )
        context, run = execution.context, self.journal.run
        context.seen = seen_before(run, self.call, self.permissions.agent)
        context.for_a_model = self.call.by_model
        context.shown_hosts = assessment.reach
        context.is_evidence = self.terms.is_evidence
        context.history = standing_change_sets(run) if assessment.needs_history else ()

    def would_only_read(self) -> bool:
        """Whether `run` would go straight to a safe read, with no card, refusal or other job."""
        found = self.assessment
        if found.risk is not Risk.SAFE or self.effect is not Effect.NONE or found.reach is not None:
            return False
        if found.key or found.delay or found.missing or found.pinned or found.foreseeable:
            return False
        call_fields.set_risk(self.call, found.risk, found.reasons)
        subject = Subject.of(self.call.tool, found.risk, found)
        return (
            not self.terms.apply_to(subject)
            and not budgets.spent_among(self.journal.run, budgets.FOR_A_CALL)
            and verdict(self._facts(subject)).ruling == Ruling.ALLOW
        )

    def run(self) -> Steps[None]:
        if not self._admit():  # step 2
            return
        for _ in range(_MOST_ATTEMPTS):
            try:
                approval = consent.approval_of(self.call)
                if approval and publishing.is_chosen(approval):
                    yield from self._publish_as_approved(approval)
                elif approval and (approval.change_set or approval.kind == CardKind.REVIEW):
                    yield from self._apply_as_approved(approval)
                else:
                    yield from self._attempt(approval)
                return
            except Stale as stale:
                staleness.start_over(self.journal, self.call, stale)
        message = "Nothing was applied: the files that this call changes keep changing."
        calls.observe(self.journal, self.call, message, ok=False)

    def _attempt(self, approval: Approval | None) -> Steps[None]:
        """Raises Stale."""
        journal, call, terms = self.journal, self.call, self.terms

        # Step 3: the preview, and with it the final risk.
        yield from terms.before_it_runs()
        preview = yield from previews.find_out(
            self.execution, self.assessment, self.effect, self.permissions.autonomy, approval
        )
        if call.phase is Phase.FINISHED or journal.run.request == Request.CANCEL:
            return
        if approval:
            staleness.require_unchanged(approval, preview)

        # Step 2 again, now that the effect is known, so that no evidence is gathered in vain.
        changed = preview.proposed.touched if preview.proposed else None
        subject = Subject.of(call.tool, Risk(call.risk), self.assessment, changed)
        facts = self._facts(subject, preview)
        if not (self._pass_plan_gate(subject.risk) and self._pass_deny_rules(subject, facts)):
            return

        # A promotion needs its evidence, and a capability its idempotency key.
        if not (yield from terms.terms_are_met(subject, approval)):
            return
        if not (yield from idempotency.get_ready(journal, call)):
            return

        # Steps 4 and 5: the verdict, and the card if it is to ask.
        if not self._decide(preview, subject, facts):
            return

        # Steps 6 to 8: intent, effect and observation.
        if not idempotency.is_free(journal, call, take=True):
            return
        terms.go_ahead()
        if preview.proposed is None:
            yield from self.execution.execute(self.effect, self.assessment.delay)
        elif preview.proposed.change_set:
            yield from self.execution.apply()
        else:
            self.execution.conclude(preview.proposed)

    def _apply_as_approved(self, approval: Approval) -> Steps[None]:
        """Steps 6 to 8, with exactly the change set that the card showed. Raises Stale."""
        assert self.call.subject is not None
        if not (yield from self.terms.terms_are_met(Subject(**self.call.subject), approval)):
            return
        is_a_review = approval.kind == CardKind.REVIEW
        if is_a_review and not (yield from merges.take_chosen_changes(self.execution, approval)):
            return
        self.terms.go_ahead()
        yield from self.execution.apply()

    def _publish_as_approved(self, review: Approval) -> Steps[None]:
        """Steps 2 to 8 for a pull request, which has its own risk. Raises Stale or Setback."""
        offer = reviews.facts_of(review).pull_request
        assert offer
        subject = publishing.subject_of(Subject(**self.call.subject or {}), offer)
        facts = self._facts(subject)
        publishing.require_allowed(review, facts)
        if not (yield from self.terms.terms_are_met(subject, review)):
            return
        if not (yield from publishing.get_ready(self.execution, review)):
            return
        call_fields.set_risk(self.call, subject.risk, [publishing.REASON])
        self._record(subject, facts, verdict(facts))
        self.terms.go_ahead()
        yield from publishing.carry_out(self.execution, review)

    def _admit(self) -> bool:
        """Check what has to hold before the call is even previewed, and charge the budget."""
        journal, call = self.journal, self.call
        is_reviewed = call.consent is not None and call.consent.kind == CardKind.REVIEW
        if call.phase is Phase.PREVIEWED or is_reviewed:  # back from a card, and a rule may be new
            subject = Subject(**call.subject or {})
        else:
            call_fields.set_risk(call, self.assessment.risk, self.assessment.reasons)
            subject = Subject.of(call.tool, self.assessment.known_risk, self.assessment)
        facts = self._facts(subject)
        if not (
            self._pass_deny_rules(subject, facts) and idempotency.is_free(journal, call, take=False)
        ):
            return False
        consent.lapse_unless_it_meets(call, facts.demands)
        if call.started_at is None:
            if not budgets.allows(journal, budgets.FOR_A_CALL):
                return False
            budgets.spend(journal.run, tool_calls=1)
            call_fields.note_start(call)
        return self._has_its_connection() and self._pass_plan_gate(self.assessment.known_risk)

    def _has_its_connection(self) -> bool:
        """Nobody is asked to approve a call that cannot work."""
        if not (missing := self.assessment.missing):
            return True
        advice = missing_connections.note(self.journal.run, self.call, missing)
        calls.observe(self.journal, self.call, f"The command did not run. {advice}", ok=False)
        return False

    def _pass_deny_rules(self, subject: Subject, facts: Facts) -> bool:
        ruled = verdict(facts)
        if ruled.ruling != Ruling.DENY:
            return True
        self._record(subject, facts, ruled)
        calls.observe(self.journal, self.call, ruled.reason, ok=False, status=CallStatus.DENIED)
        return False

    def _pass_plan_gate(self, risk: Risk) -> bool:
        """Before there is a plan, a model may only read. Any other call waits for a plan."""
        call = self.call
        only_reads = risk is Risk.SAFE or (risk is Risk.SECRET and self.effect is Effect.NONE)
        if only_reads or call.task or not call.by_model or tasks.has_plan(self.journal.run):
            return True
        if first_call.plan_for(self.journal, call):
            return False
        call_fields.set_verdict(call, _NO_PLAN)
        call_fields.forget_preview(call)
        calls.observe(self.journal, call, READ_ONLY, ok=False, status=CallStatus.DENIED)
        return False

    def _decide(self, preview: CallPreview, subject: Subject, facts: Facts) -> bool:
        """Three cases need no new card, whatever the policy says. Otherwise the policy decides."""
        if self._fails_harmlessly(preview, facts):
            self._overrule(subject, facts, _FAILS_HARMLESSLY)
            return True
        if self._use_approval(preview, facts):
            return True
        if self._is_covered_by_its_edit(preview, facts):
            self._overrule(subject, facts, _EDITED)
            return True
        return self._ask_the_policy(preview, subject, facts)

    def _fails_harmlessly(self, preview: CallPreview, facts: Facts) -> bool:
        """A file tool that cannot do its job leaves nothing to approve.

        But its error tells something of the file, so it asks wherever reading the file would.
        """
        if not preview.proposed or preview.proposed.ok or self.assessment.rehearsed:
            return False
        a_rule_asks = facts.rules is not None and facts.rules.ruling == Ruling.ASK
        is_advisory = self.permissions.autonomy == Autonomy.ADVISORY
        return not (self.assessment.risk.always_asks or is_advisory or a_rule_asks)

    def _use_approval(self, preview: CallPreview, facts: Facts) -> bool:
        call, approval = self.call, consent.approval_of(self.call)
        if approval is None:
            return False
        if preview.forecast and not approval.call_detail.forecast:
            call_fields.withdraw_consent(call)  # it was only for making the preview
            return False
        covered = consent.approval_covers(approval, Risk(call.risk), preview, facts.demands)
        call_fields.ask_again(call, "" if covered else "It now does more than its card said.")
        return covered

    def _is_covered_by_its_edit(self, preview: CallPreview, facts: Facts) -> bool:
        card = self.call.consent
        if card is None or consent.approval_of(self.call):
            return False
        return consent.edit_covers(card, Risk(self.call.risk), preview, facts.demands)

    def _ask_the_policy(self, preview: CallPreview, subject: Subject, facts: Facts) -> bool:
        """If the verdict is to ask, the run now waits at a card."""
        call = self.call
        if self.assessment.foreseeable and not preview.forecast and not call.ask_again:
            call_fields.ask_again(call, "It has had no preview.")  # so that no rule lets it run
        if facts.ask_again != call.ask_again:
            facts = facts.model_copy(update={"ask_again": call.ask_again})
        ruled = verdict(facts)
        self._record(subject, facts, ruled)
        if ruled.ruling == Ruling.ASK:
            for_run = self.permissions.rules_that_would_allow(subject, facts)
            basis = self.terms.basis
            demands = edits.with_inherited_demands(call, facts.demands)
            for_a_request = self._facts_on_a_pull_request(subject, preview)
            consent.ask_for(
                self.journal, call, preview, ruled, demands, for_run, basis, for_a_request
            )
            return False
        call_fields.note_what_saved_a_card(call, what_saved_a_card(ruled, facts, self.assessment))
        if ruled.by is DecidedBy.PLAN:
            tasks.use_up_cover(call)
        return ruled.ruling == Ruling.ALLOW

    def _facts(self, subject: Subject, preview: CallPreview | None = None) -> Facts:
        declared = self.terms.declared
        return facts_on(
            self.journal.run,
            self.call,
            subject,
            self.assessment,
            self.permissions,
            preview=preview,
            demanded=declared.authority if declared else None,
        )

    def _facts_on_a_pull_request(self, subject: Subject, preview: CallPreview) -> Facts | None:
        offer = preview.review.pull_request if preview.review else None
        return self._facts(publishing.subject_of(subject, offer), preview) if offer else None

    def _record(self, subject: Subject, facts: Facts, ruled: Verdict) -> None:
        call_fields.set_facts(self.call, subject, facts)
        call_fields.set_verdict(self.call, ruled)

    def _overrule(self, subject: Subject, facts: Facts, ruled: Verdict) -> None:
        """The facts of an earlier card stay, as they are what its replay has to judge."""
        if not self.call.facts:
            call_fields.set_facts(self.call, subject, facts)
        call_fields.set_verdict(self.call, ruled)
