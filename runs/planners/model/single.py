"""A single request with no tools: a runbook's `prompt` step, or its `route` step."""

from collections.abc import Sequence
from dataclasses import replace

from runs.models import Run
from runs.planners.base import Proposal, Reply, Scene, Thinking
from runs.planners.controls import Answer
from runs.planners.model import prompts
from runs.planners.model.asking import ask, studied
from runs.planners.model.choosing import model_for, room_for
from runs.planners.model.request import Function, Request, clip
from tools.core.text import shorten

_ROUTE = "helix_route"


def answer(
    run: Run, scene: Scene, question: str, choices: Sequence[str], retry: Proposal
) -> Thinking:
    """Ask the model one question. With `choices`, it has to answer with one of them.

    The resulting call is a copy of `retry`, which says whether this is another attempt.
    """
    model = studied(model_for(run, scene.agent))
    schema = {"properties": {"choice": {"type": "string", "enum": list(choices)}}}
    functions = [
        Function(_ROUTE, "Pick one.", {"type": "object", "required": ["choice"], **schema})
    ]
    instructions = prompts.FOR_A_ROUTE if choices else prompts.FOR_AN_ANSWER
    bare = Request(instructions + prompts.as_agent(scene.agent), functions if choices else [], "")
    request = replace(
        bare,
        opening=clip(question, room_for(run, model) - bare.size),
    )

    async def think() -> Reply:
        reply = await ask(model, request, scene.show_text)
        assert reply.thought
        text = reply.thought.text.strip()
        picked = [str(p.args.get("choice")) for p in reply.proposals if p.tool == _ROUTE]
        said = picked[0] if choices and picked else text
        usable = said in choices if choices else bool(said) and not reply.thought.cut_off
        if not usable:
            wanted = f"one of: {', '.join(choices)}" if choices else "a whole answer"
            said = f"The model gave {shorten(said, 200)!r}, which is not {wanted}."
        # Dropping the transcript keeps this turn out of the history of the steps that have tools.
        thought = replace(reply.thought, transcript="")
        return Reply([replace(retry, tool=Answer.name, args={"text": said, "ok": usable})], thought)

    return think
