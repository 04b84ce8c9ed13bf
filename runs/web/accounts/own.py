"""One's own account: API tokens and the password."""

from django import forms
from django.contrib import auth
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.models import Scope, Token
from runs.services.accounts import accounts, tokens
from runs.web.accounts.one_time_links import PASSWORD_HELP
from runs.web.accounts.signing_in import may_sign_on, sign_on_name
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.fields import ExpiryField
from runs.web.forms.form import PageForm, Section
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage
from runs.web.frame import actor_of


class TokenForm(PageForm):
    label = forms.CharField(
        label="What it is for",
        required=False,
        max_length=100,
        widget=forms.TextInput({"placeholder": "Nightly build"}),
    )
    scope = forms.ChoiceField(
        label="What it may do",
        choices=[
            (Scope.FULL, "full: all that you can do"),
            (Scope.START, "start: start and stop runs, but decide no card"),
            (Scope.READ, "read: only read"),
        ],
    )
    days = ExpiryField()

    layout = [Section([["label", "scope", "days"]])]
    submit_label = "Create a token"


class PasswordForm(PasswordChangeForm, PageForm):
    layout = [Section([["old_password", "new_password1", "new_password2"]])]
    submit_label = "Change the password"

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(user, data, action=reverse("change-password"))
        self.fields["old_password"].label = "Current password"
        self.fields["old_password"].widget.attrs["autofocus"] = False
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].label = "Once more"
        self.fields["new_password2"].help_text = ""


@may_sign_on
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    context = {
        "token_form": TokenForm(action=reverse("create-token")),
        "password_form": PasswordForm(actor_of(request).user),
        "sign_on": sign_on_name(),
    }
    return render(request, "accounts/own.html", context)


class ChangePassword(FormPage[PasswordForm]):
    title = "Change your password"
    back = "/account/"
    embedded = True

    def make_form(self, data: QueryDict | None) -> PasswordForm:
        return PasswordForm(self.actor.user, data)

    def submit(self, form: PasswordForm) -> Done:
        auth.update_session_auth_hash(self.request, form.save())
        accounts.note_change(self.actor.user, "password_set")
        return Done(self.back, "Your password is changed, and your other browsers are signed out.")

    def repeat(self, done: Done) -> HttpResponse:
        """The browser may have dropped the first answer, and with it the session's new cookie."""
        user = User.objects.get(pk=self.actor.user.pk)
        if user.check_password(self.request.POST.get("new_password1", "")):
            auth.update_session_auth_hash(self.request, user)
        return super().repeat(done)


class CreateToken(FormPage[TokenForm]):
    title = "Create an API token"
    back = "/account/"
    embedded = True

    def make_form(self, data: QueryDict | None) -> TokenForm:
        return TokenForm(data)

    def submit(self, form: TokenForm) -> Done:
        given = form.cleaned_data
        _, secret = tokens.create(
            actor=self.actor, label=given["label"], scope=given["scope"], expires_at=given["days"]
        )
        return Done(self.back, "Your new token", secret=secret)


class RevokeToken(ConfirmationPage):
    button = "Revoke the token"
    explanation = "Every program that uses it is refused from then on."

    def load(self) -> None:
        self.token = tokens.find_token(self.actor, self.kwargs["id"])
        is_own = self.token.user == self.actor.user
        owner = "" if is_own else f" of {self.token.user}"
        self.title = f"Revoke the token {self.token}{owner}?"
        self.back = reverse("account" if is_own else "people")

    def find_dependents(self) -> list[str]:
        made = Token.objects.filter(maker=self.token)
        return [f"The token {token} was made with it, and is revoked too." for token in made]

    def confirm(self) -> Done:
        tokens.revoke(actor=self.actor, token_id=self.token.pk)
        return Done(self.back, f"The token {self.token} is revoked.")
