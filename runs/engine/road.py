"""The road that every call takes, whoever proposed it. There is no second one.

arguments validated > grants and deny rules > tool assesses (risk, preview) > verdict
  > [card] > intent committed > tool executes > observation committed
"""

from collections.abc import Sequence
from functools import partial

from django.utils import timezone

from runs import storage
from runs.engine import budgets, calls, cards, tasks
from runs.engine.execution import Execution
from runs.engine.jobs import Steps
from runs.engine.journal import Journal
from runs.engine.judgement import Authority, fingerprint
from runs.engine.surroundings import context_for
from runs.models import (
    Approval,
    Autonomy,
    Call,
    CallStatus,
    CardKind,
    CardStatus,
    Choice,
    Mark,
    Request,
    Ruling,
)
from runs.planners.model.prompts import READ_ONLY
from runs.policy import rules
from runs.policy.rules import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.base import Effect
from tools.context import Context
from tools.errors import Refused, Stale
from tools.invoke import Outcome
from tools.registry import find_tool
from tools.risk import Risk
from tools.text import shorten, some, storable

_MOST_REASSESSMENTS = 20  # each is lost only to a writer that got through


def travel(journal: Journal, call: Call, created: dict[str, str]) -> Steps[None]:
    """Take a call as far as it can go now. `created`: the files that the run has made."""
    authority = Authority.over(journal.run)

    def new_context() -> Context:
        context = context_for(authority.workspace, call.run_id)
        context.created, context.idempotency_key = created, call.pk
        context.show_output = partial(storage.write_live, call.run_id, call.pk)
        return context

    try:
        if call.flaw:
            raise Refused(call.flaw)
        execution = Execution(journal, call, find_tool(call.tool), new_context, created)
        # Once the intent is stored, it no longer matters what the arguments look like now.
        steps = execution.recover() if call.effect else Road(execution, authority).travel()
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
    else:
        yield from steps


class Road:
    def __init__(self, execution: Execution, authority: Authority) -> None:
        """Raises Refused if the arguments are no good."""
        self.execution, self.authority = execution, authority
        self.journal, self.call = execution.journal, execution.call
        tool, call = execution.tool, execution.call
        self.assessment = tool.assess(execution.new_context(), call.args)
        self.effect = self.assessment.effect or tool.effect
        self.paths = self.assessment.paths if self.effect is not Effect.NONE else ()
        self.pins: dict[str, str] = {}
        call.fingerprint = fingerprint(tool, call.args, self.assessment)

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
        call, card = self.call, self.call.consent
        approved = card if card and card.call_id == call.pk else None
        if approved and approved.change_set:
            yield from self.execution.apply()  # exactly what the card showed
            return
        proposed = yield from self._assess(approved)
        if call.finished_at or self.journal.run.request == Request.CANCEL:
            return
        if approved and (moved := self._moved_since(approved, proposed)):
            raise Stale(moved)
        if not self._may_run(proposed):
            return
        if proposed is None:
            yield from self.execution.execute(self.effect, self.assessment.delay)
        elif proposed.change_set:
            yield from self.execution.apply()
        else:
            self.execution.conclude(proposed)

    def _admitted(self) -> bool:
        """Grants, deny rules and budget: what has to hold before anything is even looked at."""
        journal, call = self.journal, self.call
        if not call.change_set:
            call.risk, call.reasons = self.assessment.risk, _storable(self.assessment.reasons)
        facts = self._facts()
        if (ruled := verdict(facts)).ruling == Ruling.DENY:
            self._record(facts, ruled)
            calls.observe(journal, call, ruled.reason, ok=False, status=CallStatus.DENIED)
            return False
        if call.started_at is None:
            if not budgets.allows(journal, budgets.FOR_A_CALL):
                return False
            budgets.spend(journal.run, tool_calls=1)
            call.started_at = timezone.now()
        return not self._refused_for_lack_of_a_plan(self.assessment.known_risk)

    def _assess(self, approved: Approval | None) -> Steps[Outcome | None]:
        """Find out what the call would do. None: only running it for real can tell."""
        call, assessment = self.call, self.assessment
        call.risk, call.reasons = assessment.risk, _storable(assessment.reasons)
        # At advisory nothing runs before approval, not even a rehearsal.
        held_back = assessment.rehearsed and self.authority.autonomy == Autonomy.ADVISORY
        was_pinned = approved and "pins" in approved.detail
        if assessment.pinned and (held_back or was_pinned or not assessment.rehearsed):
            self.pins = yield from self.execution.pin(assessment.pinned)
        if self.effect is not Effect.CHANGE_SET or (held_back and not self._consented(approved)):
            return None
        proposed = yield from self.execution.propose()
        if proposed.interrupted or proposed.refused:
            self.execution.conclude(proposed)
            return None
        self._judge_effect(proposed)
        return proposed

    def _consented(self, approved: Approval | None) -> bool:
        """It was approved, or a person wrote it themselves in an edit and it is safe."""
        return bool(approved or (self.call.consent and self.assessment.risk is Risk.SAFE))

    def _moved_since(self, card: Approval, proposed: Outcome | None) -> list[str]:
        """What is no longer as it was on an approved card that showed no change set."""
        if card.detail.get("previewed"):
            return list(proposed.paths) if proposed else []
        shown = card.detail.get("pins", {})
        return [name for name in shown | self.pins if shown.get(name) != self.pins.get(name)]

    def _judge_effect(self, proposed: Outcome) -> None:
        """From here on, the call's risk is that of what it did."""
        call, parsed = self.call, self.assessment
        stays = parsed.risk.always_asks or not parsed.rehearsed
        floor = parsed.risk if stays else Risk.SAFE
        risk = max([floor, *(finding.risk for finding in proposed.findings)])
        effects = [f"It {finding.reason}." for finding in proposed.findings]
        if parsed.rehearsed and not proposed.change_set:
            effects = ["Rehearsed, it changed nothing."]
        if proposed.exit_code:
            effects.insert(0, f"It ends with exit code {proposed.exit_code}.")
        elif not proposed.ok and not parsed.rehearsed:
            effects.insert(0, f"It will fail: {shorten(proposed.output, 200)}")
        call.risk = risk
        call.reasons = _storable([*effects, *(parsed.reasons if parsed.risk.always_asks else ())])
        call.change_set, call.preview = proposed.change_set, proposed.preview
        self.paths = proposed.paths

    def _may_run(self, proposed: Outcome | None) -> bool:
        """The verdict. If it is to ask, the run now waits at a card."""
        call = self.call
        if self._refused_for_lack_of_a_plan(Risk(call.risk)):
            return False
        if proposed and not proposed.ok and not self.assessment.rehearsed and not self._guarded():
            return True  # a file tool that found nothing to change: there is nothing to approve
        if self._covered_by_card(proposed):
            return True
        facts = self._facts()
        ruled = verdict(facts)
        self._record(facts, ruled)
        if ruled.ruling == Ruling.ASK:
            self._open_card(facts, ruled, proposed)
        elif ruled.by == "plan" and call.task and call.fingerprint in call.task.covered_calls:
            call.task.covered_calls.remove(call.fingerprint)
            call.task.save(update_fields=["covered_calls"])
        return ruled.ruling == Ruling.ALLOW

    def _guarded(self) -> bool:
        """Even a failure tells something of a secret or outside file, so it waits for a card."""
        return self.assessment.risk.always_asks

    def _covered_by_card(self, proposed: Outcome | None) -> bool:
        """Whether a person has already said yes to all of this."""
        call, card = self.call, self.call.consent
        if card is None:
            return False
        no_riskier = Risk(call.risk) <= Risk(card.risk)
        if card.call_id == call.pk:
            call.ask_again = "" if no_riskier else "Its effect is riskier than its card said."
            return no_riskier and (not self.assessment.unconfined or "unconfined" in card.detail)
        if self.assessment.parts or (proposed is None and self.effect is not Effect.NONE):
            covered = call.risk == Risk.SAFE and not self.assessment.unconfined
            covered = covered and (proposed is not None or not self.assessment.rehearsed)
        else:
            overwritten = set(proposed.paths) - set(proposed.created) if proposed else set()
            covered = no_riskier and overwritten <= set(card.detail.get("paths", ()))
        if covered:
            call.verdict, call.decided_by = Ruling.ALLOW, "edit"
        return covered

    def _facts(self) -> Facts:
        run, call, task = self.journal.run, self.call, self.call.task
        risk = Risk(call.risk)
        rejected = calls.marked_paths(run, Mark.REJECTED) if self.paths else {}
        planned = task and (
            call.fingerprint in task.covered_calls
            or (task.covered_risk and risk <= Risk(task.covered_risk))
        )
        history = {
            "repeats_rejected": self._rejection(),
            "rejected_paths": tuple(path for path in self.paths if path in rejected),
            "ask_again": call.ask_again,
            "planned": bool(planned),
        }
        return self.authority.facts(self._subject()).model_copy(update=history)

    def _subject(self) -> Subject:
        return Subject(self.call.tool, Risk(self.call.risk), self.assessment)

    def _rejection(self) -> str:
        """What a model was told when this same call was last rejected."""
        run, call = self.journal.run, self.call
        if not run.just_rejected or not call.by_model or call.consent_id:
            return ""
        same = run.calls.filter(pk=run.just_rejected, fingerprint=call.fingerprint)
        return same.values_list("note", flat=True).first() or ""

    def _record(self, facts: Facts, ruled: Verdict) -> None:
        call = self.call
        call.facts = facts.model_dump(mode="json", exclude_defaults=True)
        call.verdict, call.decided_by = ruled.ruling, ruled.by

    def _refused_for_lack_of_a_plan(self, risk: Risk) -> bool:
        call = self.call
        only_reads = risk is Risk.SAFE or (risk is Risk.SECRET and self.effect is Effect.NONE)
        if only_reads or call.task or not call.by_model or tasks.has_plan(self.journal.run):
            return False
        call.verdict, call.decided_by = Ruling.DENY, "no plan"
        call.change_set = call.preview = ""
        calls.observe(self.journal, call, READ_ONLY, ok=False, status=CallStatus.DENIED)
        return True

    def _open_card(self, facts: Facts, ruled: Verdict, proposed: Outcome | None) -> None:
        call = self.call
        for_run = self.authority.rules_that_would_allow(self._subject(), facts)
        choices = [
            Choice.APPROVE,
            *[Choice.APPROVE_FOR_RUN] * bool(for_run),
            Choice.EDIT,
            *[Choice.REVISE] * call.by_model,
            Choice.REJECT,
        ]
        unconfined = facts.unconfined and f"It will run unconfined. {facts.unconfined}"
        reasons = [
            *call.reasons,
            call.ask_again,
            ruled.reason,
            ruled.by != "sandbox" and unconfined,
        ]
        detail = {
            "paths": list(self.paths),
            "pins": self.pins if proposed is None else {},
            "rules": [
                {"prefix": rule.prefix, "risk": rule.risk, "text": rules.describe(rule)}
                for rule in for_run
            ],
            "unconfined": facts.unconfined,
            "previewed": proposed is not None,
        }
        call.consent = None
        cards.open_card(
            self.journal,
            CardKind.CALL,
            choices,
            call=call,
            reasons=list(dict.fromkeys(reason for reason in reasons if reason)),
            detail={key: value for key, value in detail.items() if value},
        )

    def _start_over(self, moved: list[str]) -> None:
        call, card = self.call, self.call.consent
        if card and card.call_id == call.pk:
            cards.close(self.journal, card, CardStatus.STALE, moved=_storable(moved[:100]))
            call.consent = None
            call.ask_again = storable(
                f"{some(moved)} changed after the last card was made, so that card went stale and "
                "nothing was applied."
            )
        call.effect = call.change_set = call.preview = ""


def _storable(texts: Sequence[str]) -> list[str]:
    return [storable(text) for text in texts]
