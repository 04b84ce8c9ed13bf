"""A workspace's memories."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import QueryDict

from runs.models import MemoryKind, Role
from runs.services.versions import Version
from runs.services.workspaces import memories
from runs.web.forms.fields import TextArea, TextField
from runs.web.forms.form import PageForm, Section
from runs.web.forms.generated import choices_of
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done


class MemoryForm(PageForm):
    text = TextField(widget=TextArea("Migrations are run with make migrate, never by hand."))
    kind = forms.ChoiceField(choices=choices_of(MemoryKind.values))

    layout = [Section([["text"], ["kind", "scope"]])]


class NewMemoryForm(MemoryForm):
    scope = forms.ChoiceField(
        label="Who gets it", choices=[("workspace", "everyone here"), ("user", "only me")]
    )

    submit_label = "Remember it"


class Memories(WorkspacePage[NewMemoryForm]):
    template = "workspaces/memories.html"
    tab = "memories"
    role = Role.OPERATOR
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> NewMemoryForm:
        form = NewMemoryForm(data)
        form.fields["text"].label = "New memory"
        return form

    def context(self) -> dict[str, Any]:
        query = self.request.GET
        found = memories.search(
            actor=self.actor, workspace_id=self.workspace.pk, query=query.get("q", "")
        )
        return super().context() | {"memories": Paginator(found, 50).get_page(query.get("page"))}

    def submit(self, form: NewMemoryForm) -> Done:
        memories.add(actor=self.actor, workspace_id=self.workspace.pk, **form.cleaned_data)
        return Done(self.back, "The memory is saved.")


class EditMemory(WorkspacePage[MemoryForm]):
    title = "Edit a memory"
    tab = "memories"
    role = Role.OPERATOR

    def load(self) -> None:
        self.memory = memories.find_memory(self.actor, self.kwargs["id"])
        self.enter(self.memory.workspace)

    def make_form(self, data: QueryDict | None) -> MemoryForm:
        return MemoryForm(data, initial={"text": self.memory.text, "kind": self.memory.kind})

    def version(self) -> Version:
        return Version.of(self.memory, ["text", "kind"])

    def submit(self, form: MemoryForm) -> Done:
        memories.edit(
            actor=self.actor, memory_id=self.memory.pk, expected=self.expected, **form.cleaned_data
        )
        return Done(self.back, "The memory is saved.")


class RemoveMemory(WorkspaceConfirmation):
    title = "Remove this memory?"
    tab = "memories"
    role = Role.OPERATOR
    button = "Remove the memory"

    def load(self) -> None:
        self.memory = memories.find_memory(self.actor, self.kwargs["id"])
        self.enter(self.memory.workspace)
        whose = "Your runs" if self.memory.user_id else "Everyone's runs in this workspace"
        self.explanation = f"“{self.memory.text}”\n\n{whose} will no longer be told this."

    def confirm(self) -> Done:
        memories.remove(actor=self.actor, memory_id=self.memory.pk)
        return Done(self.back, "The memory is removed.")
