"""What a hosted agent is told."""

from collections.abc import Sequence

from runs.models import Agent, Message, Run
from runs.planners.model.attachments import Enclosure
from runs.planners.model.digest import digest
from runs.planners.model.request import paragraphs
from tools.core.attached import Attached

RESTARTED = "Your program was stopped and has been started again. The files are as you left them."
NUDGE = "Your last steps brought nothing new: the same results, and no change. Try something else."
GO_ON = "Go on with the goal."
IF_IT_CANNOT = "If it cannot be done, say so in your reply."
_SURROUNDINGS = (
    "Helix runs you unattended, in a sandbox. You have no credentials. You can install packages, "
    "and a connection to any other host waits for a person. End with a short report on your work."
)
_ROOM_FOR_FILES = 400_000
_ROOM_FOR_THE_DIGEST = 20_000


def goal_of(run: Run) -> str:
    return paragraphs(f"# Goal\n{run.goal}", _texts_of(run.attached))


def of_messages(messages: Sequence[Message]) -> str:
    said = (f"The operator, {each.author}, says:\n{each.text}" for each in messages if each.text)
    return paragraphs(*said, _texts_of([file for each in messages for file in each.attached]))


def background(run: Run, agent: Agent, prompt: str) -> str:
    """All that a session needs to know before `prompt`, if it is new or may have forgotten."""
    standing = paragraphs(_SURROUNDINGS, agent.instructions, run.recon)
    goal = goal_of(run)
    if prompt.startswith(goal):
        return standing
    return paragraphs(standing, "" if goal in prompt else goal, digest(run, _ROOM_FOR_THE_DIGEST))


def _texts_of(files: Sequence[Attached]) -> str:
    return Enclosure.of(files, [], _ROOM_FOR_FILES).text
