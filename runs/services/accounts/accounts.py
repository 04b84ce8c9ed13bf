"""Users, and the links that set their passwords."""

import secrets
import unicodedata

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from runs import locks
from runs.audit import ledger
from runs.errors import Conflict, Invalid, NotFound
from runs.models import HELIX
from runs.services.access import Actor, require_admin
from runs.services.accounts import revocation
from tools.core.text import storable

_LOOK_ALIKE = {"LATIN", "CYRILLIC", "GREEK"}
_SETUP_SALT = "helix.setup"
_SETUP_SECONDS = 24 * 3600


def add_user(
    *, username: str, password: str | None = None, admin: bool = False, by: str = HELIX
) -> User:
    """Add a user. Without a password, they must set one through a `password_link` first."""
    if username.lower() == HELIX:
        raise Invalid(
            "username", "That name stands for Helix itself in the audit trail. Choose another name."
        )
    if is_taken(username):
        raise Invalid("username", "A user with that name already exists. Choose another name.")
    alphabets = {unicodedata.name(c, "?").split()[0] for c in username if c.isalpha()}
    if len(alphabets & _LOOK_ALIKE) > 1:
        raise Invalid(
            "username",
            "This name mixes alphabets, so it could pass for another name. Use one alphabet.",
        )
    user = User(username=username, is_staff=admin, is_superuser=admin)
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Invalid("username", " ".join(error.messages)) from None
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid("password", " ".join(error.messages)) from None
    with transaction.atomic():
        user.save()
        ledger.record(by, "user.added", user=user.username, admin=admin)
    return user


def is_taken(username: str) -> bool:
    """Case is ignored, because `Ada` could pass for `ada` in the audit trail."""
    return User.objects.filter(username__iexact=storable(username)).exists()


def update_user(
    *, actor: Actor, username: str, admin: bool | None = None, active: bool | None = None
) -> User:
    """Change an account. Accounts are never deleted, so a name always means the same person."""
    require_admin(actor, "change an account")
    with locks.atomic():
        # The admins' rows are locked, so that two admins cannot demote each other.
        list(_active_admins().select_for_update(no_key=True).order_by("pk"))
        user = find_user(username, active_only=False)
        if (admin is False or active is False) and (reason := why_needed(user)):
            raise Conflict(reason)
        # Restoring an account or a role also revokes, in case anything survived its removal.
        switched = active not in (None, user.is_active)
        if switched:
            revocation.end_own_access(user, by=actor.name)
        if switched or admin not in (None, user.is_superuser):
            revocation.end_access_given_by(user, by=actor.name)
        was = {"admin": user.is_superuser, "active": user.is_active}
        user.is_staff = user.is_superuser = user.is_superuser if admin is None else admin
        user.is_active = user.is_active if active is None else active
        user.save(update_fields=["is_staff", "is_superuser", "is_active"])
        state = {"admin": user.is_superuser, "active": user.is_active}
        ledger.record(actor.name, "user.changed", user=username, **state, was=was)
    return user


def why_needed(user: User) -> str:
    """Say why this user must stay an admin who can sign in, or return "" if they need not."""
    if user.is_superuser and not _active_admins().exclude(pk=user.pk).exists():
        return "That would leave Helix without an admin. Make someone else an admin first."
    return ""


def _active_admins() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def note_change(user: User, what: str) -> None:
    """Record a change that Django or allauth made, such as a new password or a sign-on."""
    with transaction.atomic():
        ledger.record(user.username, f"user.{what}", user=user.username)


def find_user(username: str, *, active_only: bool = True) -> User:
    user = User.objects.filter(username=storable(username)).first()
    if user and (user.is_active or not active_only):
        return user
    if user:
        raise NotFound(f"The account {user} is switched off. An admin can switch it on.")
    raise NotFound(f"There is no user {username!r}. Add one with: helix user add NAME")


def password_link(user: User, *, by: str = HELIX) -> str:
    """Return a link that works once, because its token is derived from the current password."""
    with transaction.atomic():
        ledger.record(by, revocation.LINK_MADE, user=user.username)
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("set-password", args=[uid, revocation.password_links.make_token(user)])


def user_named_in_link(uid: str) -> User | None:
    try:
        return User.objects.filter(pk=int(urlsafe_base64_decode(uid))).first()
    except ValueError:
        return None


def user_of_password_link(uid: str, token: str) -> User:
    user = user_named_in_link(uid)
    if user is None or not revocation.password_links.check_token(user, token):
        raise NotFound("This link has been used, or has expired. Sign in, or ask for a new link.")
    return user


def needs_setup() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def setup_link() -> str:
    return reverse("setup", args=[signing.dumps(secrets.token_urlsafe(8), salt=_SETUP_SALT)])


def check_setup_key(key: str) -> None:
    try:
        signing.loads(key, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        raise NotFound("This link is wrong or has expired. Restart Helix for a new one.") from None
    if not needs_setup():
        raise NotFound("This link has been used. Sign in instead.")


def create_first_admin(*, key: str, username: str, password: str) -> User:
    with transaction.atomic():
        check_setup_key(key)
        user = add_user(username=username, password=password, admin=True)
        if User.objects.filter(is_superuser=True).count() > 1:
            raise Conflict("Someone else has just used this link.")
    return user
