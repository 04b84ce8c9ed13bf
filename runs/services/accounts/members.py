"""Who has which role in a workspace."""

from runs import locks
from runs.audit import ledger
from runs.errors import Conflict, Invalid, NotFound
from runs.models import Channel, Membership, Role, Workspace
from runs.services.access import Actor, find
from runs.services.accounts import accounts
from runs.services.versions import Version, require_unchanged
from runs.shapes import validation
from tools.core.text import storable


def set_role(
    *,
    actor: Actor,
    workspace_id: str,
    username: str,
    role: str,
    new: bool = False,
    expected: Version | None = None,
) -> Membership:
    """Add a member or, unless `new` is set, change a member's role."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    role = validation.one_of("role", role, Role)
    is_member = workspace.memberships.filter(user__username=storable(username)).exists()
    try:
        user = accounts.find_user(username, active_only=not is_member)
    except NotFound:
        cause = f"There is no user {username[:60]!r}, or their account is switched off."
        raise Invalid("username", f"{cause} An admin can invite them or switch it on.") from None
    with locks.workspace(workspace.pk):
        require_unchanged(expected)
        if new and (member := workspace.memberships.filter(user=user).first()):
            raise Invalid("username", f"That name is taken: {username} is {member.role} here.")
        before = _leaving(workspace, username, stays_owner=role == Role.OWNER)
        member, _ = workspace.memberships.update_or_create(user=user, defaults={"role": role})
        if before != role:
            ledger.record(
                actor.name, "member.set", workspace.pk, user=username, role=role, was=before
            )
    return member


def remove(*, actor: Actor, workspace_id: str, username: str) -> None:
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    username = storable(username)
    with locks.workspace(workspace.pk):
        if not (before := _leaving(workspace, username, stays_owner=False)):
            raise NotFound(f"{username[:60]!r} is not a member.")
        workspace.memberships.filter(user__username=username).delete()
        locks.delete(workspace.receivers.filter(user__username=username, channel=Channel.EMAIL))
        ledger.record(actor.name, "member.removed", workspace.pk, user=username, was=before)


def why_needed(workspace: Workspace, username: str) -> str:
    """Say why this member must stay an owner, or return "" if they need not."""
    owners = workspace.memberships.filter(role=Role.OWNER)
    others = owners.filter(user__is_active=True).exclude(user__username=username)
    if others.exists() or not owners.filter(user__username=username).exists():
        return ""
    return (
        f"Without {username}, the workspace has no owner who can sign in. "
        "Make someone else an owner first."
    )


def _leaving(workspace: Workspace, username: str, *, stays_owner: bool) -> str | None:
    """Return the user's current role, and refuse to take away the last owner.

    Call it under the workspace's lock, so that two owners cannot remove each other.
    """
    if not stays_owner and (reason := why_needed(workspace, username)):
        raise Conflict(reason)
    member = workspace.memberships.filter(user__username=username)
    return member.values_list("role", flat=True).first()
