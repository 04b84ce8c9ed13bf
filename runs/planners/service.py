"""The planner of a service's run: it asks the observer once, and proposes what that decided."""

from dataclasses import replace
from typing import Any

from django.conf import settings

from runs.data import storage
from runs.models import CallKind, CallStatus, DecidedBy, Mode, Run
from runs.planners.base import Planner, Proposal, Reply, Scene, Thinking, Thought, Unavailable
from runs.planners.controls import Fail, Finish
from runs.planners.model import single
from runs.planners.plugin import consult, proposal_for
from runs.planners.quoting import as_data
from tools.core.text import count, gist_of, head_and_tail
from tools.sandbox.probe import find_sandbox

_OBSERVER_SECONDS = 30

Uses = list[dict[str, Any]]


class ServicePlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.payload = run.inputs["payload"]

    def propose(self, scene: Scene) -> Reply | Thinking:
        if self.run.mode == Mode.OBSERVE_ONLY:
            return _end(
                Finish.name, "The trigger is recorded. In the mode observe_only, that is all."
            )
        memo = self.run.turns.order_by("seq").values_list("memo", flat=True).last()
        if memo is None:
            return self._observe
        return self._choose(scene, memo) if memo["question"] else self._next(memo["options"][""])

    async def _observe(self) -> Reply:
        decision = await observe(self.run.inputs["service"], self.run.trigger, self.payload)
        said = decision["question"] or _described(decision["options"][""])
        return Reply([], Thought(said, memo=decision))

    def _choose(self, scene: Scene, decision: dict[str, Any]) -> Thinking:
        options = decision["options"]
        question = f"{decision['question']}\n\n{as_data(self.payload)}"
        asking = single.answer(self.run, scene, question, list(options), Proposal(""))

        async def think() -> Reply:
            reply = await asking()
            answer = reply.proposals[0].args
            thought = reply.thought or Thought()
            if not answer["ok"]:
                return replace(_end(Fail.name, answer["text"]), thought=thought)
            uses = options[answer["text"]]
            said = f"The model chose {answer['text']}. {_described(uses)}"
            return Reply(
                [], replace(thought, text=said, memo={"question": "", "options": {"": uses}})
            )

        return think

    def _next(self, uses: Uses) -> Reply:
        """Propose one call at a time, so a failure stops the rest. A rejected call asks again."""
        suggesting = self.run.mode == Mode.SUGGEST
        ended = (CallStatus.SUCCEEDED, CallStatus.FAILED, CallStatus.DENIED)
        made = list(self.run.calls.filter(kind=CallKind.TOOL, status__in=ended).order_by("number"))
        if made and made[-1].status != CallStatus.SUCCEEDED and not suggesting:
            output = made[-1].last_result()
            return _end(
                Fail.name, f"{made[-1].tool} {made[-1].status}: {head_and_tail(output, 2000)}"
            )
        if len(made) < len(uses):
            return Reply([proposal_for(uses[len(made)], controls=())])
        done = "suggested" if suggesting else "made"
        repeats = sum(call.decider is DecidedBy.KEY for call in made)
        summary = f"The service {done} {count(len(uses) - repeats, 'call')}."
        if repeats:
            summary += f" {repeats} had been made before."
        return _end(Finish.name, summary)


async def observe(service: str, trigger: str, payload: Any) -> dict[str, Any]:
    """Ask a service's observer, where it can have no effect. Raises Unavailable."""
    found = storage.plugins().services.get(service)
    if found is None or trigger not in found.observers:
        raise Unavailable(
            f"No plug-in has a service {service} that observes {trigger}.", passing=False
        )
    wrapper = () if settings.HELIX_SANDBOX == "off" else find_sandbox().without_effects()
    decision = await consult(
        found.observers[trigger], "observe", {"payload": payload}, _OBSERVER_SECONDS, wrapper
    )
    return dict(decision)


def _described(uses: Uses) -> str:
    calls = "; ".join(f"{use['tool']} {gist_of(use['args'])}".strip() for use in uses)
    return f"Proposed: {calls}" if uses else "There is nothing to do."


def _end(control: str, summary: str) -> Reply:
    return Reply([Proposal(control, {"summary": summary})])
