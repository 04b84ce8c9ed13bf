"""The first admin, and the health check: the two pages of ours that need no login."""

from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from runs.errors import Invalid
from runs.services import accounts, health
from runs.web.refusals import FORM_METHODS


@login_not_required
@FORM_METHODS
def setup(request: HttpRequest, key: str) -> HttpResponse:
    accounts.check_setup_key(key)
    if request.method != "POST":
        return render(request, "accounts/setup.html")
    username = request.POST.get("username", "").strip()
    try:
        password = request.POST.get("password", "")
        user = accounts.create_first_admin(key=key, username=username, password=password)
    except Invalid as error:
        context = {"error": error.cause, "username": username}
        return render(request, "accounts/setup.html", context, status=400)
    auth.login(request, user)
    return redirect("home")


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    found = health.check()
    state = {"ok": found.ok, "database": found.database, "workers": found.workers}
    return JsonResponse(state, status=200 if found.ok else 503)
