"""A review's choice `pull_request`: how the policy sees it, and carrying it out.

Whatever goes wrong, the draft stays as it is, and its review opens again with the cause.
"""

from collections.abc import Callable
from typing import TypeVar

from runs.data import storage
from runs.engine.calls import merges
from runs.engine.calls.execution import Execution
from runs.engine.drafts import pull_requests, reviews
from runs.engine.drafts.copies import copy_of
from runs.engine.jobs import Steps
from runs.engine.state import call_fields
from runs.models import Approval, Choice, Draft, PullRequest, Request, Ruling
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, verdict
from tools.changes.draft_facts import RequestOffer
from tools.code_hosts import api
from tools.context import Context
from tools.core import hosts
from tools.core.errors import ToolError
from tools.core.risk import Risk
from tools.core.text import storable
from tools.invoke import Outcome
from tools.pull_requests.description import Description
from tools.pull_requests.preparing import Push, prepare
from tools.pull_requests.publishing import publish
from tools.pull_requests.request import NotAsShown
from tools.pull_requests.titles import as_subject

T = TypeVar("T")
REASON = "It pushes the draft to a code host, for a pull request."
_SECONDS = 3600


class Setback(Exception):
    """The review has to be made again. The message is for its new card."""

    def __init__(self, cause: str) -> None:
        super().__init__(storable(f"The pull request did not go through. {cause}"))


def is_chosen(card: Approval) -> bool:
    return card.decisions.latest("seq").choice == Choice.PULL_REQUEST


def subject_of(merge: Subject, offer: RequestOffer) -> Subject:
    """Return the merge call as rules see it when it makes a pull request."""
    reached = tuple(hosts.in_urls(offer.address))
    return merge.model_copy(update={"risk": Risk.EXTERNAL, "hosts": reached})


def require_allowed(card: Approval, facts: Facts) -> None:
    """Raise Setback if a rule was added while the review waited."""
    if (ruled := verdict(facts)).ruling == Ruling.DENY:
        raise Setback(ruled.reason)
    if not facts.demands.met_by(card.demands_for(Choice.PULL_REQUEST)):
        raise Setback("A rule now demands more for it than the last review did.")


def get_ready(execution: Execution, card: Approval) -> Steps[bool]:
    """Work out the push, and store it. Return False if the run was stopped.

    Raises Setback, or Stale if the draft has changed.
    """
    run, facts = execution.journal.run, reviews.facts_of(card)
    merger, row = copy_of(run).merger, _row_for(execution, card)
    # It leaves the summary out, as a code host obeys words such as `[skip ci]` in a commit.
    message = as_subject(merges.title_of(run))

    def work(context: Context) -> Push:
        merger.require_as_reviewed(facts, context)
        request = pull_requests.request_of(row, context)
        return prepare(request, merger.open(context), facts, message, context)

    try:
        push = yield from execution.job(_guarded(work))
    except ToolError as error:
        if run.request == Request.CANCEL or execution.journal.draining:
            return False
        raise _setback(execution, row, error) from None
    if run.request == Request.CANCEL:
        return False
    row.push, row.commits = push.model_dump(), [*row.commits, push.own]
    row.save()
    call_fields.forget_preview(execution.call)  # no change set is applied
    return True


def carry_out(execution: Execution, card: Approval) -> Steps[None]:
    """Make the stored push, and open or update the request, also after a crash. Raises Setback."""
    row, facts = _row_for(execution, card), reviews.facts_of(card)
    push, describe = Push(**row.push), _describer(execution, card)

    def work(context: Context) -> api.PullRequest:
        return publish(pull_requests.request_of(row, context), push, describe(context))

    try:
        found = yield from execution.see_through(_guarded(work))
    except ToolError as error:
        raise _setback(execution, row, error) from None
    verb = "Updated" if row.number else "Opened"
    row.change_set = facts.ordinary.change_set
    pull_requests.note(row, found, execution.context)
    Draft.objects.filter(pk=execution.journal.run.draft_id).update(
        pull_request=row, branch="", remainder=""
    )
    output = f"{verb} the pull request {row.url}\nThe branch {row.branch} is at {push.tip}."
    if push.tip != push.own:
        output += " That is a merge with the commits that others had pushed there."
    execution.conclude(Outcome(True, output))


def _row_for(execution: Execution, card: Approval) -> PullRequest:
    offer = reviews.facts_of(card).pull_request
    branch = reviews.choices_in(card.decisions.latest("seq")).branch
    assert offer
    assert branch
    return pull_requests.row_for(execution.journal.run.conversation_id, offer, branch)


def _describer(execution: Execution, card: Approval) -> Callable[[Context], Description]:
    """The database is read now, and the secrets to redact later, in the job."""
    run = execution.journal.run
    subject = merges.title_of(run)
    approvers = list(dict.fromkeys(card.decisions.values_list("actor", flat=True)))
    link = storage.address() + run.get_absolute_url()
    return lambda context: Description(
        subject=subject,
        summary=card.args["summary"],
        critic=card.args["critic"],
        checks=reviews.facts_of(card).checks,
        not_verified=card.args.get("not_verified", []),
        approvers=approvers,
        link=link,
        redactor=context.redactor,
    )


def _guarded(work: Callable[[Context], T]) -> Callable[[Context], T]:
    """Give the work a time limit, and make each failure a ToolError that is fit to be shown."""

    def guarded(context: Context) -> T:
        context.start_clock(_SECONDS)
        try:
            return work(context)
        except NotAsShown:
            raise
        except (ToolError, OSError) as error:
            raise ToolError(context.redactor.redact(str(error))) from None

    return guarded


def _setback(execution: Execution, row: PullRequest, error: ToolError) -> Setback:
    if isinstance(error, NotAsShown):
        pull_requests.note(row, error.found, execution.context)
    return Setback(str(error))
