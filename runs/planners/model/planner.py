"""Asking a model for the next step."""

from dataclasses import replace
from functools import cached_property

from runs.models import DecidedBy, Run
from runs.planners import controls
from runs.planners.base import Dossier, Planner, Reply, Reviewing, Scene, Thinking
from runs.planners.model import critic, prompts
from runs.planners.model.asking import ask, studied
from runs.planners.model.choosing import model_for, room_for
from runs.planners.model.request import Function, Request, clip, size_of
from runs.planners.model.settings import critic_model
from runs.planners.model.window import Window
from runs.shapes import shared_folder

_CONTROLS = {control: Function.of(control) for control in controls.FOR_MODELS.values()}


class ModelPlanner(Planner):
    wants_recon = True

    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Thinking:
        offered: list[type[controls.Control]] = [
            controls.Plan,
            controls.TaskDone,
            controls.Ask,
            controls.Finish,
        ]
        team = list(self.run.workspace.agents.all())
        if team and self.run.depth < controls.DEEPEST_CHILD:
            offered.append(controls.Delegate)
        if any(agent.name != self.run.agent for agent in team):
            offered.append(controls.Handoff)
        instructions = prompts.FOR_A_GOAL + prompts.on_the_team(team)
        return self._turn(scene, instructions, f"# Goal\n{self.run.goal}", offered)

    def pursue(self, scene: Scene, goal: str) -> Thinking:
        """Work on one step of a runbook. The model cannot change the runbook's plan."""
        task = scene.task
        assert task
        # The step goes in the opening, which compaction never removes.
        opening = f"# Your step (id: {task.key}) of the runbook “{self.run.title}”\n{goal}"
        begun = task.calls.exclude(turn=None).exists() or not self.run.usage["turns"]
        notes = [] if begun else [f"Now your step is {task.key!r}, as given at the top."]
        offered: list[type[controls.Control]] = [controls.TaskDone, controls.Ask]
        return self._turn(scene, prompts.FOR_A_STEP, opening, offered, notes)

    def review(self, dossier: Dossier) -> Reviewing:
        own = model_for(self.run, self.run.workspace.agents.filter(name=self.run.agent).first())
        model = studied(critic_model() or own)
        return critic.review(model, dossier, room_for(self.run, model))

    @cached_property
    def _window(self) -> Window:
        return Window(self.run)

    def _falters_without_a_plan(self, scene: Scene) -> bool:
        """Return whether the model keeps talking or writing without a plan, as small models do."""
        if scene.task:
            return False
        refused = self.run.calls.filter(decided_by=DecidedBy.NO_PLAN)
        too_early = set(refused.values_list("turn__seq", flat=True))
        lost = [not each.results or each.seq in too_early for each in self._window.exchanges]
        if lost.count(True) < 2 or not lost[-1]:
            return False
        return not self.run.tasks.filter(accepted=True).exists()

    def _news_of_other_runs(self) -> str:
        """Return the warnings about a shared folder that are not yet in the model's context."""
        untold = [
            warning
            for warning in shared_folder.among(self.run.warnings)
            if not any(warning in exchange.prompt for exchange in self._window.exchanges)
        ]
        return "\n".join([*untold, prompts.BESIDE_ANOTHER_RUN]) if untold else ""

    def _turn(
        self,
        scene: Scene,
        instructions: str,
        opening: str,
        offered: list[type[controls.Control]],
        notes: list[str] | None = None,
    ) -> Thinking:
        model = studied(model_for(self.run, scene.agent))
        room = room_for(self.run, model)
        self._window.catch_up(room)
        messages = list(self.run.messages.filter(heard=False).order_by("seq"))
        silent = any(not exchange.results for exchange in self._window.exchanges[-1:])
        must_plan = controls.Plan in offered and self._falters_without_a_plan(scene)
        notes = list(notes or ())
        if must_plan:
            notes.append(prompts.PLAN_NOW)
        elif silent:
            notes.append(prompts.NO_CALL)
        notes += [scene.nudge, self._news_of_other_runs()]
        notes += [f"The operator, {message.author}, says:\n{message.text}" for message in messages]
        functions = [Function.for_tool(tool) for tool in scene.tools.values()]
        functions += [_CONTROLS[control] for control in offered]
        bare = Request(instructions + prompts.as_agent(scene.agent), functions, "")
        free = room - bare.size
        told = "\n\n".join(filter(None, notes))
        goal = clip(opening, free // 2)
        prompt = clip(told, free // 3)
        recon = clip(self.run.recon, min(free // 5, (free - size_of(goal, prompt)) // 3))
        warnings = [prompts.WORDS_CUT] if goal != opening or prompt != told else []
        bare = replace(
            bare,
            opening=f"{goal}\n\n{recon}",
            prompt=prompt,
            goal=goal,
            insist_on=controls.Plan.name if must_plan else "",
        )
        request, compaction = self._window.fill(bare, room)

        async def think() -> Reply:
            reply = await ask(model, request, scene.show_text)
            assert reply.thought
            heard = [message.pk for message in messages]
            kept = replace(reply.thought, prompt=request.prompt, heard=heard, compaction=compaction)
            return replace(reply, thought=replace(kept, warnings=[*kept.warnings, *warnings]))

        return think
