from django.db import models

from runs.models.run import Run

HELIX = "helix"  # the actor of whatever no person did


class Event(models.Model):
    """The append-only record of a run. `seq` counts from 1, without gaps."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    at = models.DateTimeField()
    actor = models.CharField(max_length=200)
    data = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_seq")]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"
