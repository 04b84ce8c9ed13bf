"""Planners by name."""

from collections.abc import Callable

from runs.models import Run
from runs.planners.base import Planner
from runs.planners.model.planner import ModelPlanner
from runs.planners.runbook.planner import RunbookPlanner

MODEL = "model"
RUNBOOK = "runbook"

PLANNERS: dict[str, Callable[[Run], Planner]] = {MODEL: ModelPlanner, RUNBOOK: RunbookPlanner}
