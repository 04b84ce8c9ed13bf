"""Running consecutive reads of one reply at once.

Each read takes the pipeline as far as its intent, in order and in one transaction. Their tools then
run together, and their observations are committed in order. The first call that would do anything
but read ends the group, and has its turn afterwards. So nothing overtakes a write, a card or a
refusal. After a crash, the reads that had begun are run again one by one.
"""

from contextlib import suppress

from runs.engine.calls import pipeline
from runs.engine.calls.execution import Execution
from runs.engine.calls.prepared import PreparedCall, execution_of
from runs.engine.jobs import Job, Steps, together
from runs.engine.state import budgets, call_fields
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, Phase, Ruling
from runs.planners.base import Planner
from runs.policy.subject import Subject
from runs.policy.verdict import verdict
from tools.base import Assessment, Effect
from tools.core.errors import Interrupted, Refused
from tools.core.risk import Risk
from tools.registry import own_tools

MOST_AT_ONCE = 8


def advance(journal: Journal, call: Call, planner: Planner, created: dict[str, str]) -> Steps[None]:
    """Take a call as far as it can go now. If it is a read, so go the reads that follow it."""
    assessed = yield from _assess(journal, _candidates(journal, call), created)
    if assessed and journal.run.request:  # a pause or a cancel that came meanwhile goes first
        return
    if begun := _begin(assessed, planner):
        yield from together(begun)
    else:
        yield from pipeline.advance(journal, call, planner, created)


def _candidates(journal: Journal, first: Call) -> list[Call]:
    """The calls from `first` on that may turn out to be reads, if there are several."""
    if first.position == journal.run.last_call or not _may_be_a_read(first):
        return []
    later = journal.run.calls.filter(finished_at=None, position__gt=first.position)
    found = [first]
    for call in later.order_by("position", "-number")[: MOST_AT_ONCE - 1]:
        if call.turn_id != first.turn_id or not _may_be_a_read(call):
            break
        call_fields.assign_to(call, first.task)
        found.append(call)
    return found if len(found) > 1 else []


def _may_be_a_read(call: Call) -> bool:
    tool = own_tools().get(call.tool)
    is_proposed = call.by_model and call.kind == CallKind.TOOL and call.phase is Phase.PROPOSED
    has_a_past = call.started_at or call.consent_id or call.is_retry or call.not_before
    return bool(tool and tool.side_by_side and is_proposed and not has_a_past)


def _assess(
    journal: Journal, candidates: list[Call], created: dict[str, str]
) -> Steps[list[tuple[Execution, Assessment]]]:
    """Assess the calls up to the first that has an effect or is invalid."""
    assessed = []
    with suppress(Refused, Interrupted):  # the pipeline says so when it is that call's turn
        for call in candidates:
            execution = execution_of(journal, call, created)
            assessment = yield from execution.assess()
            if (assessment.effect or execution.tool.effect) is not Effect.NONE:
                break
            assessed.append((execution, assessment))
    return assessed


def _begin(
    assessed: list[tuple[Execution, Assessment]], planner: Planner
) -> list[tuple[Steps[None], Job]]:
    """Take each read up to the job that runs its tool."""
    begun = []
    with suppress(Refused):
        for execution, assessment in assessed:
            read = PreparedCall(execution, assessment, planner)
            if not _would_only_read(read):
                break
            steps = pipeline.take_through(read)
            begun.append((steps, next(steps)))
    return begun


def _would_only_read(prepared: PreparedCall) -> bool:
    """Whether the pipeline would go straight to a safe read, with no card, refusal or other job."""
    found = prepared.assessment
    if found.risk is not Risk.SAFE or prepared.effect is not Effect.NONE or found.reach is not None:
        return False
    if found.key or found.delay or found.missing or found.pinned or found.foreseeable:
        return False
    call_fields.set_risk(prepared.call, found.risk, found.reasons)
    subject = Subject.of(prepared.call.tool, found.risk, found)
    return (
        not prepared.terms.apply_to(subject)
        and not budgets.spent_among(prepared.journal.run, budgets.FOR_A_CALL)
        and verdict(prepared.facts(subject)).ruling == Ruling.ALLOW
    )
