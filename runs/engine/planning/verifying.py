"""Testing a claim to be done: by the tasks' checks, the workspace's checks and a critic."""

from contextlib import suppress
from textwrap import indent

from runs.engine.context.permissions import permissions_in
from runs.engine.jobs import Steps
from runs.engine.planning import checks, handing_in, model_requests
from runs.engine.state import budgets, calls, cards, tasks
from runs.engine.state.journal import Journal
from runs.models import (
    Call,
    CallKind,
    CallStatus,
    TaskStatus,
)
from runs.planners.base import Dossier, Planner, Review
from runs.planners.hosted import prompts as hosted_prompts
from runs.shapes import events
from tools.changes.preview import Preview
from tools.core.errors import Refused
from tools.core.text import head_and_tail, storable

ACCEPT = "accept"  # the answer with which a person overrules the critic
_MOST_OBJECTIONS = 2
_SHOWN_OF_A_CHECK = 8000
IF_IT_CANNOT = "If it cannot be done, call helix_finish with the ending partial or blocked."


def checks_still_pass(journal: Journal, call: Call, planner: Planner) -> bool:
    """Rerun the checks that passed before later changes. A failing check reopens its task."""
    checked = journal.run.tasks.filter(status=TaskStatus.COMPLETED).exclude(check_command="")
    rerun = checked.filter(calls__position=call.position, calls__kind=CallKind.CHECK)
    for task in dict.fromkeys([*rerun, *checks.outdated(journal.run, checked)]):
        check = checks.result_for(journal, call, task, planner)
        if check is None:
            return False
        if check.status != CallStatus.SUCCEEDED:
            journal.set_task(task, TaskStatus.PENDING)
            tasks.advance(journal)
            raise Refused(
                f"Task {task.key!r} is open again: after later changes, its check has not passed.\n"
                + calls.transcript_of(check)
            )
    return True


def workspace_checks_pass(journal: Journal, call: Call, changes: Preview) -> Steps[bool]:
    """Run them on a result that has changes. Return whether the run may go on to its end.

    A planner that cannot be sent back, such as a runbook, has them run only for its review.
    """
    run, commands = journal.run, permissions_in(journal).workspace.checks
    if not commands or run.parent_id:
        return True
    has_changes = bool(call.by_model and changes.files)
    if not has_changes and not (run.draft_id and (yield from handing_in.has_changes(journal))):
        return True
    results = []
    for command in commands:
        if (check := checks.result_of_command(journal, call, command)) is None:
            return False
        results.append(check)
    failed = [check for check in results if check.status != CallStatus.SUCCEEDED]
    if not failed or not call.by_model or call.consent:
        return True
    transcript = head_and_tail(calls.transcript_of(failed[0]), _SHOWN_OF_A_CHECK)
    _object(journal, call, f"A check of the workspace fails:\n\n{indent(transcript, '    ')}")
    return False


def ask_the_critic(journal: Journal, planner: Planner, dossier: Dossier) -> Steps[Review | None]:
    """Ask the critic. Returns None if the run has to sleep or wait before it gets a review."""
    with model_requests.handling_outages(journal):
        reviewing = yield from model_requests.prepare(lambda: planner.review(dossier))
        if reviewing is None:
            return Review(True, "")
        if budgets.allows(journal, budgets.FOR_A_REQUEST):
            review = yield from model_requests.think(journal, reviewing)
            journal.emit(events.CriticSpoke(met=review.met, reason=storable(review.reason)))
            return review
    return None


def passes_review(journal: Journal, call: Call, review: Review) -> bool:
    """Return whether the run may end. Raises Refused."""
    if review.met is None:
        objection = "The critic gave no verdict, so the work has not been reviewed."
        with suppress(Refused):  # the critic is asked again
            _object(journal, call, objection)
    elif not review.met:
        reason = storable(review.reason)
        _object(journal, call, f"The critic finds that the goal is not met: {reason}")
    return bool(review.met)


def _object(journal: Journal, call: Call, objection: str) -> None:
    """The first objections go back to the model, by raising Refused. Later ones go to a person."""
    run = journal.run
    run.objections += 1
    if run.objections > _MOST_OBJECTIONS:
        question = f"{objection}\n\nSay how to go on, or answer “{ACCEPT}” to end the run as it is."
        cards.ask(journal, question, call, objection=objection)
    elif run.kind.hosts_an_agent:
        raise Refused(f"{objection}\nMend that. {hosted_prompts.IF_IT_CANNOT}")
    else:
        raise Refused(f"{objection}\nMend that, with a new plan if you need one. {IF_IT_CANNOT}")
