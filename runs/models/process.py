"""Background processes. The keeper that runs one writes its row."""

from django.db import models
from django.utils import timezone

from runs.models.call import Call, CallKind
from runs.models.draft import Draft

# The reasons that Helix later recognises in a row. Rewording one needs a data migration.
LOST_IN_A_RESTORE = "Helix was restored from a backup"
SHUT_DOWN = "Helix was shut down."
IDLE = "Its conversation was idle for too long."
HUNG = "It has shown no sign of work"  # followed by how long


class ProcessStatus(models.TextChoices):
    RUNNING = "running"
    EXITED = "exited"  # by itself
    STOPPED = "stopped"
    LOST = "lost"  # its keeper died, and it died with it


class Process(models.Model):
    call = models.OneToOneField(Call, models.PROTECT, primary_key=True, related_name="process")
    draft = models.ForeignKey(Draft, models.PROTECT, related_name="processes")
    name = models.CharField(max_length=40)
    command = models.TextField()
    status = models.CharField(max_length=10, choices=ProcessStatus, default=ProcessStatus.RUNNING)
    exit_code = models.IntegerField(null=True)
    reason = models.TextField(blank=True, help_text="Why it is being stopped, or was lost.")
    ports = models.JSONField(default=list, help_text="Those that it listens on.")
    hosts = models.JSONField(default=list, help_text="Each that it reached, or was refused.")
    output = models.TextField(blank=True, help_text="Its last lines, once it has ended.")
    is_told = models.BooleanField(default=False, help_text="Whether a planner knows that it ended.")

    keeper = models.CharField(max_length=60, help_text="The name of its worker's cluster.")
    machine = models.CharField(max_length=255)
    address = models.CharField(max_length=300, blank=True, help_text="For other machines.")
    expires_at = models.DateTimeField(help_text="Its keeper renews this while it lives.")

    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "processes"
        ordering = ["started_at"]
        indexes = [models.Index(fields=["status", "keeper"])]
        constraints = [
            models.UniqueConstraint(
                fields=["draft", "name"], condition=models.Q(status="running"), name="one_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def status_now(self) -> ProcessStatus:
        """With no worker left, nobody is there to mark it as lost."""
        has_expired = self.status == ProcessStatus.RUNNING and self.expires_at < timezone.now()
        return ProcessStatus.LOST if has_expired else ProcessStatus(self.status)

    @property
    def summary(self) -> str:
        match self.status_now:
            case ProcessStatus.RUNNING if self.is_an_agent:
                return f"{self.name} is running. It is held still whenever its run waits."
            case ProcessStatus.RUNNING:
                ports = ", ".join(f"localhost:{port}" for port in self.ports)
                return f"{self.name} is running, and listens on {ports or 'no port yet'}."
            case ProcessStatus.EXITED:
                return f"{self.name} has exited with code {self.exit_code}."
            case ProcessStatus.STOPPED:
                return f"{self.name} was stopped. {self.reason}".strip()
        cause = self.reason if self.reason == LOST_IN_A_RESTORE else "Helix stopped unexpectedly"
        again = "" if self.is_an_agent else " It was not started again."
        return f"{self.name} was lost, because {cause}.{again}"

    @property
    def was_stopped_as_hung(self) -> bool:
        return self.reason.startswith(HUNG)

    @property
    def ended_through_no_fault(self) -> bool:
        return self.status == ProcessStatus.LOST or self.reason in (SHUT_DOWN, IDLE)

    @property
    def is_an_agent(self) -> bool:
        return self.call.kind == CallKind.AGENT
