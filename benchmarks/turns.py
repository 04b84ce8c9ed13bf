"""An agent's turn in Helix: `python -m benchmarks.turns [--inline] TURNS`.

A scripted planner proposes a tool that does nothing. All else is the product: policy, journal,
audit chain and full sync. The planner thinks as a job, as a model does, so a turn has two
commits. `--inline`: it answers at once, as a runbook does, and a turn has one.
"""

import json
import sys
import threading
from pathlib import Path
from typing import Any

from benchmarks.bench import driving, installation, wait_for
from benchmarks.measures import measure, require_fair


def script(as_a_job: bool) -> threading.Event:
    """Install the scripted planner. Returns the flag that it sets at a run's last turn."""
    from runs.planners import registry
    from runs.planners.base import Planner, Proposal, Reply, Thought
    from tools.base import Effect
    from tools.core.risk import Risk
    from tools.registry import tool

    @tool(risk=Risk.SAFE, effect=Effect.NONE)
    def noop(context: object, i: int) -> str:
        """Do nothing."""
        return "ok"

    class Scripted(Planner):
        def __init__(self, run: Any) -> None:
            self.run = run

        def propose(self, scene: object) -> Any:
            turn = self.run.usage["turns"]
            if turn == int(self.run.goal):
                finished.set()
                return Reply([Proposal("helix_finish", {"summary": "Done."})])

            call = Proposal("noop", {"i": turn}, ref=f"call-{turn}")
            said = json.dumps({"id": call.ref, "name": call.tool, "args": call.args})
            reply = Reply([call], Thought(transcript=said))

            async def think() -> Reply:
                return reply

            return think if as_a_job else reply

    finished = threading.Event()
    registry.BUILT_IN["model"] = Scripted
    return finished


def main(turns: int, as_a_job: bool) -> None:
    actor = installation(HELIX_MODEL="openai:scripted")
    from django.db import connection

    from runs.services.runs import starting
    from runs.services.system import audit
    from runs.services.workspaces import workspaces

    finished = script(as_a_job)
    workspace = workspaces.create(actor=actor, name="bench", grants=["noop"])
    budget = {"turns": 10**6, "tool_calls": 10**6}
    file = Path(connection.settings_dict["NAME"])

    def work(count: int) -> None:
        finished.clear()
        run = starting.start(actor=actor, workspace_id=workspace.pk, goal=str(count), budget=budget)
        finished.wait(600)
        wait_for(workspace.runs.filter(pk=run.pk, status="completed").exists, 0.002)

    with driving():
        figures = measure(work, turns, file)
    made = workspace.runs.filter(calls__tool="noop", calls__status="succeeded").count()
    require_fair(connection.connection, calls=made, turns=turns)
    audit.verify()
    print(json.dumps(figures))


if __name__ == "__main__":
    main(int(sys.argv[-1]), "--inline" not in sys.argv)
