"""A conversation's background processes on a run's page."""

from dataclasses import dataclass

from runs.models import Process, ProcessStatus, Run
from runs.services.runs import previews, processes
from runs.services.runs.previews import Preview

_OUTPUT_SHOWN = 4000  # characters


@dataclass(frozen=True)
class ProcessView:
    """Two views are equal if they would be drawn alike."""

    process: Process
    status: ProcessStatus
    is_stopping: bool
    summary: str
    previews: list[Preview]
    hosts: list[dict[str, object]]
    output: str

    @classmethod
    def of(cls, process: Process) -> "ProcessView":
        status = process.status_now
        return cls(
            process,
            status,
            is_stopping=status == ProcessStatus.RUNNING and bool(process.reason),
            summary=process.summary,
            previews=previews.of_process(process),
            hosts=process.hosts,
            output=processes.output_of(process)[-_OUTPUT_SHOWN:].strip("\n"),
        )

    @property
    def why_no_preview(self) -> str:
        has_ports = self.status == ProcessStatus.RUNNING and self.process.ports
        return previews.NEEDS_A_DOMAIN if has_ports and not self.previews else ""


def views(run: Run) -> list[ProcessView]:
    if not run.conversation.in_draft:
        return []
    return [ProcessView.of(each) for each in processes.latest_of(run.conversation)]
