"""The form with a trigger's settings."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from runs.data import storage
from runs.models import Autonomy, Mode, Sender, Workspace
from runs.web.forms import generated
from runs.web.forms.fields import (
    PairsField,
    SecretInput,
    TextArea,
    TextField,
    code_input,
)
from runs.web.forms.form import PageForm, Section
from runs.web.levels import levels_in


def _expression(label: str, example: str, help_text: str) -> TextField:
    widget = TextArea(example, rows=1, code=True)
    return TextField(label=label, required=False, help_text=help_text, widget=widget)


class WithExpressions(PageForm):
    when = _expression("Filter", "action == 'opened'", "A run starts only if this is true.")
    key = _expression("Key", "issue.id", "Each of its values starts only one run.")
    title = _expression("Title", "issue.title", "The title of the run.")


class TriggerForm(WithExpressions):
    name = forms.CharField(widget=code_input("orders.failed"))
    runbook_id = forms.ChoiceField(label="A runbook", required=False)
    inputs = PairsField(
        label="The runbook's inputs",
        help_text="One NAME=value per line. A payload can override them.",
    )
    goal = TextField(label="Or a goal", required=False)
    agent = forms.ChoiceField(label="The goal's agent", required=False)
    service = forms.ChoiceField(label="Or a service", required=False)
    mode = forms.ChoiceField(
        label="The service's mode",
        required=False,
        choices=[("", "its own"), *generated.choices_of(Mode.values)],
    )
    draft = forms.BooleanField(
        label="Work in a draft",
        required=False,
        help_text="Each run gets a private copy of the folder, and a person reviews its changes. "
        "A goal that has a sender or a hosted agent always does.",
    )
    sender = forms.ChoiceField(
        required=False,
        choices=[("", "none"), *Sender.choices],
        help_text="Whose webhooks it takes.",
    )
    secret = forms.CharField(
        required=False,
        widget=SecretInput(),
        help_text="Leave it empty, and Helix makes one and shows it once.",
    )
    renew_secret = forms.BooleanField(
        label="Make a new secret",
        required=False,
        help_text="The old one stops working at once.",
    )
    from_anyone = forms.BooleanField(
        label="Let anyone start a run",
        required=False,
        help_text="Otherwise, on a code host, only people with write access to the repository can.",
    )
    cron = forms.CharField(
        label="Schedule",
        required=False,
        help_text="In cron's form. `30 6 * * 1-5` is 06:30 on weekdays.",
        widget=code_input(),
    )
    time_zone = forms.CharField(initial=timezone.get_current_timezone_name)
    cooldown_seconds = forms.IntegerField(
        label="Cool-down in seconds",
        initial=0,
        help_text="For this long after it fires, it refuses to fire again.",
    )
    cooldown_by = forms.CharField(
        label="Cool down by",
        required=False,
        help_text="A key or a JMESPath. Each of its values has its own cool-down.",
        widget=code_input(),
    )

    layout = [
        Section([["name"]]),
        Section(
            [
                ["runbook_id", "inputs"],
                ["goal"],
                ["agent"],
                ["service", "mode"],
                ["autonomy"],
                ["draft"],
            ],
            "What it starts",
        ),
        Section([["sender", "secret"], ["renew_secret"], ["from_anyone"]], "Webhook", folded=True),
        Section(
            [["when"], ["key"], ["title"]],
            "Filter, key and title",
            hint="Each is a JMESPath expression over the payload.",
            folded=True,
        ),
        Section([["cron", "time_zone"], ["cooldown_seconds", "cooldown_by"]], "When"),
    ]
    submit_label = "Save the trigger"
    error_fields = {"runbook": "runbook_id"}

    def __init__(
        self,
        data: QueryDict | None,
        workspace: Workspace,
        *,
        for_admin: bool,
        has_a_secret: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.offer("runbook_id", [("", "none"), *workspace.runbooks.values_list("pk", "name")])
        self._offer_agents(workspace)
        if has_a_secret:
            self.fields["secret"].help_text = "Leave it empty to keep the stored one."
        else:
            del self.fields["renew_secret"]
        levels = levels_in(workspace)
        if (stored := self.initial.get("autonomy")) and stored not in levels:
            levels[Autonomy(stored)] = f"The workspace caps this at {workspace.max_autonomy}."
        self.fields["autonomy"] = generated.level_field(levels)
        services = list(storage.plugins().services) if for_admin else []
        if services:
            self.offer("service", [("", "none"), *((name, name) for name in services)])
        else:
            del self.fields["service"], self.fields["mode"]

    def _offer_agents(self, workspace: Workspace) -> None:
        agents = list(workspace.agents.all())
        self.hosted = {agent.name for agent in agents if agent.is_hosted}
        choices = {
            agent.name: agent.name + (" (hosted)" if agent.is_hosted else "") for agent in agents
        }
        if stored := self.initial.get("agent"):
            choices.setdefault(stored, f"{stored} (removed)")
        if choices:
            self.offer("agent", [("", "none"), *choices.items()])
        else:
            del self.fields["agent"]

    def clean(self) -> dict[str, Any]:
        given = {"service": "", "mode": ""} | self.cleaned_data
        targets = [name for name in ("runbook_id", "goal", "service") if given.get(name)]
        if len(targets) != 1 and not self.errors:
            at_fault = targets[-1] if targets else "runbook_id"
            self.add_error(at_fault, "Choose exactly one thing for the trigger to start.")
        if given.get("goal") and (given.get("sender") or given.get("agent") in self.hosted):
            given["draft"] = True
        if given.pop("renew_secret", False):
            if given.get("secret"):
                self.add_error("secret", "Either enter a secret or have Helix make one.")
            given["secret"] = None
        return given
