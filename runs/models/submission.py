"""The record that makes a page's form take effect only once."""

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """One sending of a form. A repeat finds this row, and gets the first sending's outcome."""

    key = models.CharField(primary_key=True, max_length=64)
    sealed_outcome = models.TextField(blank=True, help_text="Empty while it is being carried out.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Submission {self.key[:12]}"
