"""Files that people attach, and images that tools return."""

from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.workspace import Workspace
from tools.core.attached import Attached


class Attachment(Record):
    """It lets a workspace's members fetch a file. Whatever has the file keeps a copy of `file`."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="attachments")
    file = models.JSONField(help_text="Its name, its kind and the hash of its content.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.attached.name

    @property
    def attached(self) -> Attached:
        return Attached(**self.file)


class WithAttachments(models.Model):
    attachments = models.JSONField(default=list, help_text="The `file` of each attachment.")

    class Meta:
        abstract = True

    @property
    def attached(self) -> list[Attached]:
        return [Attached(**file) for file in self.attachments]
