"""Planners by name."""

from collections.abc import Callable

from runs.models import Run
from runs.planners.base import Planner
from runs.planners.model.planner import ModelPlanner
from runs.planners.plugin import PluginPlanner
from runs.planners.runbook.planner import RunbookPlanner

MODEL = "model"
RUNBOOK = "runbook"

_BUILT_IN: dict[str, Callable[[Run], Planner]] = {MODEL: ModelPlanner, RUNBOOK: RunbookPlanner}


def planner_for(run: Run) -> Planner:
    return _BUILT_IN.get(run.planner, PluginPlanner)(run)
