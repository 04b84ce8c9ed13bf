"""A workspace's page of rules."""

from collections.abc import Sequence
from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.dateparse import parse_datetime
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from runs.errors import Invalid
from runs.models import ANY_TOOL, Approval, Choice, GateRequest, Role, Rule, Ruling, Workspace
from runs.policy.rules import describe
from runs.services.access import find
from runs.services.policy import rules, suggestions
from runs.services.runs import deciding
from runs.shapes.demands import Demands
from runs.shapes.promotion_terms import Evidence, OutcomeCheck
from runs.shapes.settings import fields_of
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, expiry, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to
from tools.core.risk import Risk
from tools.registry import all_tools

_DEMANDS = fields.with_defaults(fields_of(Demands))
_PROMOTION = [
    Field("evidence", "pairs", help="NAME=command, one a line. Each must have passed."),
    *fields.with_defaults(fields_of(Evidence, "max_age_seconds")),
    Field("outcome", "text", help="A command that checks it afterwards."),
    *fields.with_defaults(fields_of(OutcomeCheck, "after_seconds")),
    Field("rollback", "text", help="Proposed if that check fails."),
]
_CONDITIONS = ("ruling", "tool", "prefix", "path", "host", "risk")


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        rule = rules.draft(find(actor, Workspace, id, Role.OWNER), **_read(request))
        return go_to(request, _backtest_link(id, [rule]))
    listed = rules.listing(actor=actor, workspace_id=id)
    strictest_first = sorted(listed, key=lambda rule: -Ruling.values.index(rule.ruling))
    at_the_gate = GateRequest.objects.filter(run__workspace=id).order_by("tool")
    context = {
        "rules": _shown(strictest_first),
        "rulings": Ruling.values,
        "tools": dict.fromkeys(
            [*all_tools(), *at_the_gate.values_list("tool", flat=True).distinct()[:100], ANY_TOOL]
        ),
        "risks": list(Risk),
        "demands": _DEMANDS,
        "promotion": _PROMOTION,
        "suggestions": [
            (each, "; ".join(map(describe, each.rules)), _backtest_link(id, each.rules))
            for each in suggestions.listing(actor=actor, workspace_id=id)
        ],
    }
    return render(request, "workspaces/rules.html", workspace_context(actor, id, "rules") | context)


@FORM_METHODS
def backtest(request: HttpRequest, id: str) -> HttpResponse:
    """Every new rule passes this page. Its address holds the rules, and perhaps a card."""
    actor, card_id = actor_of(request), request.GET.get("card")
    saving = request.method == "POST"
    find(actor, Workspace, id, Role.OWNER if saving else Role.VIEWER)
    try:
        given = signing.loads(request.GET.get("rules", ""), salt=id)
    except signing.BadSignature:
        raise Invalid("rules", "this link is not whole. Begin on the page of rules.") from None
    for each in given:
        each["expires_at"] = each["expires_at"] and parse_datetime(each["expires_at"])
    card = find(actor, Approval, card_id) if card_id else None
    if not saving:
        tried = rules.try_out(actor=actor, workspace_id=id, given=given)
        context = {"rules": _shown(tried.rules), "found": tried.backtest, "card": card}
        return render(
            request, "workspaces/backtest.html", workspace_context(actor, id, "rules") | context
        )
    if card and "digest" in request.POST:
        digest = typed(request, "digest")
        deciding.decide(actor=actor, approval_id=card.pk, choice=Choice.APPROVE, digest=digest)
    rules.add(actor=actor, workspace_id=id, given=given)
    return go_to(request, card.get_absolute_url() if card else reverse("rules", args=[id]))


@require_safe
def always_allow(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    found = suggestions.for_card(actor=actor, approval_id=id)
    link = _backtest_link(find(actor, Approval, id).run.workspace_id, found.rules)
    return redirect(f"{link}&{urlencode({'card': id})}")


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    rule = rules.remove(actor=actor_of(request), rule_id=id)
    return go_to(request, reverse("rules", args=[rule.workspace_id]))


def _shown(listed: Sequence[Rule]) -> list[tuple[Rule, str]]:
    return [(rule, describe(rule).partition(" ")[2]) for rule in listed]


def _backtest_link(workspace_id: str, drafts: Sequence[Rule]) -> str:
    given = [
        {
            name: getattr(rule, name)
            for name in (*_CONDITIONS, "exact", "earned", "demands", "promotion")
        }
        | {"expires_at": rule.expires_at and rule.expires_at.isoformat()}
        for rule in drafts
    ]
    packed = signing.dumps(given, salt=workspace_id, compress=True)
    return f"{reverse('backtest', args=[workspace_id])}?{urlencode({'rules': packed})}"


def _read(request: HttpRequest) -> dict[str, Any]:
    given: dict[str, Any] = {name: typed(request, name) for name in _CONDITIONS}
    demands, promotion = (fields.read(each, request.POST) for each in (_DEMANDS, _PROMOTION))
    return given | {
        "expires_at": expiry(request),
        "demands": demands,
        "promotion": _terms(promotion),
    }


def _terms(form: dict[str, Any]) -> dict[str, Any]:
    def picked(*names: str) -> dict[str, Any]:
        return {name: form[name] for name in names if name in form}

    outcome = {"check": form.get("outcome", ""), **picked("after_seconds", "rollback")}
    return {
        "evidence": [
            {"name": name, "check": command, **picked("max_age_seconds")}
            for name, command in form.get("evidence", {}).items()
        ],
        "outcome": outcome if picked("outcome", "rollback") else None,
    }
