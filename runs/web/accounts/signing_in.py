"""Signing in and out, and what happens to a form whose session has ended."""

from collections.abc import Callable
from typing import Any

from csp.decorators import csp_update
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode

from runs.errors import Forbidden
from runs.services.access import require_admin
from runs.services.runs import previews
from runs.web.forms import unsent
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage
from runs.web.frame import actor_of
from runs.web.refusals import by_script, refuse

# Browsers apply `form-action` to every redirect. A person may sign in on the way to a preview, and
# a provider may send people on to any other.
_AFTERWARDS = ["https:", "http:"] if settings.HELIX_OIDC_ISSUER else [f"*.{previews.domain()}:*"]
may_sign_on = csp_update({"form-action": _AFTERWARDS})


def sign_on_name() -> str:
    return settings.HELIX_OIDC_NAME if settings.HELIX_OIDC_ISSUER else ""


class SignInForm(AuthenticationForm, PageForm):
    submit_label = "Sign in"
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong.",
    }


class SignIn(views.LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        kept = {"sign_on": sign_on_name(), "unsent": self.request.POST.get(unsent.FIELD, "")}
        return super().get_context_data(**more, **kept)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        unsent.keep(self.request, self.request.POST.get(unsent.FIELD, ""))
        return response


class SignOut(FormPage[PageForm]):
    title = "Sign out"

    def make_form(self, data: QueryDict | None) -> PageForm:
        form = PageForm(data)
        form.submit_label = "Sign out"
        return form

    def submit(self, form: PageForm) -> Done:
        auth.logout(self.request)
        return Done(reverse("login"), "You are signed out.")


def admin_login(request: HttpRequest, then: str = "admin:index") -> HttpResponse:
    """Whoever gets here has signed in."""
    require_admin(actor_of(request), "open the admin")
    return redirect(then)


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view: Callable[..., Any]) -> Any:
        if request.method == "POST" and _is_a_form_page(view) and not by_script(request):
            return _sign_in_and_go_on(request)
        return super().handle_no_permission(request, view)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    """Each sign-in replaces the CSRF token, so a tab that was opened before it gets here."""
    if by_script(request):
        return refuse(request, Forbidden("Copy your text, reload the page, and send it again."))
    if not _came_from_our_page(request) or request.resolver_match is None:
        return refuse(request, Forbidden("Helix could not tell that you sent this form yourself."))
    view, address = request.resolver_match.func, request.get_full_path()
    needs_login = getattr(view, "login_required", True)
    if _is_a_form_page(view) and needs_login and not request.user.is_authenticated:
        return _sign_in_and_go_on(request)
    if _is_a_form_page(view) and (needs_login or request.resolver_match.url_name == "logout"):
        unsent.keep(request, unsent.pack(request))
        return redirect(address)
    if request.user.is_authenticated:
        messages.success(request, f"You are signed in as {request.user.get_username()}.")
        return redirect(_next_address(request))
    messages.warning(request, "That page had expired. Please try again.")
    if _is_a_form_page(view):
        return redirect(address)
    return redirect(f"{reverse('login')}?{urlencode({'next': _next_address(request)})}")


@may_sign_on
def _sign_in_and_go_on(request: HttpRequest) -> HttpResponse:
    context = {
        "form": SignInForm(request),
        "next": request.get_full_path(),
        "unsent": unsent.pack(request),
        "sign_on": sign_on_name(),
    }
    return render(request, SignIn.template_name, context, status=403)


def _is_a_form_page(view: Callable[..., Any]) -> bool:
    return issubclass(getattr(view, "view_class", object), FormPage)


def _came_from_our_page(request: HttpRequest) -> bool:
    ours = [f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS]
    return request.headers.get("Origin") in ours


def _next_address(request: HttpRequest) -> str:
    wanted = request.POST.get("next", "")
    return wanted if wanted[:1] == "/" and url_has_allowed_host_and_scheme(wanted, None) else "/"
