"""A workspace's rules. Every new rule passes the page of its backtest before it is saved."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.dateparse import parse_datetime
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from runs.errors import Refusal
from runs.models import Approval, Choice, GateRequest, Rule, Ruling
from runs.policy.rules import describe
from runs.services.access import find
from runs.services.policy import rules, suggestions
from runs.services.runs import deciding
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.frame import actor_of
from runs.web.setup.rule_form import CONDITIONS, RuleForm

_WITHOUT_THE_RULE = {
    Ruling.ALLOW: "The calls that it allows may ask again.",
    Ruling.ASK: "The calls that it asks about may then run without a card.",
    Ruling.DENY: "The calls that it denies may then be proposed, and may run without a card.",
}


class Rules(WorkspacePage[RuleForm]):
    template = "workspaces/rules.html"
    tab = "rules"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> RuleForm:
        at_the_gate = GateRequest.objects.filter(run__workspace=self.workspace).order_by("tool")
        others = at_the_gate.values_list("tool", flat=True).distinct()[:100]
        return RuleForm(data, list(dict.fromkeys([*rules.tool_names(), *others])))

    def context(self) -> dict[str, Any]:
        workspace_id = self.workspace.pk
        listed = rules.listing(actor=self.actor, workspace_id=workspace_id)
        strictest_first = sorted(listed, key=lambda rule: -Ruling.values.index(rule.ruling))
        suggested = [
            (each, "; ".join(map(describe, each.rules)), _backtest_link(workspace_id, each.rules))
            for each in suggestions.listing(actor=self.actor, workspace_id=workspace_id)
        ]
        return super().context() | {"rules": _shown(strictest_first), "suggestions": suggested}

    def submit(self, form: RuleForm) -> Done:
        return Done(_backtest_link(self.workspace.pk, [rules.draft(self.workspace, **form.rule())]))


class SaveRulesForm(PageForm):
    digest = forms.CharField(required=False)  # of the card, if it is to be approved as well


class Backtest(WorkspacePage[SaveRulesForm]):
    """Its address holds the rules, and perhaps the card that they came from."""

    template = "workspaces/backtest.html"
    tab = "rules"
    readable_by_all = True

    def load(self) -> None:
        super().load()
        card_id = self.request.GET.get("card")
        self.card = find(self.actor, Approval, card_id) if card_id else None

    @cached_property
    def given(self) -> list[dict[str, Any]]:
        try:
            given = signing.loads(self.request.GET.get("rules", ""), salt=self.workspace.pk)
        except signing.BadSignature:
            raise Refusal("This link is incomplete. Begin again on the page of rules.") from None
        return [
            each | {"expires_at": each["expires_at"] and parse_datetime(each["expires_at"])}
            for each in given
        ]

    def make_form(self, data: QueryDict | None) -> SaveRulesForm:
        return SaveRulesForm(data)

    def context(self) -> dict[str, Any]:
        tried = rules.try_out(actor=self.actor, workspace_id=self.workspace.pk, given=self.given)
        shown = {"rules": _shown(tried.rules), "found": tried.backtest, "card": self.card}
        return super().context() | shown

    def submit(self, form: SaveRulesForm) -> Done:
        message = "The rule is saved." if len(self.given) == 1 else "The rules are saved."
        if self.card and (digest := form.cleaned_data["digest"]):
            deciding.decide(
                actor=self.actor, approval_id=self.card.pk, choice=Choice.APPROVE, digest=digest
            )
            message += " You have approved the card."
        rules.add(actor=self.actor, workspace_id=self.workspace.pk, given=self.given)
        return Done(self.card.get_absolute_url() if self.card else self.back, message)


class RemoveRule(WorkspaceConfirmation):
    title = "Remove this rule?"
    tab = "rules"
    button = "Remove the rule"

    def load(self) -> None:
        self.rule = self.load_row(Rule)
        self.explanation = (
            f"{describe(self.rule)}.\n\n{_WITHOUT_THE_RULE[Ruling(self.rule.ruling)]}"
        )

    def find_dependents(self) -> list[str]:
        found = []
        if self.rule.demands:
            found.append("New cards no longer need the approvers that it demands.")
        if self.rule.promotion:
            found.append("Its calls no longer need evidence, and their outcome is not checked.")
        return found

    def confirm(self) -> Done:
        rules.remove(actor=self.actor, rule_id=self.rule.pk)
        return Done(self.back, "The rule is removed.")


@require_safe
def always_allow(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    found = suggestions.for_card(actor=actor, approval_id=id)
    link = _backtest_link(find(actor, Approval, id).run.workspace_id, found.rules)
    return redirect(f"{link}&{urlencode({'card': id})}")


def _shown(listed: Sequence[Rule]) -> list[tuple[Rule, str]]:
    return [(rule, describe(rule).partition(" ")[2]) for rule in listed]


def _backtest_link(workspace_id: str, drafts: Sequence[Rule]) -> str:
    names = (*CONDITIONS, "exact", "earned", "demands", "promotion")
    given = [
        {name: getattr(rule, name) for name in names}
        | {"expires_at": rule.expires_at and rule.expires_at.isoformat()}
        for rule in drafts
    ]
    packed = signing.dumps(given, salt=workspace_id, compress=True)
    return f"{reverse('backtest', args=[workspace_id])}?{urlencode({'rules': packed})}"
