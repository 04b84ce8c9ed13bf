"""After a review: turning the person's choice into the change set that the merge call applies."""

from dataclasses import replace

from runs.engine.calls.execution import Execution
from runs.engine.drafts import reviews
from runs.engine.drafts.copies import copy_of
from runs.engine.jobs import Steps
from runs.engine.state import call_fields
from runs.models import Approval, Draft, Phase, Request, Run
from tools.core.errors import Interrupted, Stale
from tools.invoke import Outcome
from tools.pull_requests.titles import as_subject


def take_chosen_changes(execution: Execution, card: Approval) -> Steps[bool]:
    """Return whether the call now has a change set to apply. Raises Stale.

    The whole diff is the card's own change set. Some files are a part of it and of the ignored
    files that it lists, and a branch holds the draft that it showed.
    """
    run, call = execution.journal.run, execution.call
    merger, facts = copy_of(run).merger, reviews.facts_of(card)
    chosen = reviews.choices_in(card.decisions.latest("seq"))
    try:
        yield from execution.job(lambda context: merger.require_as_reviewed(facts, context))
    except Interrupted:
        return False
    outcome = Outcome(True, "There was nothing to apply.", None, "", card.change_set, card.preview)
    remainder = ""
    if chosen.branch:
        tool = merger.tool_for_branch(facts, chosen.branch, _commit_message(execution))
        outcome = yield from replace(execution, tool=tool).propose()
    elif chosen.paths is not None:
        tool = merger.tool_for_some(card.change_set, facts, chosen.paths)
        outcome = yield from replace(execution, tool=tool).propose()
        remainder = yield from execution.job(
            lambda context: merger.remainder(card.change_set, facts, outcome.change_set, context)
        )
    if outcome.interrupted or run.request == Request.CANCEL:
        return False
    if not outcome.ok:
        raise Stale(["The repository"], f"Nothing was done. {outcome.output}")
    Draft.objects.filter(pk=run.draft_id).update(branch=chosen.branch or "", remainder=remainder)
    call_fields.set_preview(call, outcome)
    if not outcome.change_set:
        execution.conclude(outcome)
    return call.phase is not Phase.FINISHED


def title_of(run: Run) -> str:
    return run.conversation.title or "Changes from a draft"


def _commit_message(execution: Execution) -> str:
    title = as_subject(title_of(execution.journal.run))
    return f"{title}\n\n{execution.call.args.get('summary', '')}".strip()
