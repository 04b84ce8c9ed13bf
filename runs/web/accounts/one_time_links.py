"""The pages behind one-time links: the first admin, an invitation, and setting a password."""

from typing import Any

from django import forms
from django.contrib import auth
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpResponse, QueryDict
from django.urls import reverse

from runs.services.accounts import accounts, invitations
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import F, FormPage

_BACKEND = "django.contrib.auth.backends.ModelBackend"
PASSWORD_HELP = "At least 8 characters, and not a common password."


class NewAccountForm(PageForm):
    username = forms.CharField(
        widget=forms.TextInput({"autocomplete": "username", "autofocus": True})
    )
    password = forms.CharField(
        strip=False,
        help_text=PASSWORD_HELP,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class NewPasswordForm(SetPasswordForm, PageForm):  # type: ignore[type-arg]
    submit_label = "Set the password"

    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(user, data)
        self.fields["new_password1"].label = "Password"
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].label = "Once more"
        self.fields["new_password2"].help_text = ""


class LinkPage(FormPage[F]):
    """Its form signs the person in, and uses the link up."""

    template = "accounts/link.html"
    introduction = ""

    @property
    def sender(self) -> str:
        return ""  # the first click of a double click may already have signed them in

    def credentials(self) -> dict[str, str]:
        return {name: self.request.POST.get(name, "") for name in ("username", "password")}

    def sign_in(self, user: User, message: str) -> Done:
        auth.login(self.request, user, _BACKEND)
        return Done(reverse("home"), message)

    def repeat(self, done: Done) -> HttpResponse:
        """The browser may have dropped the first answer, and with it the session's cookie."""
        if user := auth.authenticate(self.request, **self.credentials()):
            auth.login(self.request, user)
        return super().repeat(done)


class NewAccountPage(LinkPage[NewAccountForm]):
    def make_form(self, data: QueryDict | None) -> NewAccountForm:
        form = NewAccountForm(data)
        form.submit_label = self.title
        return form

    def credentials(self) -> dict[str, str]:
        given = super().credentials()
        return given | {"username": given["username"].strip()}


class FirstAdmin(NewAccountPage):
    title = "Create the admin"

    def load(self) -> None:
        accounts.check_setup_key(self.kwargs["key"])

    def submit(self, form: NewAccountForm) -> Done:
        user = accounts.create_first_admin(key=self.kwargs["key"], **form.cleaned_data)
        return self.sign_in(user, f"The admin {user.username} is created, and you are signed in.")


class AcceptInvitation(NewAccountPage):
    title = "Create your account"

    def load(self) -> None:
        invitation = invitations.look_up(self.kwargs["key"])
        self.introduction = f"{invitation.inviter} has invited you."
        if invitation.workspace:
            self.introduction += f" You will be {invitation.role} of {invitation.workspace.name}."

    def submit(self, form: NewAccountForm) -> Done:
        user = invitations.accept(key=self.kwargs["key"], **form.cleaned_data)
        return self.sign_in(user, f"Your account is created. You are signed in as {user.username}.")


class SetPassword(LinkPage[NewPasswordForm]):
    title = "Set your password"

    def load(self) -> None:
        self.user = accounts.user_of_password_link(self.kwargs["uidb64"], self.kwargs["token"])
        self.introduction = f"Your username is {self.user.username}."

    def make_form(self, data: QueryDict | None) -> NewPasswordForm:
        return NewPasswordForm(self.user, data)

    def credentials(self) -> dict[str, Any]:
        user = accounts.user_named_in_link(self.kwargs["uidb64"])
        password = self.request.POST.get("new_password1", "")
        return {"username": user.username if user else "", "password": password}

    def submit(self, form: NewPasswordForm) -> Done:
        accounts.note_change(form.save(), "password_set")
        return self.sign_in(self.user, "Your password is set, and you are signed in.")
