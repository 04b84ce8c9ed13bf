"""A workspace's named secrets. The page of connections lists them."""

from django import forms
from django.http import QueryDict

from runs.models import Secret
from runs.services.versions import Version
from runs.services.workspaces import connections, dependents
from runs.web.forms.fields import SecretInput, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done


class SecretForm(PageForm):
    name = forms.CharField(label="Secret's name", widget=code_input("NPM_TOKEN"))
    value = forms.CharField(strip=False, widget=SecretInput())

    layout = [Section([["name", "value"]])]
    submit_label = "Save the secret"


class AddSecret(WorkspacePage[SecretForm]):
    title = "New secret"
    tab = "connections"
    embedded = True

    def make_form(self, data: QueryDict | None) -> SecretForm:
        return SecretForm(data)

    def submit(self, form: SecretForm) -> Done:
        secret = connections.set_secret(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"The secret {secret.name} is saved.")


class EditSecret(WorkspacePage[SecretForm]):
    tab = "connections"

    def load(self) -> None:
        self.secret = self.load_row(Secret)
        self.title = f"Give {self.secret.name} a new value"

    def make_form(self, data: QueryDict | None) -> SecretForm:
        form = SecretForm(data)
        del form.fields["name"]
        return form

    def version(self) -> Version:
        return Version.of(self.secret, ["sealed"])

    def submit(self, form: SecretForm) -> Done:
        connections.set_secret(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            name=self.secret.name,
            value=form.cleaned_data["value"],
            expected=self.expected,
        )
        return Done(self.back, f"The secret {self.secret.name} has its new value.")


class RemoveSecret(WorkspaceConfirmation):
    tab = "connections"
    button = "Remove the secret"
    explanation = "Its value is deleted, and is no longer redacted from outputs."

    def load(self) -> None:
        self.secret = self.load_row(Secret)
        self.title = f"Remove the secret {self.secret.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_named(self.workspace, self.secret.name)

    def confirm(self) -> Done:
        connections.remove_secret(actor=self.actor, secret_id=self.secret.pk)
        return Done(self.back, f"The secret {self.secret.name} is removed.")
