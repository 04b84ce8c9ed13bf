"""The pages on which an admin sets the language models."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from runs.errors import Invalid, Refusal
from runs.models import Effort, ModelRole, SavedModel
from runs.planners.model import providers
from runs.planners.model.settings import (
    ModelChoice,
    configured_model,
    from_environment,
    without_secrets,
)
from runs.services.system import language_models, model_trial
from runs.services.versions import Version
from runs.services.workspaces import dependents, example
from runs.web.administration.base import AdminConfirmation, AdminPage
from runs.web.forms.fields import JsonField, NumberField, SecretInput, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.outcome import Done
from runs.web.forms.page import F

_LOOKED_UP = {"placeholder": "Looked up"}
_SHOWN_AGAIN = (
    *("role", "base_url", "context", "effort", "images", "settings"),
    *("input_price", "cached_price", "output_price"),
)


class ModelForm(PageForm):
    role = forms.ChoiceField(
        label="Use it as",
        required=False,
        choices=[
            (ModelRole.PLANNER, "the planner, which works on goals"),
            (ModelRole.CRITIC, "the critic, which checks their results"),
            ("", "a model that conversations and agents can choose"),
        ],
    )
    api_key = forms.CharField(
        label="API key",
        required=False,
        help_text="It is stored encrypted, and never shown again.",
        widget=SecretInput(),
    )
    base_url = forms.CharField(
        label="Address",
        required=False,
        help_text="Only for a server of your own.",
        widget=code_input("http://127.0.0.1:8080/v1", autocomplete="off"),
    )
    context = forms.IntegerField(
        label="Context, in tokens", required=False, widget=forms.NumberInput(_LOOKED_UP)
    )
    input_price = NumberField(
        label="$ for a million input tokens", required=False, widget=forms.NumberInput(_LOOKED_UP)
    )
    output_price = NumberField(
        label="$ for a million output tokens", required=False, widget=forms.NumberInput(_LOOKED_UP)
    )
    cached_price = NumberField(
        label="$ for a million cached tokens", required=False, widget=forms.NumberInput(_LOOKED_UP)
    )
    effort = forms.ChoiceField(
        label="Reasoning effort",
        required=False,
        choices=[("", "the model's own"), *((each, each) for each in Effort.values)],
    )
    images = forms.NullBooleanField(
        label="Sees images",
        required=False,
        widget=forms.Select(choices=[("", "looked up"), (True, "yes"), (False, "no")]),
    )
    settings = JsonField(
        label="Other settings",
        required=False,
        help_text="A JSON object, sent with each request. Do not put a key in it.",
        widget=code_input('{"temperature": 0.2}'),
    )

    layout = [
        Section([["known", "name"], ["role"], ["api_key", "base_url"]]),
        Section(
            [["context", "effort", "images"], ["settings"]], "Context and settings", folded=True
        ),
        Section([["input_price", "cached_price", "output_price"]], "Prices", folded=True),
    ]
    preview_buttons = {"test": "Test connection"}


class NewModelForm(ModelForm):
    known = forms.ChoiceField(label="Pick a model", required=False)
    name = forms.CharField(
        label="Or type its name",
        required=False,
        help_text="Such as `ollama:qwen3`. For a compatible server, use `openai:` and its address.",
        widget=code_input("provider:name", list="providers"),
    )

    def __init__(self, data: QueryDict | None, *, role: str) -> None:
        super().__init__(data, initial={"role": role})
        groups = [
            (provider, [(name, name) for name in names])
            for provider, names in providers.known_models().items()
        ]
        self.offer("known", [("", "Choose…"), *groups])

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        picked, typed = given.pop("known", ""), given.get("name", "")
        if bool(picked) == bool(typed) and not self.errors:
            self.add_error("name", "Pick a model from the list, or type a name, but not both.")
        return given | {"name": picked or typed}

    def field_at_fault(self, refusal: Invalid) -> str:
        return "known" if refusal.field == "name" and self.data.get("known") else refusal.field


class _ModelPage(AdminPage[F]):
    back = "/models/"

    def save(self, form: F, *, dry_run: bool) -> SavedModel:
        raise NotImplementedError

    def submit(self, form: F) -> Done:
        role = form.cleaned_data["role"]
        before = SavedModel.objects.filter(role=role).first() if role else None
        saved = self.save(form, dry_run=False)
        message = f"{saved.name} is saved as the {role}." if role else f"{saved.name} is saved."
        if before and before != saved:
            message += f" {before.name} is no longer the {role}."
        return Done(self.back, message, _warning_about(saved))

    def preview(self, form: F) -> HttpResponse:
        tried = self.save(form, dry_run=True)
        trial = model_trial.try_out(ModelChoice.of(tried))
        if trial.problem:
            raise Refusal(trial.problem)
        notice = f"{trial.finding} Press Save to keep these settings."
        return self.show(form, notice=notice, cautions=trial.warnings)


class Models(_ModelPage[NewModelForm]):
    template = "administration/models.html"

    def make_form(self, data: QueryDict | None) -> NewModelForm:
        # A second model does not take the planner's place unless the admin says so.
        return NewModelForm(data, role="" if configured_model() else ModelRole.PLANNER)

    def context(self) -> dict[str, Any]:
        return {
            "saved_models": [
                (each, without_secrets(each.base_url)) for each in SavedModel.objects.all()
            ],
            "needs_a_folder": example.still_to_set_up(actor=self.actor)
            == [example.NextStep.ADD_A_FOLDER],
            "environment": from_environment(),
            "providers": providers.SUGGESTED,
        }

    def save(self, form: NewModelForm, *, dry_run: bool) -> SavedModel:
        return language_models.save(
            actor=self.actor, new=True, dry_run=dry_run, **form.cleaned_data
        )


class EditModel(_ModelPage[ModelForm]):
    def load(self) -> None:
        self.saved = language_models.find_model(self.actor, self.kwargs["id"])
        self.title = f"Edit {self.saved.name}"

    def make_form(self, data: QueryDict | None) -> ModelForm:
        initial = {name: getattr(self.saved, name) for name in _SHOWN_AGAIN}
        initial["base_url"] = without_secrets(self.saved.base_url)
        initial["settings"] = self.saved.settings or None
        form = ModelForm(data, initial=initial)
        if self.saved.sealed_key:
            form.fields["api_key"].help_text = "A key is stored. Leave this empty to keep it."
        return form

    def version(self) -> Version:
        return Version.of(self.saved, [*_SHOWN_AGAIN, "sealed_key"])

    def save(self, form: ModelForm, *, dry_run: bool) -> SavedModel:
        return language_models.save(
            actor=self.actor,
            name=self.saved.name,
            expected=self.expected,
            dry_run=dry_run,
            **form.cleaned_data,
        )


class RemoveModel(AdminConfirmation):
    back = "/models/"
    button = "Remove the model"
    explanation = "Its settings and its API key are deleted."

    def load(self) -> None:
        self.saved = language_models.find_model(self.actor, self.kwargs["id"])
        self.title = f"Remove {self.saved.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_model(self.saved)

    def confirm(self) -> Done:
        language_models.remove(actor=self.actor, model_id=self.saved.pk)
        return Done(self.back, f"{self.saved.name} is removed.")


def _warning_about(saved: SavedModel) -> str:
    if not configured_model():
        return "No model is the planner, so no goal can run."
    if not saved.sealed_key and not ModelChoice.of(saved).is_self_hosted:
        return (
            f"No API key is stored for {saved.name}. It works only if the server's environment "
            "has one. To find out, edit the model and press Test connection."
        )
    return ""
