"""Asking a model for the next step."""

from collections.abc import Sequence
from dataclasses import replace

from runs.models import Agent, Run, Task, statements
from runs.planners import controls
from runs.planners.base import Dossier, Planner, Proposal, Reply, Reviewing, Scene, Thinking
from runs.planners.model import critic, history, prompts
from runs.planners.model.asking import ask, studied
from runs.planners.model.choosing import model_for, room_for
from runs.planners.model.compaction import compact
from runs.planners.model.openings import Opening
from runs.planners.model.prompting import Prompt
from runs.planners.model.request import Function, Request, paragraphs
from runs.planners.model.settings import critic_model
from runs.planners.model.window import Window
from tools.base import Tool

_CONTROLS = {control: Function.of(control) for control in controls.FOR_MODELS.values()}
_TEAM = statements.Query(lambda workspace: Agent.objects.filter(workspace=workspace))
_ANY_TASK = statements.Query(
    lambda run: Task.objects.filter(run=run, accepted=True).values_list("pk")[:1]
)


class ModelPlanner(Planner):
    wants_recon = True

    def __init__(self, run: Run) -> None:
        self.run = run
        self._window: Window | None = None
        self._functions: dict[str, tuple[Tool, Function]] = {}

    def propose(self, scene: Scene) -> Thinking:
        offered: list[type[controls.Control]] = [
            controls.Plan,
            controls.TaskDone,
            controls.Ask,
            controls.Finish,
        ]
        team = _TEAM.all(self.run.workspace_id)
        if team and self.run.depth < controls.DEEPEST_CHILD:
            offered.append(controls.Delegate)
        if any(agent.name != self.run.agent for agent in team):
            offered.append(controls.Handoff)
        instructions = prompts.FOR_A_GOAL + prompts.on_the_team(team)
        return self._turn(scene, instructions, offered)

    def pursue(self, scene: Scene, goal: str) -> Thinking:
        """Work on one step of a runbook. The model cannot change the runbook's plan."""
        task = scene.task
        assert task
        # The step goes in the opening, which compaction never removes.
        step = f"# Your step (id: {task.key}) of the runbook “{self.run.title}”\n{goal}"
        begun = task.calls.exclude(turn=None).exists() or not self.run.usage["turns"]
        notes = [] if begun else [f"Now your step is {task.key!r}, as given at the top."]
        offered: list[type[controls.Control]] = [controls.TaskDone, controls.Ask]
        return self._turn(scene, prompts.FOR_A_STEP, offered, step, notes)

    def review(self, dossier: Dossier) -> Reviewing:
        own = model_for(self.run, self.run.workspace.agents.filter(name=self.run.agent).first())
        model = studied(critic_model() or own)
        return critic.review(model, dossier, room_for(self.run, model))

    def _turn(
        self,
        scene: Scene,
        instructions: str,
        offered: list[type[controls.Control]],
        step: str = "",
        notes: Sequence[str] = (),
    ) -> Thinking:
        model = studied(model_for(self.run, scene.agent))
        window = self._current_window(room_for(self.run, model), sees=model.sees_images)
        has_no_plan = not (step or scene.task or _ANY_TASK.rows(self.run.pk))
        must_plan = has_no_plan and self._falters(window)
        functions = [self._function_for(tool) for tool in scene.tools.values()]
        functions += [_CONTROLS[control] for control in offered]
        bare = Request(instructions + prompts.as_agent(scene.agent), functions, "")
        free = window.room - bare.size
        opening = Opening.of(self.run, free, step, sees=window.sees)
        about_its_reply = self._about_a_reply_without_calls(window, must_plan=must_plan)
        prompt = Prompt.of(window, [*notes, about_its_reply, scene.nudge], free // 3)
        least = replace(
            bare,
            opening=opening.text,
            opening_pictures=opening.enclosure.pictures,
            goal=opening.goal,
            prompt=prompt.text,
            pictures=prompt.pictures,
            insist_on=controls.Plan.name if must_plan else "",
        )
        request, for_history = window.fill(least, opening, free), window.room - least.size
        if not request.fits(window.room) and window.can_be_compacted(for_history):
            self._window = None
            return compact(window, model, request, for_history)
        may_answer = has_no_plan and not must_plan and self.run.state == Run.UNCHANGED

        async def think() -> Reply:
            reply = await ask(model, request, scene.show_text)
            assert reply.thought
            said = prompt.noted_in(reply.thought, opening.warnings)
            if may_answer and not reply.proposals and said.text.strip() and not said.cut_off:
                return Reply([Proposal(controls.Finish.name, {"summary": said.text})], said)
            return replace(reply, thought=said)

        return think

    def _function_for(self, tool: Tool) -> Function:
        known = self._functions.get(tool.name)
        if known is None or known[0] is not tool:
            known = self._functions[tool.name] = tool, Function.for_tool(tool)
        return known[1]

    def _current_window(self, room: int, *, sees: bool) -> Window:
        if self._window is None or (self._window.room, self._window.sees) != (room, sees):
            self._window = Window(self.run, room, sees=sees)
        self._window.catch_up()
        return self._window

    def _falters(self, window: Window) -> bool:
        """Return whether the model keeps talking instead of planning, as small models do."""
        only_talked = [not each.results for each in window.exchanges]
        return only_talked.count(True) >= 2 and only_talked[-1]

    def _about_a_reply_without_calls(self, window: Window, *, must_plan: bool) -> str:
        """If the reply was taken as an answer, say why that did not end the run."""
        if not window.exchanges or window.exchanges[-1].results:
            return ""
        answers = self.run.calls.filter(turn__seq=window.exchanges[-1].seq, ref="")
        answer = answers.filter(tool=controls.Finish.name).first()
        objection = history.told_of(answer) if answer else ""
        if must_plan:
            return paragraphs(objection, prompts.PLAN_NOW)
        return objection or prompts.NO_CALL
