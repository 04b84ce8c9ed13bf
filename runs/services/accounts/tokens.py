"""Creating, revoking and looking up API tokens."""

import hashlib
import secrets
from datetime import datetime

from django.db import transaction

from runs.audit import ledger
from runs.errors import NotFound
from runs.models import Scope, Token
from runs.services.access import Actor, require_unlimited
from runs.shapes import validation
from tools.core.text import storable

PREFIX = "hlx_"


def create(
    *,
    actor: Actor,
    label: str = "",
    scope: str = Scope.FULL,
    expires_at: datetime | None = None,
    by: str = "",
) -> tuple[Token, str]:
    """Return the token and its secret, which is not stored.

    `by` is the name for the audit trail, if someone other than the token's user makes it.
    """
    require_unlimited(actor)
    # A token must not outlive the token that made it.
    ends = [
        validation.future("expires_at", expires_at),
        actor.token.expires_at if actor.token else None,
    ]
    secret = f"{PREFIX}{secrets.token_urlsafe(32)}"
    token = Token(
        user=actor.user,
        maker=actor.token,
        hash=hashed(secret),
        hint=secret[:8],
        label=validation.text("label", label.strip(), limit=100, required=False),
        scope=validation.one_of("scope", scope, Scope),
        expires_at=min(filter(None, ends), default=None),
    )
    with transaction.atomic():
        token.save()
        _record(by or actor.name, "token.created", token)
    return token, secret


def find_token(actor: Actor, token_id: str) -> Token:
    """Return one of the actor's own tokens. An admin can reach anyone's."""
    require_unlimited(actor)
    tokens = Token.objects.all() if actor.is_admin else Token.objects.filter(user=actor.user)
    if not (token := tokens.filter(pk=storable(token_id)).first()):
        raise NotFound("There is no such token.")
    return token


def revoke(*, actor: Actor, token_id: str) -> None:
    """Revoke one of the actor's tokens, or anyone's for an admin. Its open sockets close too."""
    with transaction.atomic():
        token = find_token(actor, token_id)
        Token.objects.filter(pk=token.pk).delete()
        _record(actor.name, "token.revoked", token)


def actor_for(secret: str) -> Actor | None:
    tokens = Token.objects.select_related("user").filter(user__is_active=True)
    token = tokens.filter(hash=hashed(secret)).first()
    return Actor(token.user, token) if token and not token.has_expired else None


def hashed(secret: str) -> str:
    """The secrets are random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _record(who: str, event_type: str, token: Token) -> None:
    about = {"label": token.label, "scope": token.scope, "expires_at": token.expires_at}
    about["maker"] = token.maker.hint if token.maker else None
    ledger.record(who, event_type, token=token.hint, user=token.user.username, **about)
