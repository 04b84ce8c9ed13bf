"""Asking a model for the next step."""

from dataclasses import replace
from functools import partial

from runs.models import Run
from runs.planners import controls
from runs.planners.base import Planner, Reply, Scene, Thinking, Unavailable
from runs.planners.model import history, prompts
from runs.planners.model.request import Function, Request
from runs.planners.model.settings import NO_MODEL, ModelChoice, configured_model
from tools.validation import schema_of

_CONTROLS = {
    name: Function(name, control.__doc__ or "", schema_of(control))
    for name, control in controls.FOR_MODELS.items()
}


class ModelPlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Thinking:
        opening = f"# Goal\n{self.run.goal}"
        return self._turn(scene, prompts.FOR_A_GOAL, opening, list(_CONTROLS), notes=[])

    def pursue(self, scene: Scene, goal: str) -> Thinking:
        """Work on one step of a runbook, which keeps the plan to itself."""
        task = scene.task
        assert task
        begun = task.calls.exclude(turn=None).exists()
        notes = [] if begun else [f"# Your step (id: {task.key})\n{goal}"]
        offered = [controls.TaskDone.name, controls.Ask.name]
        return self._turn(scene, prompts.FOR_A_STEP, f"# Runbook\n{self.run.title}", offered, notes)

    def _turn(
        self, scene: Scene, instructions: str, opening: str, offered: list[str], notes: list[str]
    ) -> Thinking:
        model = configured_model()
        if model is None:
            raise Unavailable(NO_MODEL, passing=False)
        exchanges = history.exchanges(self.run)
        if exchanges and not exchanges[-1].results:
            notes.append(prompts.NO_CALL)
        messages = list(self.run.messages.filter(heard=False).order_by("seq"))
        notes += [f"The operator, {message.author}, says:\n{message.text}" for message in messages]
        functions = [Function(t.name, t.description, t.schema) for t in scene.tools.values()]
        request = Request(
            instructions,
            [*functions, *(_CONTROLS[name] for name in offered)],
            f"{opening}\n\n{self.run.recon}",
            exchanges,
            "\n\n".join(notes),
        )
        return partial(_think, model, request, scene, [message.id for message in messages])


async def _think(model: ModelChoice, request: Request, scene: Scene, heard: list[str]) -> Reply:
    # The providers' libraries take seconds to import, and runbooks need none of them.
    from runs.planners.model import client, replies

    reply = replies.interpret(await client.send(model, request, scene.show_text), request)
    assert reply.thought
    return replace(reply, thought=replace(reply.thought, prompt=request.prompt, heard=heard))
