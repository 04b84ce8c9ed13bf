"""The end of a run in a draft: its changes go to a merge call, and come back if that fails."""

from collections.abc import Sequence

from django.utils import timezone

from runs.engine.drafts import closing
from runs.engine.drafts.copies import copy_of
from runs.engine.jobs import Steps, off_thread
from runs.engine.state import calls, new_run
from runs.engine.state.journal import Journal
from runs.models import HOSTED, MODEL, Call, CallKind, Choice, Decision, Message, Run
from tools.core.attached import Attached
from tools.core.text import shorten
from tools.drafts import tool


def owns_a_draft(run: Run) -> bool:
    """A child run shares its parent's draft, and leaves the review to the parent."""
    return run.draft_id is not None and run.parent_id is None


def merge_for(finish: Call) -> Call | None:
    """Return the merge call that was made for the planner's last call, if there is one."""
    made = Call.objects.filter(run=finish.run_id, position=finish.position, kind=CallKind.MERGE)
    return made.order_by("number").last()


def has_changes(journal: Journal) -> Steps[bool]:
    copy = copy_of(journal.run)
    return not (yield from off_thread(lambda: closing.is_unchanged(copy)))


def propose_merge(
    journal: Journal, finish: Call, summary: str, critic: str, not_verified: list[str]
) -> None:
    """The call runs before `finish` is carried out again. It does not count against the budget."""
    args = {"summary": summary, "critic": critic, "not_verified": not_verified}
    calls.derive(
        journal,
        finish,
        kind=CallKind.MERGE,
        tool=tool.NAME,
        args=args,
        task=None,
        turn_id=None,
        started_at=timezone.now(),
    )


def why_not_merged(merge: Call) -> str:
    said = merge.last_result()
    return merge.note or f"The draft was not merged, and still has its changes. {said}"


def late_messages(merge: Call) -> list[Message]:
    """Return what people said while the merge was under way, too late for this run.

    An answer to a card is left out. It only had the merge tried again, and asks for no new work.
    """
    unheard = Message.objects.filter(run=merge.run_id, heard=False, seq__gt=merge.seq)
    if merge.consent:
        unheard = unheard.filter(seq__gt=merge.consent.decisions.latest("seq").seq)
    answers = Decision.objects.filter(approval__run=merge.run_id, choice=Choice.ANSWER)
    their_messages = [answer.seq + 1 for answer in answers]  # each is the next event
    return list(unheard.exclude(seq__in=their_messages).order_by("seq"))


def pass_on_late_messages(run: Run, merge: Call) -> None:
    """Start the next run with what came too late. Hold the workspace's lock."""
    if late := late_messages(merge):
        goal = "\n\n".join(message.text for message in late).strip() or "See the attached files."
        files = [file for message in late for file in message.attached]
        follow_up(run, goal, goal.partition("\n")[0], files)


def follow_up(run: Run, goal: str, title: str, files: Sequence[Attached] = ()) -> None:
    """Queue the conversation's next run. Hold the workspace's lock."""
    planner, agent = run.planner, run.agent
    if not run.kind.pursues_a_goal:  # as for a message, the conversation's agent goes on
        active = run.workspace.agents.filter(name=run.conversation.agent).first()
        planner = HOSTED if active and active.is_hosted else MODEL
        agent = active.name if active else ""
    following = new_run.make(
        run.workspace,
        cause=run,
        goal=goal,
        title=shorten(title, 120),
        planner=planner,
        agent=agent,
        attachments=[file.model_dump() for file in files],
    )
    new_run.begin(following, run.conversation)
