"""Choosing a conversation's model and effort: on a form, and in the menu of a run's page."""

from typing import Any

from django import forms

from runs.models import Agent, Effort, Run
from runs.planners.model import choosing
from runs.web.forms.form import PageForm


def add_fields(form: PageForm) -> None:
    """Add `model` if there is more than the default to choose, and `effort` if there is a model."""
    offers = choosing.on_offer()
    # A choice that an old tab sent must be refused, not dropped, if it no longer exists.
    has_chosen = form.data.get("model") or form.initial.get("model")
    if has_chosen or any(not offer.default for offer in offers):
        default = [("", f"default ({offer.name})") for offer in offers if offer.default]
        form.fields["model"] = forms.ChoiceField(required=False)
        form.offer("model", [*default, *((offer.name, offer.name) for offer in offers)])
    if offers:
        efforts = [("", "default"), *zip(Effort.values, Effort.values, strict=True)]
        form.fields["effort"] = forms.ChoiceField(choices=efforts, required=False)


def menu(run: Run) -> dict[str, Any]:
    """Return the context of `runs/model.html`."""
    offers = choosing.on_offer() if run.kind.takes_messages else []
    chosen = run.conversation.model
    agents = run.workspace.agents.filter(name=run.agent) if run.agent else ()
    if run.kind.hosts_an_agent:
        return {"is_hosted": True, "agents_model": _hosted_model(run, list(agents))}
    return {
        "offers": offers,
        "default_model": next((offer.name for offer in offers if offer.default), ""),
        "model_was_removed": bool(chosen) and chosen not in [offer.name for offer in offers],
        "agents_model": next((agent.model for agent in agents), ""),
        "efforts": Effort.values,
    }


def _hosted_model(run: Run, agents: list[Agent]) -> str:
    """The agent may have been given another model, or removed, since the run last asked one."""
    used = run.context["model"] if run.context else ""
    return used or next((agent.model for agent in agents), "")
