"""The language models that admins have set up."""

from django.db import models

from runs.models.base import Record
from runs.models.conversation import Effort


class ModelRole(models.TextChoices):
    PLANNER = "planner"
    CRITIC = "critic"


class SavedModel(Record):
    """A language model that an admin has set up on the page."""

    name = models.CharField(max_length=200, unique=True, help_text="provider:name")
    role = models.CharField(max_length=10, choices=ModelRole, blank=True)
    base_url = models.CharField(max_length=2000, blank=True)
    sealed_key = models.TextField(blank=True)
    context = models.PositiveIntegerField(null=True, help_text="Tokens.")
    input_price = models.FloatField(null=True, help_text="US dollars for a million tokens.")
    output_price = models.FloatField(null=True)
    cached_price = models.FloatField(null=True, help_text="For input that is read from a cache.")
    effort = models.CharField(max_length=10, choices=Effort, blank=True)
    images = models.BooleanField(null=True, help_text="Whether it sees them. Empty: looked up.")
    settings = models.JSONField(default=dict, blank=True, help_text="Sent with each request.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
