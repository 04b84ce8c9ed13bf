"""Attaching files to a form.

A file is stored as soon as it arrives, and the form's data names it from then on. So a form that
comes back with an error still has its files, and one that is sent twice is known as a repeat.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict

from runs.errors import Invalid
from runs.services.runs import attachments
from runs.web.forms.page import F, FormPage
from runs.web.forms.unsent import NOT_KEPT

FIELD = "attachments"


@dataclass(frozen=True)
class Picked:
    stored: dict[str, str] = field(default_factory=dict)  # each file's name, by its id
    problems: list[str] = field(default_factory=list)  # why the others are not stored


class _Picker(forms.Widget):
    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Picked:
        assert isinstance(data, QueryDict)
        entries = (entry.partition(" ") for entry in data.getlist(name) if entry)
        return Picked({pk: shown for pk, _, shown in entries}, data.getlist(NOT_KEPT))


class AttachmentsField(forms.Field):
    """It gives a list of ids. Name it `attachments`, and draw it in an `AttachingPage`."""

    own_template = "forms/attachments.html"

    def __init__(self) -> None:
        super().__init__(required=False, widget=_Picker, label="Attachments")

    def to_python(self, value: Any) -> list[str]:
        if value and value.problems:
            raise ValidationError(" ".join(value.problems))
        return list(value.stored) if value else []


class AttachingPage(FormPage[F]):
    takes_files = True

    def workspace_for_files(self) -> str:
        """Return the id of the workspace that keeps the files. `load` has been called."""
        raise NotImplementedError

    def post(self, request: HttpRequest, **names: str) -> HttpResponse:
        if files := request.FILES.getlist(FIELD):
            self.load()
            data = request.POST.copy()
            for file in files:
                try:
                    stored = attachments.upload(
                        actor=self.actor,
                        workspace_id=self.workspace_for_files(),
                        name=file.name or "",
                        file=file,
                    )
                except Invalid as refusal:
                    data.appendlist(NOT_KEPT, refusal.cause)
                else:
                    data.appendlist(FIELD, f"{stored.id} {stored.name}")
            request.POST = data  # type: ignore[assignment]
        return super().post(request, **names)
