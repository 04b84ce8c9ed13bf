"""The report of a run that has ended."""

from runs.engine.planning import report
from runs.errors import Conflict
from runs.models import Run
from runs.services.access import Actor, find


def as_markdown(*, actor: Actor, run_id: str) -> str:
    run = find(actor, Run, run_id)
    if not run.is_final:
        raise Conflict("The run has not ended, so it has no report yet.")
    return report.as_markdown(run)
