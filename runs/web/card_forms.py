"""The forms that decide a card. `cards/choices.html` draws them."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from runs.errors import Invalid
from runs.models import Approval, CardKind, Choice
from runs.services.runs import deciding
from runs.shapes import card_words
from runs.web.forms import generated
from runs.web.forms.fields import TextField
from runs.web.forms.form import PageForm
from tools.core.errors import Refused


class DecisionForm(PageForm):
    """For every choice that carries no more than a comment."""

    choice = forms.CharField(widget=forms.HiddenInput)
    digest = forms.CharField(widget=forms.HiddenInput)
    approvals_needed = forms.IntegerField(required=False, widget=forms.HiddenInput)
    comment = TextField(required=False, strip=False)

    def __init__(self, card: Approval, data: QueryDict | None = None) -> None:
        super().__init__(data, action=reverse("decide", args=[card.pk]))
        self.card = card

    @property
    def own_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("field.")]

    def decision(self) -> dict[str, Any]:
        """Return the arguments of `deciding.decide`."""
        given = self.cleaned_data
        # A form that does not say so is not taken to have offered the last approval.
        wanted = self.card.demands_for(given["choice"]).approvers
        needed = 1 if given["approvals_needed"] == 1 else wanted
        return {name: given[name] for name in ("choice", "digest", "comment")} | {
            "needed_as_shown": needed
        }

    def _entered(self) -> dict[str, Any]:
        return {
            field.name.removeprefix("field."): self.cleaned_data[field.name]
            for field in self.own_fields
        }


class EditForm(DecisionForm):
    def __init__(self, card: Approval, data: QueryDict | None = None) -> None:
        super().__init__(card, data)
        try:
            self.schema = deciding.schema_for_editing(card)
        except Refused:
            self.schema = {}
        for name, field in generated.from_schema(self.schema, card.args).items():
            self.fields[f"field.{name}"] = field

    def decision(self) -> dict[str, Any]:
        args = generated.arguments_from(self.schema, self.card.args, self._entered())
        return super().decision() | {"args": args}

    def field_at_fault(self, refusal: Invalid) -> str:
        named = (
            f.name for f in self.own_fields if f"{f.name.removeprefix('field.')}:" in refusal.cause
        )
        return next(named, refusal.field)


class ExtendForm(DecisionForm):
    def __init__(self, card: Approval, data: QueryDict | None = None) -> None:
        super().__init__(card, data)
        detail = card.budget_detail
        for key in detail.spent:
            self.fields[f"field.{key}"] = generated.budget_field(
                key,
                required=True,
                initial=card_words.offered_budget(detail.budget[key], detail.usage[key]),
                help_text="The new total, which includes what has been used.",
            )

    def decision(self) -> dict[str, Any]:
        return super().decision() | {"budget": self._entered()}

    def field_at_fault(self, refusal: Invalid) -> str:
        return self.own_fields[0].name if refusal.field == "budget" else refusal.field


class ReviewForm(DecisionForm):
    """The picked files and the notes are not in it. They were saved one by one."""

    picks_as_shown = forms.CharField(required=False, widget=forms.HiddenInput)
    branch = forms.CharField(required=False)

    def decision(self) -> dict[str, Any]:
        """Return the arguments of `reviewing.decide`."""
        given = self.cleaned_data
        return super().decision() | {name: given[name] for name in ("picks_as_shown", "branch")}


def form_for(card: Approval, choice: str, data: QueryDict | None = None) -> DecisionForm:
    if card.kind == CardKind.REVIEW:
        return ReviewForm(card, data)
    if choice == Choice.EDIT and choice in card.choices:
        return EditForm(card, data)
    if choice == Choice.EXTEND and card.kind == CardKind.BUDGET:
        return ExtendForm(card, data)
    return DecisionForm(card, data)
