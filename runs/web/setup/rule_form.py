"""The form for a new rule."""

from typing import Any

from django import forms
from django.http import QueryDict

from runs.errors import Invalid
from runs.models import ANY_TOOL, Ruling
from runs.shapes.demands import Demands
from runs.shapes.promotion_terms import Evidence, OutcomeCheck
from runs.shapes.settings import fields_of
from runs.web.forms import generated
from runs.web.forms.fields import ExpiryField, PairsField, code_input
from runs.web.forms.form import PageForm, Section
from tools.core.risk import Risk

CONDITIONS = ("ruling", "tool", "prefix", "path", "host", "risk")
_DEMANDS = fields_of(Demands)
_PERIODS = fields_of(Evidence, "max_age_seconds") | fields_of(OutcomeCheck, "after_seconds")


class RuleForm(PageForm):
    ruling = forms.ChoiceField(
        label="The rule should",
        initial=Ruling.ASK.value,
        choices=[
            (Ruling.ALLOW, "allow the call without a card"),
            (Ruling.ASK, "ask with a card"),
            (Ruling.DENY, "deny the call"),
        ],
    )
    tool = forms.ChoiceField(initial="shell", help_text="`merge` brings a draft into the folder.")
    days = ExpiryField()
    prefix = forms.CharField(  # type: ignore[assignment]  # Django takes fields off the class
        label="Command begins with", required=False, widget=code_input("git push")
    )
    path = forms.CharField(label="Path matches", required=False, widget=code_input("migrations/"))
    host = forms.CharField(
        label="Host is",
        required=False,
        help_text="Allowing shell one host, up to external, also opens that host to commands.",
        widget=code_input("*.example.com"),
    )
    risk = forms.ChoiceField(
        required=False,
        choices=[("", "Default"), *generated.choices_of(Risk)],
        help_text=(
            "For an allow rule, the highest risk to allow, which is write by default. "
            "For the others, the lowest risk to match, which is safe by default."
        ),
    )
    evidence = PairsField(help_text="One NAME=command per line. Each command must have passed.")
    outcome = forms.CharField(
        label="Command that checks the outcome", required=False, widget=code_input()
    )
    rollback = forms.CharField(
        label="Command that rolls back",
        required=False,
        help_text="It is proposed if that check fails.",
        widget=code_input(),
    )

    layout = [
        Section([["ruling", "tool", "days"], ["prefix", "path", "host"], ["risk"]]),
        Section(
            [["role", "approvers", "card_seconds"], ["not_starter"], ["no_edit"]],
            "Who must approve, for a rule that asks",
            folded=True,
        ),
        Section(
            [["evidence", "max_age_seconds"], ["outcome", "after_seconds", "rollback"]],
            "Evidence before the call, and its outcome after",
            folded=True,
        ),
    ]
    submit_label = "Backtest the rule"

    def __init__(self, data: QueryDict | None, tools: list[str]) -> None:
        super().__init__(data)
        self.offer("tool", [*((name, name) for name in tools), (ANY_TOOL, "any tool")])
        self.fields.update(generated.from_settings(_DEMANDS | _PERIODS))

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("rollback") and not given.get("outcome"):
            self.add_error("outcome", "A rollback needs a command that checks the outcome.")
        if not all(name and command.strip() for name, command in given.get("evidence", {}).items()):
            self.add_error("evidence", "Give each line a name and a command, as in tests=pytest.")
        return given

    def rule(self) -> dict[str, Any]:
        """Return the arguments of `rules.draft`."""
        given = self.cleaned_data
        evidence = [
            {"name": name, "check": command, "max_age_seconds": given["max_age_seconds"]}
            for name, command in given["evidence"].items()
        ]
        outcome = {
            "check": given["outcome"],
            "after_seconds": given["after_seconds"],
            "rollback": given["rollback"] or None,
        }
        return {name: given[name] for name in CONDITIONS} | {
            "expires_at": given["days"],
            "demands": {name: given[name] for name in _DEMANDS},
            "promotion": {"evidence": evidence, "outcome": outcome if given["outcome"] else None},
        }

    def field_at_fault(self, refusal: Invalid) -> str:
        if refusal.field == "promotion":
            return "evidence" if self.data.get("evidence") else "outcome"
        return {"demands": "ruling", "expires_at": "days"}.get(refusal.field, refusal.field)
