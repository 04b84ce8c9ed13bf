"""The leases with which drivers hold their runs."""

from django.db import models

from runs.models.base import Record


class Lease(Record):
    """A driver's claim on all the runs that name it. It renews this one row to keep them."""

    cluster = models.CharField(max_length=100)
    pid = models.PositiveIntegerField()
    expires_at = models.DateTimeField()
    draining = models.BooleanField(default=False, help_text="It takes no more runs.")

    def __str__(self) -> str:
        return f"Driver {self.pid} of {self.cluster}"
