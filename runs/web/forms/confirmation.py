"""The page that asks before something is removed, and names what depends on it."""

from functools import cached_property
from typing import Any

from django.http import QueryDict

from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage


class ConfirmationPage(FormPage[PageForm]):
    """`load` sets the `title`, which is the question, and the `button`, which is the answer.

    If the removal would be refused, `load` leaves the button empty and says why in `explanation`.
    """

    template = "forms/confirmation.html"
    button = "Remove"
    explanation = ""

    def find_dependents(self) -> list[str]:
        """Return a sentence for each thing that is affected."""
        return []

    def confirm(self) -> Done:
        raise NotImplementedError

    @cached_property
    def dependents(self) -> list[str]:
        return self.find_dependents()

    def make_form(self, data: QueryDict | None) -> PageForm:
        return PageForm(data)

    def subject(self) -> Any:
        return [self.title, self.explanation, self.dependents]

    def submit(self, form: PageForm) -> Done:
        return self.confirm()
