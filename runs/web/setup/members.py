"""A workspace's members."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from runs.models import Membership, Role
from runs.services.accounts import members
from runs.services.versions import Version
from runs.services.workspaces import dependents
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done


class MemberForm(PageForm):
    username = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(
        initial=Role.OPERATOR.value,
        choices=[
            (Role.VIEWER, "viewer: watches"),
            (Role.OPERATOR, "operator: starts, steers and decides"),
            (Role.OWNER, "owner: also manages the settings"),
        ],
    )

    layout = [Section([["username", "role"]])]
    submit_label = "Add the member"


class Members(WorkspacePage[MemberForm]):
    template = "workspaces/members.html"
    tab = "members"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> MemberForm:
        return MemberForm(data)

    def context(self) -> dict[str, Any]:
        listed = self.workspace.memberships.select_related("user").order_by("user__username")
        return super().context() | {"members": listed}

    def submit(self, form: MemberForm) -> Done:
        member = members.set_role(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"{member.user} is added as {member.role}.")


class EditMember(WorkspacePage[MemberForm]):
    tab = "members"

    def load(self) -> None:
        self.member = self.load_row(Membership)
        self.title = f"Change the role of {self.member.user}"

    def make_form(self, data: QueryDict | None) -> MemberForm:
        form = MemberForm(data, initial={"role": self.member.role})
        form.submit_label = "Save the role"
        del form.fields["username"]
        return form

    def version(self) -> Version:
        return Version.of(self.member, ["role"])

    def submit(self, form: MemberForm) -> Done:
        member = members.set_role(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            username=self.member.user.username,
            role=form.cleaned_data["role"],
            expected=self.expected,
        )
        return Done(self.back, f"{member.user} is now {member.role} here.")


class RemoveMember(WorkspaceConfirmation):
    tab = "members"
    button = "Remove the member"

    def load(self) -> None:
        self.member = self.load_row(Membership)
        self.title = f"Remove {self.member.user} from {self.workspace.name}?"
        if reason := members.why_needed(self.workspace, self.member.user.username):
            self.button, self.explanation = "", reason
        elif self.member.user.is_superuser:
            self.explanation = "As an admin, they keep their access to every workspace."
        else:
            self.explanation = "They can no longer see this workspace or decide its cards."

    def find_dependents(self) -> list[str]:
        return dependents.of_member(self.member)

    def confirm(self) -> Done:
        user = self.member.user
        members.remove(actor=self.actor, workspace_id=self.workspace.pk, username=user.username)
        if user == self.actor.user and not user.is_superuser:
            return Done(reverse("home"), f"You have left {self.workspace.name}.")
        return Done(self.back, f"{user} is no longer a member.")
