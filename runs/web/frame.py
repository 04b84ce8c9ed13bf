"""What surrounds every page: the navigation, and the alerts."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from runs.models import (
    FINAL,
    Approval,
    CardKind,
    CardStatus,
    OutcomeStatus,
    Role,
    Rule,
    Run,
    Workspace,
)
from runs.services.access import Actor, find, role_in, visible
from runs.services.system import health
from runs.web import tabs
from runs.web.diffs import DiffBudget
from runs.web.levels import levels_in
from tools.sandbox.base import Sandbox


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor(request.user)


def workspace_context(actor: Actor, workspace_id: str, tab: str = "") -> dict[str, Any]:
    workspace = find(actor, Workspace, workspace_id)
    role = role_in(actor, workspace.pk) or Role.VIEWER
    return {
        "workspace": workspace,
        "tab": tab,
        "tab_title": (tabs.DAILY | tabs.SETTINGS).get(tab, ""),
        "daily_tabs": tabs.DAILY,
        "settings_tabs": tabs.SETTINGS,
        "levels": levels_in(workspace),
        "may_act": role.includes(Role.OPERATOR),
        "may_manage": role.includes(Role.OWNER),
        "recent": workspace.runs.filter(parent=None)
        .only("title", "status", "workspace")
        .order_by("-created_at")[:6],
    }


def open_cards(actor: Actor) -> QuerySet[Approval]:
    """Those that the actor may answer, oldest first."""
    cards = visible(actor, Approval, Role.OPERATOR).filter(status=CardStatus.PENDING)
    return cards.order_by("created_at")


class Frame:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    @cached_property
    def card_count(self) -> int:
        return open_cards(self.actor).count()

    @cached_property
    def stuck(self) -> list[Approval]:
        cards = visible(self.actor, Approval).filter(status=CardStatus.PENDING, kind=CardKind.STUCK)
        return list(cards.select_related("run").order_by("created_at")[:4])

    @cached_property
    def failed_outcomes(self) -> list[Run]:
        """Their watchers, until someone has seen to each."""
        failed = visible(self.actor, Run).filter(watched__outcome=OutcomeStatus.FAILED)
        return list(failed.exclude(status__in=FINAL).only("title").order_by("created_at")[:3])

    @cached_property
    def suspended(self) -> list[Rule]:
        """The earned rules that the actor accepted, until they remove them."""
        own = visible(self.actor, Rule, Role.OWNER).filter(earned=True, created_by=self.actor.name)
        return list(own.filter(expires_at__gt=timezone.now()).exclude(suspension="")[:3])

    @cached_property
    def workspaces(self) -> list[Workspace]:
        return list(visible(self.actor, Workspace).only("name").order_by("name")[:100])

    @cached_property
    def no_worker(self) -> bool:
        return not health.check().ok

    @cached_property
    def sandbox(self) -> Sandbox:
        return health.sandbox()


def context(request: HttpRequest) -> dict[str, Any]:
    signed_in = isinstance(getattr(request, "user", None), User)
    return {"frame": Frame(actor_of(request)), "diff_budget": DiffBudget()} if signed_in else {}
