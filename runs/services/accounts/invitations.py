"""Inviting people. An account can run code on this machine, so only admins hand one out."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.data import storage
from runs.errors import NotFound
from runs.models import Invitation, Role, Workspace
from runs.services.access import Actor, find, require_admin
from runs.services.accounts import accounts, members
from runs.services.accounts.tokens import hashed
from runs.shapes import validation
from tools.core.text import storable

_LIFE = timedelta(days=7)


def create(*, actor: Actor, note: str = "", workspace_id: str = "", role: str = "") -> str:
    """Return the link, which is not stored. With a workspace, the new user becomes a member."""
    require_admin(actor, "invite someone")
    key = secrets.token_urlsafe(32)
    invitation = Invitation(
        hash=hashed(key),
        note=validation.text("note", note.strip(), limit=200, required=False),
        inviter=actor.user,
        expires_at=timezone.now() + _LIFE,
    )
    if workspace_id:
        invitation.workspace = find(actor, Workspace, workspace_id)
        invitation.role = validation.one_of("role", role, Role)
    with transaction.atomic():
        invitation.save()
        _record(actor.name, "invitation.created", invitation)
    return storage.address() + reverse("invitation", args=[key])


def still_open() -> QuerySet[Invitation]:
    by_an_admin = Invitation.objects.filter(inviter__is_active=True, inviter__is_superuser=True)
    return by_an_admin.filter(expires_at__gt=timezone.now()).order_by("pk")


def find_invitation(actor: Actor, invitation_id: str) -> Invitation:
    require_admin(actor, "withdraw an invitation")
    return _one(still_open().filter(pk=storable(invitation_id)))


def revoke(*, actor: Actor, invitation_id: str) -> None:
    require_admin(actor, "withdraw an invitation")
    with _using_up(still_open().filter(pk=storable(invitation_id))) as invitation:
        _record(actor.name, "invitation.revoked", invitation)


def look_up(key: str) -> Invitation:
    return _one(still_open().filter(hash=hashed(key)))


def accept(*, key: str, username: str, password: str) -> User:
    with _using_up(still_open().filter(hash=hashed(key))) as invitation:
        inviter = Actor(invitation.inviter)
        user = accounts.add_user(username=username, password=password, by=inviter.name)
        if invitation.workspace_id:
            members.set_role(
                actor=inviter,
                workspace_id=invitation.workspace_id,
                username=user.username,
                role=invitation.role,
            )
        _record(user.username, "invitation.accepted", invitation)
    return user


def _one(found: QuerySet[Invitation]) -> Invitation:
    if invitation := found.first():
        return invitation
    raise NotFound("This invitation has been used, withdrawn or has expired. Ask for a new one.")


@contextmanager
def _using_up(found: QuerySet[Invitation]) -> Iterator[Invitation]:
    workspace_id = _one(found).workspace_id
    with locks.workspace(workspace_id) if workspace_id else locks.atomic():
        invitation = _one(found.select_for_update(of=["self"]))
        Invitation.objects.filter(pk=invitation.pk).delete()
        yield invitation


def _record(who: str, event_type: str, invitation: Invitation) -> None:
    about = {"invitation": invitation.pk, "note": invitation.note, "role": invitation.role}
    ledger.record(who, event_type, invitation.workspace_id, **about)
