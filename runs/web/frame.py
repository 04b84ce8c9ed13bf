"""What surrounds every page: the navigation, and the alerts."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.http import urlencode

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
from runs.services.runs import deciding
from runs.services.system import health
from runs.web import tabs
from runs.web.diffs import DiffBudget
from runs.web.levels import levels_in
from tools.sandbox.base import Sandbox

_ADMIN, _NO_ACCESS = "admin", "none"


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor(request.user)


def workspace_context(actor: Actor, workspace_id: str, tab: str = "") -> dict[str, Any]:
    return context_of(actor, find(actor, Workspace, workspace_id), tab)


def context_of(actor: Actor, workspace: Workspace, tab: str = "") -> dict[str, Any]:
    """The same, for a workspace that the actor is known to see."""
    role = role_in(actor, workspace.pk) or Role.VIEWER
    return {
        "workspace": workspace,
        "tab": tab,
        "tab_title": (tabs.DAILY | tabs.SETTINGS).get(tab, ""),
        "daily_tabs": tabs.DAILY,
        "settings_tabs": tabs.settings_of(workspace, tab),
        "levels": levels_in(workspace),
        "may_act": role.includes(Role.OPERATOR),
        "may_manage": role.includes(Role.OWNER),
    }


class Frame:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    def socket_url(self, workspace_id: str = "", conversation_id: str = "") -> str:
        """Return the address of the frame's socket, for a page of this workspace and thread."""
        access = self._access(workspace_id)
        query = {"workspace": workspace_id, "conversation": conversation_id, "access": access}
        return f"/ws/pages/frame/?{urlencode(query)}"

    def access_change(self, workspace_id: str, as_rendered: str) -> str:
        """Say how the actor's access has changed since the page was rendered, if it has."""
        now = self._access(workspace_id)
        if as_rendered in ("", now):
            return ""
        if now == _NO_ACCESS:
            return "You no longer have access to this workspace."
        if _ADMIN in (now, as_rendered):
            return "You are now an admin." if now == _ADMIN else "You are no longer an admin."
        return f"Your role in this workspace is now {now}."

    def _access(self, workspace_id: str) -> str:
        if workspace_id and not self._can_see(workspace_id):
            return _NO_ACCESS
        if self.actor.is_admin:
            return _ADMIN
        return role_in(self.actor, workspace_id) or "user"

    def _can_see(self, workspace_id: str) -> bool:
        if any(workspace.pk == workspace_id for workspace in self.workspaces):
            return True
        return visible(self.actor, Workspace).filter(pk=workspace_id).exists()

    @cached_property
    def cards(self) -> QuerySet[Approval]:
        return deciding.cards_waiting_for(self.actor)

    @cached_property
    def card_count(self) -> int:
        return self.cards.count()

    @cached_property
    def stuck(self) -> list[Approval]:
        cards = visible(self.actor, Approval).filter(status=CardStatus.PENDING, kind=CardKind.STUCK)
        return list(cards.select_related("run").only("run__title").order_by("created_at")[:4])

    @cached_property
    def failed_outcomes(self) -> list[Run]:
        """The runs that found a promotion's outcome to have failed, until each has ended."""
        failed = visible(self.actor, Run).filter(watched__outcome=OutcomeStatus.FAILED)
        return list(failed.exclude(status__in=FINAL).only("title").order_by("created_at")[:3])

    @cached_property
    def suspended(self) -> list[Rule]:
        """The suspended rules among the earned ones that the actor saved."""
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
