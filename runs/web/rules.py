"""A workspace's page of rules."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.models import ANY_TOOL, GateRequest, Ruling
from runs.policy.demands import RANKS
from runs.policy.rules import describe
from runs.services import rules
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, expiry, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to
from tools.registry import all_tools
from tools.risk import Risk

_DEMANDS = [
    Field("role", "select", "operator", "The least that an approver must be.", choices=RANKS),
    Field("approvers", "number", 1, "Different people."),
    Field("card_seconds", "number", None, "Until its card expires.", placeholder="Never"),
    Field("not_starter", "checkbox", False, "Whoever started the run cannot approve."),
    Field("no_edit", "checkbox", False, "The card does not offer an edit."),
]


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        rules.add(actor=actor, workspace_id=id, **_read(request))
        return go_to(request, request.path)
    listed = rules.listing(actor=actor, workspace_id=id)
    strictest_first = sorted(listed, key=lambda rule: -Ruling.values.index(rule.ruling))
    at_the_gate = GateRequest.objects.filter(run__workspace=id).order_by("tool")
    context = {
        "rules": [(rule, describe(rule).partition(" ")[2]) for rule in strictest_first],
        "rulings": Ruling.values,
        "tools": dict.fromkeys(
            [*all_tools(), *at_the_gate.values_list("tool", flat=True).distinct()[:100], ANY_TOOL]
        ),
        "risks": list(Risk),
        "demands": _DEMANDS,
    }
    return render(request, "workspaces/rules.html", workspace_context(actor, id, "rules") | context)


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    rule = rules.remove(actor=actor_of(request), rule_id=id)
    return go_to(request, reverse("rules", args=[rule.workspace_id]))


def _read(request: HttpRequest) -> dict[str, Any]:
    texts = ("ruling", "tool", "prefix", "path", "host", "risk")
    given: dict[str, Any] = {name: typed(request, name) for name in texts}
    return given | {"expires_at": expiry(request), "demands": fields.read(_DEMANDS, request.POST)}
