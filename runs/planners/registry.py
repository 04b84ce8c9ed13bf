"""Planners by name."""

from collections.abc import Callable

from runs.models import DRAFT_REVIEW, GATE, HOSTED, MODEL, OUTCOME, RUNBOOK, SERVICE, Run
from runs.planners.base import Planner
from runs.planners.draft_review import DraftReviewPlanner
from runs.planners.gate import GatePlanner
from runs.planners.hosted.planner import HostedPlanner
from runs.planners.model.planner import ModelPlanner
from runs.planners.outcome import OutcomePlanner
from runs.planners.plugin import PluginPlanner
from runs.planners.runbook.planner import RunbookPlanner
from runs.planners.service import ServicePlanner

BUILT_IN: dict[str, Callable[[Run], Planner]] = {
    MODEL: ModelPlanner,
    RUNBOOK: RunbookPlanner,
    SERVICE: ServicePlanner,
    GATE: GatePlanner,
    HOSTED: HostedPlanner,
    OUTCOME: OutcomePlanner,
    DRAFT_REVIEW: DraftReviewPlanner,
}


def planner_for(run: Run) -> Planner:
    return BUILT_IN.get(run.planner, PluginPlanner)(run)
