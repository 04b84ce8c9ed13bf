"""What needs no login: the ways to get one, and the health check."""

from collections.abc import Callable
from functools import partial
from typing import Any

from csp.decorators import csp_update
from django.conf import settings
from django.contrib import auth
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from runs.errors import Invalid
from runs.services.access import require_admin
from runs.services.accounts import accounts, invitations, revocation
from runs.services.system import health
from runs.web.frame import actor_of
from runs.web.refusals import FORM_METHODS

_BACKEND = "django.contrib.auth.backends.ModelBackend"
# Browsers apply `form-action` to every redirect, and a provider may send people on to any other.
may_sign_on = csp_update({"form-action": ["https:", "http:"] * bool(settings.HELIX_OIDC_ISSUER)})


def sign_on_name() -> str:
    return settings.HELIX_OIDC_NAME if settings.HELIX_OIDC_ISSUER else ""


login = may_sign_on(
    views.LoginView.as_view(
        template_name="accounts/login.html", extra_context={"sign_on": sign_on_name}
    )
)


def admin_login(request: HttpRequest, then: str = "admin:index") -> HttpResponse:
    """Whoever gets here has signed in."""
    require_admin(actor_of(request), "open the admin")
    return redirect(then)


class SetPassword(views.PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    token_generator = revocation.password_links
    post_reset_login = True
    post_reset_login_backend = _BACKEND
    success_url = "/"

    def form_valid(self, form: Any) -> HttpResponse:
        accounts.note_change(form.user, "password_set")
        return super().form_valid(form)


@login_not_required
@FORM_METHODS
def setup(request: HttpRequest, key: str) -> HttpResponse:
    accounts.check_setup_key(key)
    create = partial(accounts.create_first_admin, key=key)
    return _new_account(request, create, {"heading": "Create the admin"})


@login_not_required
@FORM_METHODS
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    context = {"heading": "Create your account", "invitation": invitations.look_up(key)}
    return _new_account(request, partial(invitations.accept, key=key), context)


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    found = health.check()
    state = {"ok": found.ok, "database": found.database, "workers": found.workers}
    return JsonResponse(state, status=200 if found.ok else 503)


def _new_account(
    request: HttpRequest, create: Callable[..., User], context: dict[str, Any]
) -> HttpResponse:
    if request.method != "POST":
        return render(request, "accounts/new.html", context)
    username = request.POST.get("username", "").strip()
    try:
        user = create(username=username, password=request.POST.get("password", ""))
    except Invalid as error:
        context |= {"error": error.cause, "username": username}
        return render(request, "accounts/new.html", context, status=400)
    auth.login(request, user, _BACKEND)
    return redirect("home")
