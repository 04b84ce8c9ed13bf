"""Revoking access permanently, so that none of it returns when an account or role is restored."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.models import Event, Invitation, Receiver, Token

LINK_MADE = "user.link_made"
_LINKS_ENDED = "user.links_ended"


class PasswordLinks(PasswordResetTokenGenerator):
    """Makes password links that can be revoked, although they are not stored.

    A link's token depends on the ledger entries that ended the user's earlier links, so a new entry
    invalidates it.
    """

    def check_token(self, user: User | None, token: str | None) -> bool:
        return bool(user and user.is_active) and super().check_token(user, token)

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        entries = Event.objects.filter(run=None, type=_LINKS_ENDED)
        endings = [str(entry.seq) for entry in entries if entry.data["user"] == user.username]
        return " ".join([super()._make_hash_value(user, timestamp), *sorted(endings)])


password_links = PasswordLinks()


def end_own_access(user: User, *, by: str) -> None:
    """End the user's sessions, API tokens and password links."""
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    own = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=own).delete()
    tokens = Token.objects.filter(user=user)
    for token in tokens:
        about = {"token": token.hint, "label": token.label, "scope": token.scope}
        ledger.record(by, "token.revoked", user=user.username, **about)
    tokens.delete()
    if any(link.data["user"] == user.username for link in _unexpired_links()):
        ledger.record(by, _LINKS_ENDED, user=user.username)


def end_access_given_by(admin: User, *, by: str) -> None:
    """End the invitations and password links that the admin made, since the admin knows them."""
    invitations, webhooks = Invitation.objects.filter(inviter=admin), _webhooks_added_by(admin)
    places = [each.workspace_id for each in invitations] + [each.workspace_id for each in webhooks]
    with locks.workspace(*filter(None, places)):
        # A webhook stops when its user loses access, so record the admin as that user.
        Receiver.objects.filter(pk__in=[each.pk for each in webhooks]).update(user=admin)
        for invitation in invitations:
            about = {"invitation": invitation.pk, "note": invitation.note, "role": invitation.role}
            ledger.record(by, "invitation.revoked", invitation.workspace_id, **about)
        invitations.delete()
    linked = {link.data["user"] for link in _unexpired_links() if link.actor == admin.username}
    for username in sorted(linked):
        ledger.record(by, _LINKS_ENDED, user=username)


def _webhooks_added_by(admin: User) -> list[Receiver]:
    """Find the admin's webhooks among those that have no user recorded.

    The first matching ledger entry after a webhook's creation says who added it.
    """
    entries = Event.objects.filter(run=None, type="receiver.added").order_by("seq")
    found = []
    for receiver in Receiver.objects.filter(user=None):
        later = entries.filter(workspace=receiver.workspace_id, at__gte=receiver.created_at)
        makers = (entry.actor for entry in later if entry.data["receiver"] == str(receiver))
        if next(makers, None) == admin.username:
            found.append(receiver)
    return found


def _unexpired_links() -> list[Event]:
    oldest = timezone.now() - timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)
    return list(Event.objects.filter(run=None, type=LINK_MADE, at__gte=oldest))
