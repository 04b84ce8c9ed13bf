"""The forms on a run's page: steering, the level, the model, a message, and stopping a process."""

from django import forms
from django.http import QueryDict

from runs.errors import Conflict
from runs.models import Autonomy, Role, Run, Threshold
from runs.services.access import find
from runs.services.runs import conversations, processes, steering
from runs.web import model_choice
from runs.web.forms.fields import TextField
from runs.web.forms.files import AttachingPage, AttachmentsField
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, F, FormPage

_ACTIONS = {"pause": steering.pause, "resume": steering.resume, "cancel": steering.cancel}


class _RunPage(FormPage[F]):
    embedded = True

    def load(self) -> None:
        self.run = find(self.actor, Run, self.kwargs["id"])
        self.back = self.run.get_absolute_url()

    def authorize(self) -> None:
        find(self.actor, Run, self.run.pk, Role.OPERATOR)


class Steer(ButtonPage, _RunPage[PageForm]):
    """Each action asks for a state, so a repeat changes nothing and the form needs no token."""

    def load(self) -> None:
        super().load()
        self.title = f"{self.kwargs['action'].capitalize()} {self.run.title}"

    def submit(self, form: PageForm) -> Done:
        try:
            _ACTIONS[self.kwargs["action"]](actor=self.actor, run_id=self.run.pk)
        except Conflict as state:  # such as "The run is already cancelled."
            return Done(self.back, warning=state.message)
        return Done(self.back, stay=True)


class StopProcess(ButtonPage, _RunPage[PageForm]):
    """It names one process, so an old tab cannot stop a later one that has the same name."""

    title = "Stop the process"

    def submit(self, form: PageForm) -> Done:
        try:
            processes.stop(
                actor=self.actor,
                conversation_id=self.run.conversation_id,
                process_id=self.kwargs["process"],
            )
        except Conflict as state:  # it has ended
            return Done(self.back, warning=state.message)
        return Done(self.back, stay=True)


class LevelForm(PageForm):
    autonomy = forms.ChoiceField(choices=[("", "As it is"), *Autonomy.choices], required=False)
    threshold = forms.ChoiceField(choices=[("", "As it is"), *Threshold.choices], required=False)


class SetLevel(_RunPage[LevelForm]):
    title = "Set the autonomy level"

    def make_form(self, data: QueryDict | None) -> LevelForm:
        return LevelForm(data)

    def submit(self, form: LevelForm) -> Done:
        chosen = {name: value for name, value in form.cleaned_data.items() if value}
        conversations.update(actor=self.actor, conversation_id=self.run.conversation_id, **chosen)
        return Done(self.back, stay=True)


class ModelForm(PageForm):
    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        model_choice.add_fields(self)


class SetModel(_RunPage[ModelForm]):
    title = "Choose the model"

    def make_form(self, data: QueryDict | None) -> ModelForm:
        return ModelForm(data)

    def submit(self, form: ModelForm) -> Done:
        # A button sends one of the two, so an old tab does not put the other one back.
        sent = [name for name in ("model", "effort") if name in form.data]
        chosen = {name: form.cleaned_data.get(name, "") for name in sent}
        conversations.update(actor=self.actor, conversation_id=self.run.conversation_id, **chosen)
        return Done(self.back, stay=True)


class MessageForm(PageForm):
    text = TextField(label="Message", strip=False)
    attachments = AttachmentsField()

    submit_label = "Send"
    error_fields = {"goal": "text"}


class SendMessage(_RunPage[MessageForm], AttachingPage[MessageForm]):
    title = "Send a message"

    def workspace_for_files(self) -> str:
        return self.run.workspace_id

    def make_form(self, data: QueryDict | None) -> MessageForm:
        return MessageForm(data)

    def submit(self, form: MessageForm) -> Done:
        reached = steering.send_message(
            actor=self.actor,
            conversation_id=self.run.conversation_id,
            text=form.cleaned_data["text"],
            attachments=form.cleaned_data["attachments"],
            run_id=self.run.pk,
            revises=form.data.get("revises", ""),  # the value of a button
        )
        is_shown_here = self.run.pk in (reached.pk, reached.parent_id, reached.root_id)
        return Done(reached.get_absolute_url(), stay=is_shown_here)
