"""The road that every call takes, whoever proposed it. There is no second one.

arguments validated > grants and deny rules > tool assesses (risk, preview) > verdict
  > [card] > intent committed > tool executes > observation committed
"""

from collections.abc import Sequence
from functools import partial

from django.utils import timezone

from runs import storage
from runs.engine import budgets, calls, cards, claims, consent, promotions, tasks
from runs.engine.changes import standing_change_sets
from runs.engine.execution import Execution
from runs.engine.jobs import Steps
from runs.engine.journal import Journal
from runs.engine.judgement import Authority, authority_in, tool_for, what_spared
from runs.engine.promotions import Promoter
from runs.engine.prospects import Prospect, find_out, take_as_parsed
from runs.engine.seen import seen_before
from runs.engine.surroundings import context_for
from runs.models import (
    Autonomy,
    Call,
    CallKind,
    CallStatus,
    CardStatus,
    Mark,
    Request,
    Ruling,
)
from runs.planners.base import Planner
from runs.planners.model.prompts import READ_ONLY
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.base import Assessment, Effect
from tools.context import Context
from tools.errors import Interrupted, Refused, Stale
from tools.risk import Risk
from tools.text import some, storable, storable_json

_MOST_REASSESSMENTS = 20  # each is lost only to a writer that got through


def travel(journal: Journal, call: Call, planner: Planner, created: dict[str, str]) -> Steps[None]:
    """Take a call as far as it can go now. `created`: the files that the run has made."""
    authority = authority_in(journal)

    blank = context_for(authority.workspace, journal.run)
    blank.created, blank.show_output = created, partial(storage.write_live, call.run_id, call.pk)

    def new_context() -> Context:
        return blank.for_an_attempt(call.key or call.pk)

    try:
        if call.flaw:
            raise Refused(call.flaw)
        tool = tool_for(journal.run, call.tool, call.args)
        execution = Execution(journal, call, tool, new_context, created)
        # Once the intent is stored, it no longer matters what the arguments look like now.
        if call.effect:
            steps = execution.recover()
        else:
            assessment, call.fingerprint = yield from execution.assess()
            if journal.run.request:  # a pause or a cancel that came meanwhile goes first
                return
            road = Road(execution, assessment, authority_in(journal), planner)
            blank.seen = seen_before(journal.run, call, road.authority.agent)
            blank.is_evidence = road.promoter.is_evidence or call.kind == CallKind.EVIDENCE
            if assessment.needs_history:
                blank.history = standing_change_sets(journal.run)
            steps = road.travel()
    except Interrupted as stopped:
        if journal.run.request != Request.CANCEL and not journal.draining:
            calls.observe(journal, call, f"The call could not be assessed. {stopped}", ok=False)
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
    else:
        yield from steps
        promotions.conclude(journal, call)


class Road:
    def __init__(
        self, execution: Execution, assessment: Assessment, authority: Authority, planner: Planner
    ) -> None:
        """Raises Refused if the terms of its promotion are no good."""
        self.execution, self.assessment, self.authority = execution, assessment, authority
        self.journal, self.call = execution.journal, execution.call
        self.effect = assessment.effect or execution.tool.effect
        self.promoter = Promoter(execution, planner, authority.rules)
        self.call.key = storable(assessment.key)

    def travel(self) -> Steps[None]:
        if not self._admitted():
            return
        for _ in range(_MOST_REASSESSMENTS):
            try:
                yield from self._attempt()
                return
            except Stale as stale:
                self._start_over(stale.moved)
        message = "Nothing was applied: the files that this call changes keep changing."
        calls.observe(self.journal, self.call, message, ok=False)

    def _attempt(self) -> Steps[None]:
        call, promoter, approved = self.call, self.promoter, consent.approval_of(self.call)
        if approved and approved.change_set and call.subject:
            if (yield from promoter.has_grounds(Subject(**call.subject), approved)):
                promoter.go_ahead()
                yield from self.execution.apply()  # exactly what the card showed
            return
        yield from promoter.before_it_runs()
        prospect = yield from find_out(
            self.execution, self.assessment, self.effect, self.authority.autonomy, approved
        )
        if call.finished_at or self.journal.run.request == Request.CANCEL:
            return
        if approved and (moved := consent.moved_since(approved, prospect)):
            raise Stale(moved)
        changed = prospect.proposed.touched if prospect.proposed else None
        subject = Subject.of(call.tool, Risk(call.risk), self.assessment, changed)
        facts = self._facts(subject, prospect.paths)
        if self._refused_for_lack_of_a_plan(subject.risk) or self._denied(subject, facts):
            return
        if not (yield from promoter.has_grounds(subject, approved)):
            return
        ready = yield from claims.get_ready(self.journal, call)
        if not ready or not self._may_run(prospect, subject, facts):
            return
        if claims.is_free(self.journal, call, take=True):
            promoter.go_ahead()
            yield from self._carry_out(prospect)

    def _carry_out(self, prospect: Prospect) -> Steps[None]:
        if prospect.proposed is None:
            yield from self.execution.execute(self.effect, self.assessment.delay)
        elif prospect.proposed.change_set:
            yield from self.execution.apply()
        else:
            self.execution.conclude(prospect.proposed)

    def _admitted(self) -> bool:
        """Grants, deny rules and budget: what has to hold before anything is even looked at."""
        journal, call = self.journal, self.call
        # Back from a card, it is known what it changes, and a rule may have come meanwhile.
        if call.change_set and call.subject is not None:
            subject = Subject(**call.subject)
        else:
            take_as_parsed(call, self.assessment)
            subject = Subject.of(call.tool, self.assessment.known_risk, self.assessment)
        facts = self._facts(subject, paths=())
        if self._denied(subject, facts) or not claims.is_free(journal, call, take=False):
            return False
        consent.lapse_unless_it_meets(call, facts.demands)
        if call.started_at is None:
            if not budgets.allows(journal, budgets.FOR_A_CALL):
                return False
            budgets.spend(journal.run, tool_calls=1)
            call.started_at = timezone.now()
        return not self._refused_for_lack_of_a_plan(self.assessment.known_risk)

    def _may_run(self, prospect: Prospect, subject: Subject, facts: Facts) -> bool:
        """The verdict. If it is to ask, the run now waits at a card."""
        call = self.call
        first = None if call.facts else self._record(subject, facts)  # so that it can be replayed
        if self._merely_failed(prospect, facts) or self._has_consent(prospect, facts):
            return True
        if self.assessment.foreseeable and not prospect.forecast:  # so not even a rule lets it go
            call.ask_again = call.ask_again or "It has had no preview."
        if facts.ask_again != call.ask_again:
            facts, first = facts.model_copy(update={"ask_again": call.ask_again}), None
        ruled = first or self._record(subject, facts)
        if ruled.ruling == Ruling.ASK:
            for_run = self.authority.rules_that_would_allow(subject, facts)
            grounds = self.promoter.grounds
            consent.ask_for(self.journal, call, prospect, ruled, facts.demands, for_run, grounds)
            return False
        call.spared = what_spared(ruled, facts, self.assessment)
        if ruled.by == "plan" and call.task and call.fingerprint in call.task.covered_calls:
            call.task.covered_calls.remove(call.fingerprint)
            call.task.save(update_fields=["covered_calls"])
        return ruled.ruling == Ruling.ALLOW

    def _denied(self, subject: Subject, facts: Facts) -> bool:
        if verdict(facts).ruling != Ruling.DENY:
            return False
        reason = self._record(subject, facts).reason
        calls.observe(self.journal, self.call, reason, ok=False, status=CallStatus.DENIED)
        return True

    def _merely_failed(self, prospect: Prospect, facts: Facts) -> bool:
        """A file tool that cannot do its job leaves nothing to approve.

        But its error tells something of the file, so where reading that asks, so does this.
        """
        failed = prospect.proposed and not prospect.proposed.ok and not self.assessment.rehearsed
        guarded = self.assessment.risk.always_asks or self.authority.autonomy == Autonomy.ADVISORY
        if failed and not guarded and not (facts.rules and facts.rules.ruling == Ruling.ASK):
            _rule(self.call, Verdict(Ruling.ALLOW, "no effect", "It fails, and changes nothing."))
            return True
        return False

    def _has_consent(self, prospect: Prospect, facts: Facts) -> bool:
        call, risk = self.call, Risk(self.call.risk)
        if approved := consent.approval_of(call):
            if prospect.forecast and "forecast" not in approved.detail:
                call.consent = None  # it was for the preview
                return False
            covered = consent.approval_covers(approved, risk, prospect, facts.demands)
            call.ask_again = "" if covered else "It now does more than its card said."
            return covered
        if call.consent and consent.edit_covers(call.consent, risk, prospect, facts.demands):
            _rule(
                call, Verdict(Ruling.ALLOW, "edit", "A person wrote it, on a card that covers it.")
            )
            return True
        return False

    def _facts(self, subject: Subject, paths: Sequence[str]) -> Facts:
        run, call, task = self.journal.run, self.call, self.call.task
        risk = Risk(call.risk)
        rejected = calls.marked_paths(run, Mark.REJECTED) if paths else {}
        planned = task and (
            call.fingerprint in task.covered_calls
            or (task.covered_risk and risk <= Risk(task.covered_risk))
        )
        history = {
            "repeats_rejected": self._rejection(),
            "rejected_paths": tuple(path for path in paths if path in rejected),
            "ask_again": call.ask_again,
            "planned": bool(planned) or promotions.is_covered_probe(run, call),
            "authority": self.promoter.declared and self.promoter.declared.authority,
        }
        return self.authority.facts(subject, self.assessment, **history)

    def _rejection(self) -> str:
        """What a model was told when this same call was last rejected."""
        run, call = self.journal.run, self.call
        if not run.just_rejected or not call.by_model or call.consent_id:
            return ""
        same = run.calls.filter(pk=run.just_rejected, fingerprint=call.fingerprint)
        return same.values_list("note", flat=True).first() or ""

    def _record(self, subject: Subject, facts: Facts) -> Verdict:
        call, ruled = self.call, verdict(facts)
        call.subject = storable_json(subject.model_dump(mode="json", exclude_defaults=True))
        call.facts = facts.model_dump(mode="json", exclude_defaults=True)
        _rule(call, ruled)
        return ruled

    def _refused_for_lack_of_a_plan(self, risk: Risk) -> bool:
        call = self.call
        only_reads = risk is Risk.SAFE or (risk is Risk.SECRET and self.effect is Effect.NONE)
        if only_reads or call.task or not call.by_model or tasks.has_plan(self.journal.run):
            return False
        _rule(call, Verdict(Ruling.DENY, "no plan", "Before there is a plan, a model only reads."))
        call.change_set = call.preview = ""
        calls.observe(self.journal, call, READ_ONLY, ok=False, status=CallStatus.DENIED)
        return True

    def _start_over(self, moved: list[str]) -> None:
        call = self.call
        if card := consent.approval_of(call):
            cards.close(self.journal, card, CardStatus.STALE, moved=storable_json(moved[:100]))
            call.consent = None
            call.ask_again = storable(
                f"{some(moved)} changed after the last card was made, so that card went stale and "
                "nothing was applied."
            )
        call.effect = call.change_set = call.preview = ""
        call.grounds = None


def _rule(call: Call, ruled: Verdict) -> None:
    call.verdict, call.decided_by, call.why = ruled.ruling, ruled.by, storable(ruled.reason)
