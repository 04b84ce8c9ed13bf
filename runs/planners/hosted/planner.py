"""The planner of a hosted agent's run. It proposes only to start the agent.

The agent does its own thinking, and `runs.engine.hosting` turns what it asks for into calls.
"""

from runs.models import CallKind, Run
from runs.planners.base import Dossier, Planner, Proposal, Reply, Reviewing, Scene
from runs.planners.model.asking import studied
from runs.planners.model.choosing import model_for
from runs.planners.model.planner import ModelPlanner

START = "agent"


class HostedPlanner(Planner):
    wants_recon = True

    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Reply:
        studied(model_for(self.run, scene.agent))  # the agent is told the size of its context
        return Reply([Proposal(START, {"text": self.run.agent}, kind=CallKind.AGENT)])

    def review(self, dossier: Dossier) -> Reviewing:
        return ModelPlanner(self.run).review(dossier)
