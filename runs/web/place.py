"""The choice, on a form that starts a run, between a draft and working in place."""

from typing import Any

from django import forms

from runs.models import Run
from runs.services.runs import drafts

_IN_A_DRAFT, _IN_PLACE = "yes", "no"


class _Options(forms.RadioSelect):
    no_drafts = False

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        if value == _IN_A_DRAFT and self.no_drafts:
            option["attrs"]["disabled"] = True
        return option


class PlaceField(forms.ChoiceField):
    """Its value is the `draft` of `starting.start`. A form sent without it gives None."""

    own_template = "parts/place.html"

    def __init__(self, beside: list[Run], *, prefer_a_draft: bool) -> None:
        """`beside` are the runs that are already working in place."""
        self.beside = beside
        self.why_no_drafts = drafts.why_no_drafts()
        widget = _Options()
        widget.no_drafts = bool(self.why_no_drafts)
        super().__init__(
            label="Where it works",
            choices=[(_IN_A_DRAFT, "In a draft"), (_IN_PLACE, "In place")],
            required=False,
            initial=_IN_A_DRAFT if prefer_a_draft and not self.why_no_drafts else _IN_PLACE,
            widget=widget,
        )

    def clean(self, value: Any) -> bool | None:
        chosen = super().clean(value)
        return chosen == _IN_A_DRAFT if chosen else None
