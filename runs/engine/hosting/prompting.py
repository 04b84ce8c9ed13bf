"""Giving a hosted agent its next prompt. Each is stored as a turn."""

from runs.engine.planning import turns
from runs.engine.state.journal import Journal
from runs.models import Agent, Run
from runs.planners.base import Thought
from runs.planners.hosted import prompts
from runs.planners.model import news
from runs.planners.model.request import paragraphs
from runs.shapes.hosting import HostingState
from tools.core.attached import Attached
from tools.hosted.news import Prompt


def prepare(journal: Journal, state: HostingState) -> None:
    """Store a prompt, unless the agent is at work on one."""
    if state.is_in_a_turn and state.is_prompted:
        return
    run = journal.run
    messages = list(run.messages.filter(heard=False).order_by("seq"))
    occasion, files = _occasion(run, state)
    text = paragraphs(occasion, *state.untold, prompts.of_messages(messages)) or prompts.GO_ON
    if alert := untold_alert(run, state):
        text, state.alert = paragraphs(text, alert), alert
    files += [file for message in messages for file in message.attached]
    thought = Thought(
        prompt=text,
        images=[file for file in files if file.is_image],
        heard=[message.pk for message in messages],
    )
    state.begin_a_turn(turns.store(journal, thought).pk)
    if messages:  # a person may have changed their mind
        state.refused_hosts = []


def untold_alert(run: Run, state: HostingState) -> str:
    latest = news.latest_alert(run)
    return "" if latest == state.alert else latest


def unsent(run: Run, agent: Agent, state: HostingState) -> Prompt | None:
    if state.has_the_prompt:
        return None
    turn = run.turns.get(pk=state.turn)
    background = prompts.background(run, agent, turn.prompt)
    return Prompt(id=turn.pk, text=turn.prompt, background=background, images=turn.attached)


def _occasion(run: Run, state: HostingState) -> tuple[str, list[Attached]]:
    """Why there is a new prompt, with the files that belong to that."""
    if not state.turn:
        return prompts.goal_of(run), list(run.attached)
    if state.is_in_a_turn:  # its process ended in the middle of that turn
        cut_off = run.turns.get(pk=state.turn)
        unfinished = cut_off.prompt.removeprefix(prompts.RESTARTED).strip()
        return paragraphs(prompts.RESTARTED, unfinished), list(cut_off.attached)
    if not state.finish:
        return "", []
    return run.calls.get(pk=state.finish).note_or_result(), []
