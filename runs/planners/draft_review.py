"""The planner of a run that only asks for the review of what earlier runs left in a draft."""

from runs.models import Run
from runs.planners.base import Planner, Proposal, Reply, Scene
from runs.planners.controls import Finish

_SUMMARY = "A person asked for the review of what earlier runs left in the draft."


class DraftReviewPlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Reply:
        return Reply([Proposal(Finish.name, {"summary": _SUMMARY})])
