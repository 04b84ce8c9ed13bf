"""Users, their one-time links and their API tokens."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from runs.errors import Conflict, Invalid, NotFound
from runs.models import HELIX, Token
from runs.services.access import Actor

_SETUP_SALT = "helix.setup"
_SETUP_SECONDS = 24 * 3600


def add_user(*, username: str, password: str | None = None, admin: bool = False) -> User:
    """Without a password, the account cannot be used until its `password_link` has been."""
    if username.lower() == HELIX:
        raise Invalid("username", "that name stands for Helix itself in the audit trail.")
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
    user.save()
    return user


def find_user(username: str) -> User:
    if user := User.objects.filter(username=username, is_active=True).first():
        return user
    raise NotFound(f"There is no user {username!r}. Add one with: helix user add NAME")


def password_link(user: User) -> str:
    """It works once: setting a password changes what it is derived from."""
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("set-password", args=[uid, default_token_generator.make_token(user)])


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


def create_token(*, user: User) -> str:
    """The only moment at which the token itself is known."""
    secret = f"hlx_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, hash=_hash(secret), hint=secret[:8])
    return secret


def actor_for_token(secret: str) -> Actor | None:
    tokens = Token.objects.select_related("user").filter(user__is_active=True)
    token = tokens.filter(hash=_hash(secret)).first()
    return Actor(token.user, token) if token else None


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
