"""A conversation's pull requests: which one a review offers, and what the next draft gets."""

from contextlib import suppress

from django.db.models import Q

from runs.data import storage
from runs.engine.context.tool_context import context_in
from runs.engine.drafts.copies import copy_of
from runs.engine.drafts.history import calls_in, given_now
from runs.engine.jobs import Steps, off_thread
from runs.engine.state.journal import Journal
from runs.models import Draft, DraftStatus, PullRequest, RequestState
from runs.shapes import events
from tools.changes.draft_facts import RequestOffer
from tools.code_hosts import api
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import storable
from tools.drafts.changes import Applied
from tools.drafts.offers import Wish
from tools.pull_requests import carrying
from tools.pull_requests.request import Request


def wish_of(draft: Draft, stem: str) -> Wish:
    """Go on with the draft's own open request, or else with a push that got no request."""
    rows = PullRequest.objects.filter(conversation=draft.conversation_id)
    own = rows.filter(pk=draft.pull_request_id, state=RequestState.OPEN).first()
    earlier = own or rows.filter(number=None).order_by("created_at").last()
    # Other conversations have the same title, and their branches are on the same host.
    name, made = f"{stem}-{draft.conversation_id[-5:]}", rows.count()
    return Wish(f"{name}-{made + 1}" if made else name, earlier.target if earlier else None)


def row_for(conversation_id: str, offer: RequestOffer, branch: str) -> PullRequest:
    """Return the request from this branch. It is unsaved if Helix has not pushed there yet."""
    place = {"address": offer.address, "repository": offer.repository, "branch": branch}
    known = PullRequest.objects.filter(conversation=conversation_id, **place).first()
    row = known or PullRequest(conversation_id=conversation_id, **place)
    row.connection, row.code_host, row.base = offer.connection, offer.code_host, offer.base
    return row


def request_of(row: PullRequest, context: Context) -> Request:
    return Request(row.target, tuple(row.commits), row.created_at, context)


def note(row: PullRequest, found: api.PullRequest | None, context: Context) -> None:
    """Save what the code host says of the request. None stands for one that was deleted."""
    row.state = found.state if found else RequestState.CLOSED
    if found:
        row.number, row.base = found.number, storable(found.base)
        row.url = request_of(row, context).api.page_of(row.repository, found.number)
    row.save()


def carry_over(journal: Journal, draft: Draft) -> Steps[None]:
    """Give a new draft the changes that its conversation last pushed, which the folder lacks.

    Its review then shows all that the request would have, and the agent goes on from there.
    """
    is_new = not (draft.pull_request_id or draft.given or calls_in(draft).exists())
    last = last_pushed(draft.conversation_id) if is_new else None
    if not (row := last.pushed_to if last else None):
        return
    context = context_in(None, journal.run.workspace)
    with suppress(ToolError):  # the host is asked again before anything is pushed
        note(row, (yield from off_thread(request_of(row, context).find)), context)
    if row.state == RequestState.MERGED:
        text = f"The pull request {row} has been merged, so this draft is not given its changes."
        journal.warn(text)
    elif storage.blobs().path(row.change_set).is_file():
        own = copy_of(journal.run).of_draft
        change_set, conflicts = yield from off_thread(lambda: carrying.fit(row.change_set, own))
        _give(journal, draft, row, change_set, conflicts)
    else:
        text = f"Retention has removed the changes of {row}, so this draft begins without them."
        journal.warn(text)


def last_pushed(conversation_id: str) -> Draft | None:
    """Return the draft whose changes are now only in a pull request that is not merged.

    Applying a later draft puts that work into the folder, and discarding it can give it up.
    """
    given_up = Q(status=DraftStatus.DISCARDED, pull_request__state=RequestState.CLOSED)
    ended = Draft.objects.filter(
        Q(status__in=(DraftStatus.PUSHED, DraftStatus.MERGED)) | given_up,
        conversation=conversation_id,
    )
    last = ended.order_by("closed_at").last()
    row = last.pushed_to if last else None
    return last if row and row.state != RequestState.MERGED else None


def _give(
    journal: Journal, draft: Draft, row: PullRequest, change_set: str, conflicts: list[str]
) -> None:
    is_open = row.state == RequestState.OPEN
    began = f"The draft begins with the changes of the {row.state} pull request {row}, uncommitted."
    draft.pull_request, draft.briefing = row, " ".join([began, *conflicts])
    draft.given = [given_now(Applied(change_set))]
    draft.conflicts_to_write, draft.carried = change_set, change_set if is_open else ""
    draft.save(update_fields=["pull_request", "briefing", "given", "conflicts_to_write", "carried"])
    journal.emit(events.DraftCarried(draft=draft.pk, pull_request=row.url, text=draft.briefing))
