"""Who may see and do what. The pages, API and admin all look up their objects here."""

from dataclasses import dataclass, replace
from typing import TypeVar

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet

from runs.errors import Forbidden, NotFound
from runs.models import (
    Approval,
    Call,
    Draft,
    HookDelivery,
    Membership,
    Promotion,
    Role,
    Scope,
    Token,
    Workspace,
)
from tools.core.text import storable

Row = TypeVar("Row", bound=Model)

# The lookup from each model to its workspace, where that is not simply `workspace`.
_ROUTES: dict[type[Model], str] = {
    Workspace: "pk",
    Call: "run__workspace",
    Approval: "run__workspace",
    Draft: "conversation__workspace",
    HookDelivery: "trigger__workspace",
    Promotion: "run__workspace",
}


@dataclass(frozen=True)
class Actor:
    user: User
    token: Token | None = None
    starting: bool = False

    @property
    def name(self) -> str:
        return self.user.get_username()

    @property
    def is_limited(self) -> bool:
        return self.token is not None and self.token.scope != Scope.FULL

    @property
    def is_admin(self) -> bool:
        return self.user.is_superuser and not self.is_limited

    @property
    def as_starter(self) -> "Actor":
        """The actor for the few actions that a `start` token may take. Elsewhere it only reads."""
        return replace(self, starting=True)

    @property
    def ceiling(self) -> Role:
        """The highest role that the actor's token allows."""
        if self.token is None or self.token.scope == Scope.FULL:
            return Role.OWNER
        return Role.OPERATOR if self.starting and self.token.scope == Scope.START else Role.VIEWER


def role_in(actor: Actor, workspace_id: str) -> Role | None:
    if actor.user.is_superuser:
        return actor.ceiling
    found = Membership.objects.filter(user=actor.user, workspace=workspace_id).first()
    return Role(min(found.role, actor.ceiling, key=Role.values.index)) if found else None


def visible(actor: Actor, model: type[Row], role: Role = Role.VIEWER) -> QuerySet[Row]:
    """The rows in workspaces where the actor has at least this role."""
    rows, route = model._default_manager.all(), _ROUTES.get(model, "workspace")
    if not actor.ceiling.includes(role):
        return rows.none()
    if actor.user.is_superuser:
        return rows.exclude(**{f"{route}__in": Workspace.objects.exclude(removed_at=None)})
    roles = [each for each in Role if each.includes(role)]
    own = Membership.objects.filter(user=actor.user, role__in=roles).values("workspace")
    return rows.filter(**{f"{route}__in": own})


def find(actor: Actor, model: type[Row], pk: str, role: Role = Role.VIEWER) -> Row:
    """Return the row if the actor has this role. A row that they may not see raises NotFound."""
    pk = storable(pk)
    if row := visible(actor, model, role).filter(pk=pk).first():
        return row
    if not visible(actor, model).filter(pk=pk).exists():
        raise NotFound(f"There is no {model._meta.verbose_name} {pk[:40]!r}.")
    if not actor.ceiling.includes(role):
        require_unlimited(actor)
    raise Forbidden(f"This needs the role of {role} in the workspace.")


def require_unlimited(actor: Actor) -> None:
    if actor.token and actor.is_limited:
        raise Forbidden(f"This token has the scope {actor.token.scope}, which does not allow that.")


def require_admin(actor: Actor, what: str) -> None:
    require_unlimited(actor)
    if not actor.is_admin:
        raise Forbidden(f"Only an admin can {what}.")
