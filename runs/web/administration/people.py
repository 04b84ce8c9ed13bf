"""The pages on which admins manage accounts and invitations."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.data import storage
from runs.models import Role, Workspace
from runs.services.access import Actor, require_admin, visible
from runs.services.accounts import accounts, invitations
from runs.services.workspaces import dependents
from runs.web.administration.base import AdminConfirmation, AdminPage
from runs.web.forms.form import PageForm, Section
from runs.web.forms.generated import choices_of
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage
from runs.web.frame import actor_of


@dataclass(frozen=True)
class _Change:
    settings: dict[str, bool]
    question: str
    button: str
    explanation: str
    message: str


_CHANGES = {
    "promote": _Change(
        {"admin": True},
        "Make {} an admin?",
        "Make admin",
        "An admin sees every workspace and the audit, and can reach any folder of this machine.",
        "{} is now an admin.",
    ),
    "demote": _Change(
        {"admin": False},
        "Take the admin role away from {}?",
        "Take admin away",
        "They then see only the workspaces that they are a member of.",
        "{} is no longer an admin.",
    ),
    "enable": _Change(
        {"active": True},
        "Switch the account {} on?",
        "Switch on",
        "They can sign in again. Their old sessions and API tokens stay ended.",
        "{} is switched on.",
    ),
    "disable": _Change(
        {"active": False},
        "Switch the account {} off?",
        "Switch off",
        "They are signed out everywhere, and cannot sign in. Their history stays.",
        "{} is switched off.",
    ),
}


class InvitationForm(PageForm):
    note = forms.CharField(label="Whom it is for", required=False, max_length=200)
    workspace_id = forms.ChoiceField(label="Workspace", required=False)
    role = forms.ChoiceField(
        label="Role there", choices=choices_of(Role.values), initial=Role.OPERATOR.value
    )

    layout = [Section([["note", "workspace_id", "role"]])]
    submit_label = "Make an invitation link"

    def __init__(self, actor: Actor, data: QueryDict | None = None) -> None:
        super().__init__(data, action=reverse("invite"))
        workspaces = visible(actor, Workspace).order_by("name").values_list("pk", "name")
        self.offer("workspace_id", [("", "None"), *workspaces])


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    require_admin(actor, "manage people")
    context = {
        "people": User.objects.prefetch_related("tokens").order_by("-is_active", "username"),
        "invitations": invitations.still_open().select_related("workspace"),
        "form": InvitationForm(actor),
    }
    return render(request, "administration/people.html", context)


class Invite(AdminPage[InvitationForm]):
    title = "Invite someone"
    back = "/people/"
    embedded = True

    def make_form(self, data: QueryDict | None) -> InvitationForm:
        return InvitationForm(self.actor, data)

    def submit(self, form: InvitationForm) -> Done:
        link = invitations.create(actor=self.actor, **form.cleaned_data)
        return Done(self.back, "The invitation, good for one account and seven days", secret=link)


class WithdrawInvitation(AdminConfirmation):
    back = "/people/"
    button = "Withdraw the invitation"
    explanation = "Its link stops working."

    def load(self) -> None:
        self.invitation = invitations.find_invitation(self.actor, self.kwargs["id"])
        whom = f" for {self.invitation.note}" if self.invitation.note else ""
        self.title = f"Withdraw the invitation{whom}?"

    def confirm(self) -> Done:
        invitations.revoke(actor=self.actor, invitation_id=self.invitation.pk)
        return Done(self.back, "The invitation is withdrawn.")


class PasswordLink(ButtonPage, AdminPage[PageForm]):
    title = "Make a link that sets the password"
    back = "/people/"

    def load(self) -> None:
        self.authorize()
        self.person = accounts.find_user(self.kwargs["username"])

    def submit(self, form: PageForm) -> Done:
        link = storage.address() + accounts.password_link(self.person, by=self.actor.name)
        return Done(self.back, f"A link that sets the password of {self.person}", secret=link)


class ChangeAccount(AdminConfirmation):
    back = "/people/"

    def load(self) -> None:
        self.authorize()
        self.person = accounts.find_user(self.kwargs["username"], active_only=False)
        self.change = _CHANGES[self.kwargs["change"]]
        self.title = self.change.question.format(self.person)
        self.button, self.explanation = self.change.button, self.change.explanation
        takes_away = False in self.change.settings.values()
        if takes_away and (reason := accounts.why_needed(self.person)):
            self.button, self.explanation = "", reason

    def find_dependents(self) -> list[str]:
        settings: dict[str, Any] = self.change.settings
        if settings.get("active") is False:
            return dependents.of_account(self.person)
        return dependents.of_admin_role(self.person) if settings.get("admin") is False else []

    def confirm(self) -> Done:
        person = accounts.update_user(
            actor=self.actor, username=self.person.username, **self.change.settings
        )
        location = self.back
        if person == self.actor.user and not person.is_active:
            location = reverse("login")
        elif person == self.actor.user and not person.is_superuser:
            location = reverse("home")
        return Done(location, self.change.message.format(person))
