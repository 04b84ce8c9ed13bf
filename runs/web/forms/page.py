"""The view that every form has.

A subclass finds its records in `load`, builds its form in `make_form`, and calls a service in
`submit`. This class sees to the rest: a submission is carried out once, a refusal comes back beside
its field with the input kept, and an edit of a record that changed meanwhile is a conflict.
"""

from dataclasses import asdict
from typing import Any, Generic, TypeVar

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.views import View

from runs.errors import Forbidden, Refusal
from runs.services.access import Actor
from runs.services.system import submissions
from runs.services.versions import Changed, Version, digest_of, require_unchanged
from runs.web.forms import submission, unsent
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done, respond
from runs.web.frame import actor_of
from runs.web.refusals import by_script

F = TypeVar("F", bound=PageForm)

_NOT_SENT = "Your session had ended, so this was not done. Check it, and send it again."


class FormPage(View, Generic[F]):
    http_method_names = ["get", "head", "post"]
    template = "forms/page.html"
    title = ""
    back = "/"  # where Cancel leads
    # True for a page that people can read even if they may not send its form.
    readable_by_all = False
    # True for a form that another page draws. Its own address shows it only with an error.
    embedded = False
    # The refusal when `subject` is no longer what the person saw.
    changed_message = "Nothing was done: this has changed since you opened the page."

    def load(self) -> None:
        """Find what the address names. Raises NotFound."""

    def authorize(self) -> None:
        """Raise Forbidden unless the person may send the form. The service checks again."""

    def make_form(self, data: QueryDict | None) -> F:
        raise NotImplementedError

    def version(self) -> Version | None:
        """Return the state of the record that the form edits, if it edits one."""
        return None

    def subject(self) -> Any:
        """Return what the form acts on without editing it, such as the runbook that it starts."""
        return None

    def submit(self, form: F) -> Done:
        """Carry out a valid form. An edit passes `self.expected` on to its service."""
        raise NotImplementedError

    def preview(self, form: F) -> HttpResponse:
        """Answer one of the form's `preview_buttons`, and change nothing."""
        raise NotImplementedError

    def context(self) -> dict[str, Any]:
        return {}

    @property
    def actor(self) -> Actor:
        return actor_of(self.request)

    @property
    def sender(self) -> str:
        """Whose submissions can be repeats of each other."""
        return str(self.request.user.pk)

    @property
    def expected(self) -> Version | None:
        """The version that the person saw, or that they chose to overwrite after a conflict."""
        version = self.version()
        seen = self.request.POST.get("overwrite") or self.request.POST.get("version")
        return version.as_seen(seen) if version and seen else version

    def get(self, request: HttpRequest, **_: str) -> HttpResponse:
        data = unsent.take(request)
        if data and (earlier := submissions.look_up(self._fingerprint(data))):
            return self.repeat(Done.again(earlier))
        self.load()
        may_submit = self._may_submit()
        if self.embedded and not data:
            return redirect(self.back)
        form = self._form(data if may_submit else None)
        if form.is_bound:
            form.add_error(None, _NOT_SENT)
        if not may_submit:
            form.make_read_only()
        return self.show(form, may_submit=may_submit)

    def post(self, request: HttpRequest, **_: str) -> HttpResponse:
        response = self._post_once(self._fingerprint(request.POST))
        add_never_cache_headers(response)  # it may hold a secret that was typed or made
        return response

    def repeat(self, done: Done) -> HttpResponse:
        """Answer a submission that has been carried out already."""
        return respond(self.request, done)

    def show(self, form: F, status: int = 200, **more: Any) -> HttpResponse:
        if by_script(self.request) and form.errors:
            return JsonResponse(_first_error(form), status=status)
        context = {"page": self, "form": form, "may_submit": True, **self.context(), **more}
        return render(self.request, self.template, context, status=status)

    def refuse(self, form: F, refusal: Refusal) -> HttpResponse:
        form.report(refusal)
        if isinstance(refusal, Changed) and (version := self.version()):
            form.newer_version = version.digest
        return self.show(form, refusal.status)

    def _post_once(self, fingerprint: str) -> HttpResponse:
        try:
            if fingerprint and (earlier := submissions.claim(fingerprint)):
                return self.repeat(Done.again(earlier))
        except submissions.OutcomeUnknown as refusal:
            return self.refuse(self._posted_form(), refusal)
        try:
            result = self._carry_out()
        except Refusal:
            submissions.release(fingerprint)
            raise
        except Exception:
            submissions.abandon(fingerprint)
            raise
        if not isinstance(result, Done):
            submissions.release(fingerprint)
            return result
        submissions.finish(fingerprint, asdict(result))
        return respond(self.request, result)

    def _carry_out(self) -> Done | HttpResponse:
        form = self._posted_form()
        try:
            # First, as old input may be invalid for that reason. The service checks in its lock.
            require_unchanged(self.expected)
            if form.data.get("shown", form.shown) != form.shown:
                raise Changed(self.changed_message)
            if not form.is_valid():
                return self.show(form, 400)
            if any(button in form.data for button in form.preview_buttons):
                return self.preview(form)
            return self.submit(form)
        except Refusal as refusal:
            # Read the records again: they may have changed, here or by someone else's hand.
            return self.refuse(self._posted_form(), refusal)

    def _posted_form(self) -> F:
        self.load()
        self.authorize()
        return self._form(self.request.POST)

    def _form(self, data: QueryDict | None) -> F:
        form = self.make_form(data)
        if data is not None:
            form.full_clean()
        if version := self.version():
            seen = data and (data.get("overwrite") or data.get("version"))
            form.version = seen or version.digest
        if (subject := self.subject()) is not None:
            form.shown = digest_of(subject)
        return form

    def _may_submit(self) -> bool:
        try:
            self.authorize()
        except Forbidden:
            if self.readable_by_all:
                return False
            raise
        return True

    def _fingerprint(self, data: QueryDict) -> str:
        return submission.fingerprint(self.sender, self.request.get_full_path(), data)


class ButtonPage(FormPage[PageForm]):
    """An action that needs no input and no confirmation. `forms/button.html` draws its button."""

    embedded = True

    def make_form(self, data: QueryDict | None) -> PageForm:
        form = PageForm(data)
        form.submit_label = "Try again"
        return form


def _first_error(form: PageForm) -> dict[str, str]:
    """The answer to a live page's script, which shows the error in the form that is on screen."""
    for field in form.visible_fields():
        if field.errors:
            return {"error": str(field.errors[0]), "field": field.html_name}
    return {"error": form.general_errors[0], "submission": submission.new_token()}
