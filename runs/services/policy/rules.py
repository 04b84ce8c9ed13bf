"""A workspace's rules. They are added and removed, never changed, so an id means one rule."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.engine.context.permissions import rules_in_force
from runs.errors import Invalid
from runs.models import GateRequest, Network, Role, Rule, Ruling, Workspace
from runs.policy import rules
from runs.services.access import Actor, find
from runs.services.policy.backtests import FIGURES, Backtest, backtest
from runs.shapes import validation
from runs.shapes.demands import Demands
from runs.shapes.promotion_terms import Terms
from tools.core.risk import Risk
from tools.core.text import suggest
from tools.core.validation import InvalidArguments, parse_arguments
from tools.drafts.tool import NAME as MERGE
from tools.registry import all_tools

_OPERATORS = frozenset({"&&", "||", "|", ";", "&"})
EARNED_FOR = timedelta(days=30)
_EARNED_AT_MOST = timedelta(days=90)


@dataclass(frozen=True)
class Tried:
    rules: Sequence[Rule]
    backtest: Backtest


def listing(*, actor: Actor, workspace_id: str) -> QuerySet[Rule]:
    """The workspace's rules, without those that last for only one run."""
    return find(actor, Workspace, workspace_id).rules.filter(run=None)


def try_out(*, actor: Actor, workspace_id: str, given: Sequence[Mapping[str, Any]]) -> Tried:
    """Check and backtest rules, and save nothing. Each of `given` has the fields of `draft`."""
    workspace = find(actor, Workspace, workspace_id)
    return tried_on(workspace, [draft(workspace, **fields) for fields in given])


def tried_on(workspace: Workspace, drafts: Sequence[Rule]) -> Tried:
    return Tried(drafts, backtest(workspace, drafts))


def add(*, actor: Actor, workspace_id: str, given: Sequence[Mapping[str, Any]]) -> Tried:
    """Save rules, which apply from each run's next call. The audit trail records their backtest."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    tried = try_out(actor=actor, workspace_id=workspace_id, given=given)
    save(actor, workspace, tried)
    return tried


def save(actor: Actor, workspace: Workspace, tried: Tried) -> None:
    figures = {name: getattr(tried.backtest, name) for name in FIGURES}
    with locks.workspace(workspace.pk):
        known = {_identity(rule): rule for rule in rules_in_force(workspace)}
        for rule in tried.rules:
            if earlier := known.get(_identity(rule)):  # the same form, sent twice
                rule.pk, rule.created_by = earlier.pk, earlier.created_by
                continue
            rule.created_by = actor.name
            rule.save()
            record(actor.name, "rule.added", rule, backtest=figures)


def remove(*, actor: Actor, rule_id: str) -> Rule:
    rule = find(actor, Rule, rule_id, Role.OWNER)
    with locks.workspace(rule.workspace_id):
        Rule.objects.filter(pk=rule.pk).delete()
        record(actor.name, "rule.removed", rule)
    return rule


def record(who: str, event_type: str, rule: Rule, **more: Any) -> None:
    names = ("tool", "prefix", "path", "host", "demands", "promotion", "earned", "expires_at")
    about = {name: value for name in names if (value := getattr(rule, name))} | more
    ledger.record(
        who, event_type, rule.workspace_id, rule=rule.pk, description=rules.describe(rule), **about
    )


def draft(
    workspace: Workspace,
    *,
    ruling: str,
    tool: str,
    prefix: str | Sequence[str] = (),
    exact: bool = False,
    path: str = "",
    host: str = "",
    risk: str = "",
    demands: Mapping[str, Any] | None = None,
    promotion: Mapping[str, Any] | None = None,
    earned: bool = False,
    expires_at: datetime | None = None,
) -> Rule:
    """Return a validated, unsaved rule. A `prefix` given as text is split as the shell would."""
    _check_tool(workspace, tool)
    rule = Rule(
        workspace=workspace,
        ruling=validation.one_of("ruling", ruling, Ruling),
        tool=tool,
        prefix=_words(prefix),
        exact=exact,
        path=_glob(path.strip(), workspace),
        host=validation.host("host", host) if host.strip() else "",
        risk=_risk(risk, ruling),
        demands=_demands(demands or {}),
        promotion=_terms(promotion),
        earned=earned,
        expires_at=validation.future("expires_at", expires_at),
    )
    if earned:
        _check_earned(rule)
    if rule.promotion and ruling == Ruling.DENY:
        raise Invalid(
            "promotion", "A rule that denies cannot have a promotion. Remove the promotion."
        )
    if rule.prefix and tool not in ("shell", "http_request"):
        raise Invalid(
            "prefix", "Only a rule on shell or http_request takes a prefix. Leave it empty."
        )
    if exact and not (rule.prefix and ruling == Ruling.ALLOW):
        raise Invalid("exact", "Only a rule that allows a prefix can be exact. Turn this off.")
    if rule.demands and ruling != Ruling.ASK:
        raise Invalid("demands", "Only a rule that asks can make demands of a card. Remove them.")
    is_confined = tool == "shell" and workspace.network == Network.LISTED
    if ruling == Ruling.ALLOW and rule.host and tool != "http_request" and not is_confined:
        raise Invalid(
            "host",
            "Only http_request can be allowed by host, and shell if the workspace's network is "
            "listed. Otherwise a command can reach hosts that it does not name.",
        )
    return rule


def tool_names() -> list[str]:
    """Return Helix's own tools that a rule can name. No planner is offered the last of them."""
    return [*all_tools(), MERGE]


def _identity(rule: Rule) -> str:
    conditions = [rule.ruling, rule.tool, rule.prefix, rule.exact, rule.path, rule.host, rule.risk]
    rest = [rule.demands, rule.promotion, rule.earned or rule.expires_at]
    return json.dumps(conditions + rest, sort_keys=True, default=str)


def _check_tool(workspace: Workspace, tool: str) -> None:
    """An outside agent's tool can have any name, so refuse only a name that looks misspelt."""
    validation.text("tool", tool, limit=200)
    known = tool_names()
    seen = GateRequest.objects.filter(run__workspace=workspace, tool=tool)
    if tool not in known and get_close_matches(tool, known, cutoff=0.8) and not seen.exists():
        raise Invalid("tool", f"There is no tool {tool[:60]!r}. {suggest(tool, known)}")


def _words(prefix: str | Sequence[str]) -> list[str]:
    words = validation.words("prefix", prefix)
    if _OPERATORS & set(words):
        raise Invalid(
            "prefix", "A prefix is the beginning of one command. Make a rule for each part."
        )
    if words[-1:] in (["*"], ["…"], ["..."]):
        raise Invalid(
            "prefix", f"A prefix already matches whatever follows. Leave out the {words[-1]}."
        )
    return words


def _glob(path: str, workspace: Workspace) -> str:
    path = re.sub(rf"^(\.|{re.escape(workspace.path)})/", "/", path)
    path = validation.text("path", path, limit=500, required=False)
    try:
        if not path or (path[0] not in "!#" and "\n" not in path and rules.glob(path).patterns):
            return path
    except (ValueError, re.error):
        pass
    raise Invalid("path", "Enter one pattern as in .gitignore, such as docs/ or *.sql.")


def _risk(risk: str, ruling: str) -> str:
    allows = ruling == Ruling.ALLOW
    risk = risk or (Risk.WRITE if allows else Risk.SAFE).value
    if risk not in list(Risk):
        raise Invalid("risk", f"The risk {risk[:40]!r} is not known. {suggest(risk, list(Risk))}")
    if allows and Risk(risk).always_asks:
        raise Invalid(
            "risk", f"A {risk} call always asks, whatever a rule says. Choose a lower risk."
        )
    return risk


def _demands(given: Mapping[str, Any]) -> dict[str, object]:
    try:
        return parse_arguments(Demands, dict(given)).stored()
    except InvalidArguments as error:
        raise Invalid("demands", f"Correct the demands: {error}") from None


def _terms(given: Mapping[str, Any] | None) -> dict[str, Any] | None:
    try:
        terms = parse_arguments(Terms, dict(given or {}))
    except InvalidArguments as error:
        raise Invalid("promotion", f"Correct the promotion: {error}") from None
    if terms.authority:
        raise Invalid(
            "promotion", "In a rule, say who must approve in `demands`, not in `authority`."
        )
    if unnamed := [each.name for each in terms.evidence if not each.check]:
        raise Invalid("promotion", f"The evidence {unnamed[0]!r} needs a `check`. Add one.")
    return terms.stored() or None


def _check_earned(rule: Rule) -> None:
    if rule.ruling != Ruling.ALLOW or rule.promotion:
        raise Invalid("earned", "Only a rule that allows and has no promotion can be earned.")
    rule.expires_at = rule.expires_at or timezone.now() + EARNED_FOR
    if rule.expires_at > timezone.now() + _EARNED_AT_MOST:
        raise Invalid(
            "expires_at",
            f"An earned rule lasts at most {_EARNED_AT_MOST.days} days. Choose an earlier date.",
        )
