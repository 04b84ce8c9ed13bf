"""What each choice on a card does. It all happens in the transaction that records the decision."""

import json
from typing import Any

from runs.engine import lifecycle
from runs.engine.context.assessing import assess_within_limit, tool_for
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import closing, reviews
from runs.engine.planning import finishing, plans
from runs.engine.promotions import outcomes
from runs.engine.state import budgets, call_fields, calls, cards, progress
from runs.engine.state.journal import Journal
from runs.errors import Invalid
from runs.models import (
    Approval,
    Call,
    CallKind,
    CallStatus,
    CardKind,
    Choice,
    Decision,
    DraftStatus,
    Mark,
    Rule,
    Ruling,
    RunStatus,
)
from runs.policy import rules
from runs.shapes import events, validation
from tools.core.errors import Interrupted, Refused


def resolve(journal: Journal, card: Approval, decision: Decision) -> None:
    """Save the decision and carry it out. Raises Invalid, which rolls back the transaction."""
    run, choice = journal.run, Choice(decision.choice)
    has_notes = card.kind == CardKind.REVIEW and reviews.choices_in(decision).notes
    if choice in (Choice.ANSWER, Choice.REVISE) and not (decision.comment.strip() or has_notes):
        cause = "Write your answer." if choice == Choice.ANSWER else "Say what should change."
        raise Invalid("comment", cause)
    cards.close_as_decided(journal, card, decision)
    _save(journal, decision)
    if choice == Choice.DISCARD:
        closing.close_with_its_run(journal, DraftStatus.DISCARDED)
    if choice in (Choice.STOP, Choice.DISCARD):
        lifecycle.end(journal, RunStatus.CANCELLED)
        return
    if card.kind != CardKind.REVIEW:
        _carry_out_choice(journal, card, decision)
    elif choice == Choice.REVISE:
        reviews.send_back(journal, card, decision)
    else:
        _approve(journal, card, decision)  # the run ends, so only the record gets a comment
    if run.status == RunStatus.WAITING:
        # An outside agent gets the rejection as its answer, and goes on by itself.
        pauses = choice == Choice.REJECT and run.kind.pauses_after_a_no
        journal.set_status(RunStatus.PAUSED if pauses else RunStatus.QUEUED)


def endorse(journal: Journal, card: Approval, decision: Decision) -> None:
    """Save one approval of a card that still needs more approvers."""
    cards.note_endorsement(journal, card, decision)
    _save(journal, decision)


def _save(journal: Journal, decision: Decision) -> None:
    decision.seq, decision.at = journal.last_event.seq, journal.last_event.at
    decision.save()


def _carry_out_choice(journal: Journal, card: Approval, decision: Decision) -> None:
    match decision.choice:
        case Choice.REJECT | Choice.REVISE:
            _reject(journal, card, decision)
            return
        case Choice.ANSWER:
            _answer(journal, card, decision)
            return
        case Choice.APPROVE | Choice.STEP_BY_STEP if card.kind == CardKind.PLAN:
            plans.accept_card(journal, card, cover=decision.choice == Choice.APPROVE)
        case Choice.APPROVE | Choice.APPROVE_FOR_RUN:
            _approve(journal, card, decision)
        case Choice.EDIT:
            _edit(journal, card, decision)
        case Choice.EXTEND:
            budgets.extend(journal, decision.budget, card.budget_detail.spent)
        case Choice.HAPPENED:
            output = f"Its result was lost, and {decision.actor} confirmed that it took effect."
            calls.observe(journal, _call_of(card), output, ok=True)
            outcomes.conclude_promotion(journal, _call_of(card))
        case Choice.RETRY:
            calls.derive(journal, _call_of(card), is_retry=True)
    if decision.comment.strip():
        lifecycle.tell(journal, decision.comment)


def _approve(journal: Journal, card: Approval, decision: Decision) -> None:
    call = _call_of(card)
    call_fields.give_consent(call, card)
    journal.run.connections = [*journal.run.connections, *card.call_detail.connections]
    journal.set_call(call, CallStatus.PROPOSED)
    if decision.choice != Choice.APPROVE_FOR_RUN:
        return
    for shown in card.call_detail.rules:
        rule = Rule.objects.create(
            workspace_id=journal.run.workspace_id,
            run=journal.run,
            ruling=Ruling.ALLOW,
            tool=call.tool,
            prefix=shown.prefix,
            risk=shown.risk.value,
            created_by=decision.actor,
        )
        journal.emit(
            events.RuleAdded(rule=rule.pk, tool=rule.tool, description=rules.describe(rule))
        )


def require_valid_edit(card: Approval, args: dict[str, Any]) -> None:
    """Raises Invalid. Call it before the decision's transaction, as parsing may take a while."""
    run = card.run
    try:
        assess_within_limit(tool_for(run, card.tool, args), args, context_for(run.workspace, run))
    except (Refused, Interrupted) as error:
        raise Invalid("args", validation.as_sentence(error)) from None


def _edit(journal: Journal, card: Approval, decision: Decision) -> None:
    call = _call_of(card)
    if decision.args is None:
        raise Invalid("args", "Give the complete new arguments to edit the call.")
    shown = json.dumps(decision.args, ensure_ascii=False)
    note = f"The operator, {decision.actor}, edited this call. It now has the arguments {shown}"
    call_fields.set_note(call, note)
    journal.set_call(call, CallStatus.SUPERSEDED)
    calls.derive(
        journal,
        call,
        args=decision.args,
        consent=card,
        ask_again="It was edited, and now does something that no card has shown.",
        started_at=call.started_at,  # it takes the place of a call that is already paid for
    )


def _reject(journal: Journal, card: Approval, decision: Decision) -> None:
    run, call = journal.run, _call_of(card)
    said = f": {decision.comment}" if decision.comment.strip() else "."
    call_fields.set_note(call, f"The operator, {decision.actor}, rejected this {card.kind}{said}")
    journal.set_call(call, CallStatus.REJECTED)
    if card.kind == CardKind.CALL:
        run.just_rejected = call.pk
        calls.mark_paths(run, Mark.REJECTED, dict.fromkeys(card.call_detail.paths, ""))
    calls.drop_open_calls(
        journal, f"Not run, as a {call.tool} call before it was rejected. {call.note}"
    )
    if call.kind == CallKind.PERMISSION and decision.comment.strip():
        lifecycle.tell(journal, decision.comment)  # ACP's answer is only a yes or a no


def _answer(journal: Journal, card: Approval, decision: Decision) -> None:
    run = journal.run
    run.just_rejected = ""
    run.outages = 0
    run.request_limit = None
    progress.start_afresh(run)
    if card.question_detail.objection:
        finishing.hear_answer(journal, card, decision)
    elif card.call:
        calls.observe(journal, card.call, decision.comment, ok=True)
    else:
        lifecycle.tell(journal, decision.comment)


def _call_of(card: Approval) -> Call:
    assert card.call
    return card.call
