"""One's own account, and the page on which admins manage everyone's."""

from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.data import storage
from runs.errors import Refusal
from runs.models import Role, Scope
from runs.services.access import require_admin
from runs.services.accounts import accounts, invitations, tokens
from runs.web.accounts import may_sign_on, sign_on_name
from runs.web.frame import actor_of, expiry, typed
from runs.web.refusals import FORM_METHODS, go_to, reveal

_SCOPES = {
    Scope.FULL: "all that you can do",
    Scope.START: "start and stop runs, but decide no card",
    Scope.READ: "only read",
}
_CHANGES = {
    "promote": {"admin": True},
    "demote": {"admin": False},
    "enable": {"active": True},
    "disable": {"active": False},
}


@may_sign_on
@require_safe
def account(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/own.html", {"scopes": _SCOPES, "sign_on": sign_on_name()})


@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(user := actor_of(request).user, request.POST)
    if not form.is_valid():
        raise Refusal(" ".join(str(text) for texts in form.errors.values() for text in texts))
    auth.update_session_auth_hash(request, form.save())
    accounts.note_change(user, "password_set")
    messages.success(request, "Your password is changed, and your other browsers are signed out.")
    return go_to(request, reverse("account"))


@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    given = {name: typed(request, name) for name in ("label", "scope")}
    _, secret = tokens.create(actor=actor_of(request), expires_at=expiry(request), **given)
    return reveal(request, "Your new token", secret, reverse("account"))


@require_POST
def revoke_token(request: HttpRequest, id: str) -> HttpResponse:
    tokens.revoke(actor=actor_of(request), token_id=id)
    return go_to(request, reverse("people" if "people" in request.POST else "account"))


@FORM_METHODS
def people(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), request.POST
    require_admin(actor, "manage people")
    if request.method != "POST":
        context = {
            "people": User.objects.prefetch_related("tokens").order_by("-is_active", "username"),
            "invitations": invitations.still_open().select_related("workspace"),
            "roles": Role.values,
        }
        return render(request, "accounts/people.html", context)
    if "link" in form:
        link = accounts.password_link(accounts.find_user(typed(request, "link")), by=actor.name)
        return reveal(
            request, "A link that sets the password", storage.address() + link, request.path
        )
    if "withdraw" in form:
        invitations.revoke(actor=actor, invitation_id=typed(request, "withdraw"))
    for button, change in _CHANGES.items():
        if button in form:
            accounts.update_user(actor=actor, username=typed(request, button), **change)
    return go_to(request, request.path)


@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    given = {name: typed(request, name) for name in ("note", "workspace_id", "role")}
    link = invitations.create(actor=actor_of(request), **given)
    return reveal(
        request, "The invitation, good for one account and seven days", link, reverse("people")
    )
