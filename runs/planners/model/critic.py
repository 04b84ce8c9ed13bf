"""The critic: a request with a fresh context, which weighs the goal against what was recorded."""

from runs.planners.base import Dossier, Review, Reviewing
from runs.planners.controls import CriticVerdict
from runs.planners.model import prompts
from runs.planners.model.asking import ask
from runs.planners.model.request import Function, Request, clip, size_of
from runs.planners.model.settings import ModelChoice
from tools.core.validation import InvalidArguments, parse_arguments

_VERDICT = Function.of(CriticVerdict)
_LARGEST_CASE = 150_000


def review(model: ModelChoice, dossier: Dossier, room: int) -> Reviewing:
    free = min(room - Request(prompts.FOR_THE_CRITIC, [_VERDICT], "").size - 600, _LARGEST_CASE)
    request = Request(prompts.FOR_THE_CRITIC, [_VERDICT], _case(dossier, free))

    async def weigh() -> Review:
        reply = await ask(model, request)
        assert reply.thought
        for proposal in reply.proposals:
            if proposal.tool == CriticVerdict.name and not proposal.flaw:
                try:
                    verdict = parse_arguments(CriticVerdict, proposal.args)
                except InvalidArguments:
                    continue
                return Review(verdict.met, verdict.reason, reply.thought)
        return Review(None, reply.thought.text, reply.thought)

    return weigh


def _case(dossier: Dossier, size: int) -> str:
    goal = clip(dossier.goal, size // 2)
    size = (size - size_of(goal)) * 20 // 17  # the shares below come to 17/20
    observations = dossier.observations[-max(size // 1000, 3) :]
    each = size * 3 // 10 // max(len(observations), 1)
    sections = {
        "Goal": goal,
        "The operator also said": clip("\n".join(dossier.guidance), size // 10),
        "Tasks": clip("\n".join(dossier.tasks), size // 10),
        "The latest recorded calls": "\n\n".join(clip(seen, each) for seen in observations),
        "All changes to the workspace": clip(dossier.diff, size * 3 // 10),
        "What the agent claims": clip(dossier.claim, size // 20),
    }
    return "\n\n".join(f"# {title}\n{text or '(none)'}" for title, text in sections.items())
