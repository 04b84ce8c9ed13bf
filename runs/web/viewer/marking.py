"""The forms inside the viewer. Each leads back to the place in the page that it was sent from."""

from typing import Any, TypeVar

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from runs.models import Run
from runs.services.access import find
from runs.services.runs import marks, notes, picks
from runs.services.runs.review_cards import find_review
from runs.web.forms.fields import TextArea, TextField
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage


def _hidden(*, required: bool = True) -> forms.CharField:
    return forms.CharField(strip=False, required=required, widget=forms.HiddenInput)


class MarkForm(PageForm):
    back = _hidden(required=False)


F = TypeVar("F", bound=MarkForm)


class MarkPage(FormPage[F]):
    embedded = True
    form_class: type[F]

    def load(self) -> None:
        fallback, back = self.find_page(), self.request.POST.get("back", "")
        is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
        self.back = back if is_ours else fallback

    def find_page(self) -> str:
        """Find the review that the address names, and return the address of its page."""
        return reverse("card", args=[find_review(self.actor, self.kwargs["id"]).pk])

    def make_form(self, data: QueryDict | None) -> F:
        return self.form_class(data)

    def submit(self, form: F) -> Done:
        self.mark(**{name: value for name, value in form.cleaned_data.items() if name != "back"})
        return Done(self.back, stay=True)

    def mark(self, **given: Any) -> None:
        raise NotImplementedError


class ViewedForm(MarkForm):
    path = _hidden()
    fingerprint = _hidden()
    viewed = forms.BooleanField(required=False, widget=forms.HiddenInput)


class MarkViewed(MarkPage[ViewedForm]):
    title = "Mark a file as viewed"
    form_class = ViewedForm

    def find_page(self) -> str:
        return find(self.actor, Run, self.kwargs["id"]).get_absolute_url()

    def mark(self, **given: Any) -> None:
        marks.set_viewed(actor=self.actor, run_id=self.kwargs["id"], **given)


class PickForm(MarkForm):
    path = _hidden(required=False)
    taken = forms.BooleanField(required=False, widget=forms.HiddenInput)


class PickFile(MarkPage[PickForm]):
    title = "Pick the files to apply"
    form_class = PickForm

    def mark(self, **given: Any) -> None:
        picks.pick(actor=self.actor, approval_id=self.kwargs["id"], **given)


class NoteForm(MarkForm):
    submit_label = "Save the note"
    among = _hidden(required=False)
    path = _hidden()
    line = forms.IntegerField(min_value=1)
    text = TextField(label="Note", widget=TextArea(rows=3))


class AddNote(MarkPage[NoteForm]):
    title = "Add a note"
    form_class = NoteForm

    def mark(self, **given: Any) -> None:
        notes.add(actor=self.actor, approval_id=self.kwargs["id"], **given)


class RewordForm(MarkForm):
    submit_label = "Save the new text"
    text = TextField(label="Note", widget=TextArea(rows=3))


class RewordNote(MarkPage[RewordForm]):
    title = "Edit a note"
    form_class = RewordForm

    def mark(self, **given: Any) -> None:
        card, note = self.kwargs["id"], self.kwargs["note"]
        notes.edit(actor=self.actor, approval_id=card, note_id=note, **given)


class RemoveNote(MarkPage[MarkForm]):
    title = "Remove a note"
    form_class = MarkForm

    def mark(self, **given: Any) -> None:
        notes.remove(actor=self.actor, approval_id=self.kwargs["id"], note_id=self.kwargs["note"])
