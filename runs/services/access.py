"""Who may see and do what. Every door finds its objects through here."""

from dataclasses import dataclass
from typing import TypeVar

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet

from runs.errors import Forbidden, NotFound
from runs.models import Approval, Call, Membership, Role, Token, Workspace
from tools.text import storable

Row = TypeVar("Row", bound=Model)

# How each kind of row reaches its workspace.
_ROUTES: dict[type[Model], str] = {
    Workspace: "pk",
    Call: "run__workspace",
    Approval: "run__workspace",
}


@dataclass(frozen=True)
class Actor:
    user: User
    token: Token | None = None

    @property
    def name(self) -> str:
        return self.user.get_username()

    @property
    def is_admin(self) -> bool:
        return self.user.is_superuser


def role_in(actor: Actor, workspace_id: str) -> Role | None:
    if actor.is_admin:
        return Role.OWNER
    found = Membership.objects.filter(user=actor.user, workspace=workspace_id).first()
    return Role(found.role) if found else None


def visible(actor: Actor, model: type[Row], role: Role = Role.VIEWER) -> QuerySet[Row]:
    """The rows in workspaces where the actor has at least this role."""
    rows = model._default_manager.all()
    if actor.is_admin:
        return rows
    roles = [each for each in Role if each.includes(role)]
    own = Membership.objects.filter(user=actor.user, role__in=roles).values("workspace")
    return rows.filter(**{f"{_ROUTES.get(model, 'workspace')}__in": own})


def find(actor: Actor, model: type[Row], pk: str, role: Role = Role.VIEWER) -> Row:
    """What is not the actor's to see does not exist for them."""
    pk = storable(pk)
    if row := visible(actor, model, role).filter(pk=pk).first():
        return row
    if visible(actor, model).filter(pk=pk).exists():
        raise Forbidden(f"This needs the role of {role} in the workspace.")
    raise NotFound(f"There is no {model._meta.verbose_name} {pk[:40]!r}.")


def require_admin(actor: Actor, what: str) -> None:
    if not actor.is_admin:
        raise Forbidden(f"Only an admin can {what}.")
