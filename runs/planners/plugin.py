"""A planner from a plug-in. It is trusted no more than a model."""

import asyncio
import json
import threading
import time
from collections.abc import Collection
from typing import Any

from runs.data.storage import plugins
from runs.models import AIDS, Run
from runs.planners.base import Planner, Proposal, Reply, Scene, Thinking, Thought, Unavailable
from runs.planners.controls import ALL, FOR_MODELS
from tools.core.errors import Interrupted, ToolError
from tools.core.text import storable, storable_json
from tools.external.plugins import pool


class PluginPlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Thinking:
        run = self.run
        if not (plugin := plugins().planners.get(run.planner)):
            raise Unavailable(f"No plug-in has the planner {run.planner} any more.", passing=False)
        last = run.turns.order_by("seq").only("run", "transcript", "after_call").last()
        messages = dict(run.messages.filter(heard=False).order_by("seq").values_list("pk", "text"))
        given = {
            "goal": run.goal,
            "task": scene.task and scene.task.key,
            "tools": list(scene.tools),
            "results": self._results_after(last.after_call) if last else [],
            "messages": list(messages.values()),
            "state": json.loads(last.transcript) if last else None,
        }

        async def think() -> Reply:
            move = await consult(plugin.address, "plan", given, plugin.timeout)
            kept = Thought(
                str(move["say"]), transcript=json.dumps(move["state"]), heard=list(messages)
            )
            return Reply([proposal_for(use, FOR_MODELS) for use in move["calls"]], kept)

        return think

    def _results_after(self, number: int) -> list[dict[str, Any]]:
        """Return one result for each proposal. An edited call replaces the original."""
        calls = self.run.calls.filter(position__gt=number).exclude(kind__in=AIDS)
        return list(
            {
                call.position: {
                    "tool": call.tool,
                    "args": call.args,
                    "status": call.status,
                    "output": "".join(seen.output for seen in call.observations.all()) or call.note,
                }
                for call in calls.order_by("position", "number").prefetch_related("observations")
            }.values()
        )


async def consult(
    address: pool.Address,
    action: str,
    given: dict[str, Any],
    timeout: float,
    wrapper: tuple[str, ...] = (),
) -> Any:
    """Ask a plug-in's process to do `action`, and return its answer. Raises Unavailable."""
    deadline = time.monotonic() + timeout
    cancelled = threading.Event()

    def checkpoint() -> None:
        if cancelled.is_set() or time.monotonic() > deadline:
            raise Interrupted(f"It timed out after {timeout:g} s.")

    try:
        return storable_json(
            await asyncio.to_thread(pool.ask, address, action, given, checkpoint, wrapper)
        )
    except ToolError as error:
        raise Unavailable(storable(f"{address.attribute} failed: {error}"), passing=False) from None
    finally:
        cancelled.set()


def proposal_for(use: Any, controls: Collection[str]) -> Proposal:
    """Turn a plug-in's `Use` into a proposal. `controls` are the controls that it may use."""
    if not (isinstance(use, dict) and isinstance(use.get("args"), dict)):
        raise Unavailable("Each call must be a Use, with its arguments by name.", passing=False)
    name = str(use.get("tool"))[:200]
    if name in ALL and name not in controls:
        raise Unavailable(f"A plug-in cannot use {name} here.", passing=False)
    return Proposal(name, use["args"])
