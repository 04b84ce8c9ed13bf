"""Single sign-on through OpenID Connect. django-allauth does the protocol, and nothing else."""

import itertools
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import requests
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from runs import locks
from runs.errors import Conflict, Forbidden, Refusal
from runs.models import HELIX
from runs.services.accounts import accounts
from runs.web.accounts.id_tokens import CheckingAdapter
from runs.web.forms import unsent

_PROVIDER = "sso"  # the only one in the settings


def _with_provider(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """allauth fetches the provider's description first, and does not expect that to fail."""

    @wraps(view)
    def guarded(request: HttpRequest, provider_id: str) -> HttpResponse:
        if provider_id != _PROVIDER:
            raise Http404
        try:
            return view(request, provider_id)
        except requests.RequestException as error:
            raise _Unreachable(
                f"The provider of {settings.HELIX_OIDC_NAME} cannot be reached "
                f"({type(error).__name__}). Try again later, or sign in with a password."
            ) from None

    return guarded


class _Unreachable(Refusal):
    status = 502


def _begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    """The input of a form whose session had ended waits in the session, which signing in keeps."""
    unsent.keep(request, request.POST.get(unsent.FIELD, ""))
    response: HttpResponse = views.login(request, provider_id)
    return response


@login_not_required
def _finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(CheckingAdapter(request, provider_id))
    response: HttpResponse = view(request)
    return response


urlpatterns = [
    path(
        "oidc/<provider_id>/login/",
        login_not_required(require_POST(_with_provider(_begin))),
        name="openid_connect_login",
    ),
    path(
        "oidc/<provider_id>/login/callback/",
        _with_provider(_finish),
        name="openid_connect_callback",
    ),
]


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, login: Any) -> None:
        """A new identity gets a new account: a matching name or address proves nothing."""
        _require_known_domain(login)
        connecting = login.state.get("process") == "connect" and request.user.is_authenticated
        if login.is_existing:
            if not login.user.is_active:
                raise Forbidden("Your account is switched off. Ask an admin.")
            if connecting and login.user != request.user:
                raise Conflict(f"That identity already signs in as {login.user.username}.")
            return
        with locks.atomic():
            user = request.user if connecting else accounts.add_user(username=_free_name(login))
            login.connect(request, user)
            accounts.note_change(login.user, "sign_on_connected")

    def get_connect_redirect_url(self, request: HttpRequest, account: Any) -> str:
        return reverse("account")

    def on_authentication_error(self, request: HttpRequest, *_: Any, **details: Any) -> None:
        cause = details.get("exception")
        why = f" ({type(cause).__name__})" if cause else ""
        raise Refusal(f"The sign-on was refused, or its provider cannot be reached{why}.")


def _require_known_domain(login: Any) -> None:
    sources = login.account.extra_data.values()  # the ID token, and the provider's profile
    addresses = (str(claims.get("email", "")) for claims in sources if _vouches(claims))
    verified = {address.rpartition("@")[2].lower() for address in addresses if "@" in address}
    if settings.HELIX_OIDC_DOMAINS and not verified & set(settings.HELIX_OIDC_DOMAINS):
        domains = " or ".join(settings.HELIX_OIDC_DOMAINS)
        raise Forbidden(f"Signing on needs a verified e-mail address at {domains}.")


def _vouches(claims: dict[str, Any]) -> bool:
    """Entra ID has no `email_verified`. Its `xms_edov` says that the domain's owner is verified."""
    return str(claims.get("email_verified", claims.get("xms_edov"))).lower() in ("true", "1")


def _free_name(login: Any) -> str:
    wanted = login.user.username or login.user.email.partition("@")[0]
    stem = re.sub(r"[^\w.@+-]", "", wanted)[:100] or "user"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name.lower() != HELIX and not accounts.is_taken(name))
