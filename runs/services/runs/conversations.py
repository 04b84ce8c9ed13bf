"""Conversations, and the autonomy level and the model that each has."""

from typing import Any

from runs import locks
from runs.audit import ledger
from runs.engine.drafts import agent_choice
from runs.engine.state.journal import Journal
from runs.errors import Invalid
from runs.models import (
    FINAL,
    Agent,
    Autonomy,
    Conversation,
    Effort,
    Request,
    Role,
    Run,
    RunStatus,
    Threshold,
    Workspace,
)
from runs.models.setting import settings_of
from runs.models.statements import Query
from runs.planners.model import choosing
from runs.services.access import Actor, find
from runs.services.runs import drafts
from runs.shapes import events, validation
from tools.core.text import some

_ACTIVE_RUN = Query(
    lambda conversation_id: (
        Run.objects.filter(conversation=conversation_id, parent=None)
        .exclude(status__in=FINAL)
        .exclude(request=Request.CANCEL)
        .order_by("created_at", "pk")[:1]
    )
)

_ONLY_A_DRAFT = "Only a draft can begin from another branch. Work in a draft, or leave it out."


def create(
    *, actor: Actor, workspace_id: str, draft: bool = False, **settings: Any
) -> Conversation:
    """Create a conversation. `settings` are the same as for `update`."""
    workspace = find(actor.as_starter, Workspace, workspace_id, Role.OPERATOR)
    conversation = prepare(workspace, draft=draft, **settings)
    conversation.save()
    return conversation


def prepare(workspace: Workspace, *, draft: bool, **settings: Any) -> Conversation:
    """Check the settings, and return the conversation unsaved. Hold no lock, as it may be slow."""
    values = {
        "autonomy": Autonomy.SEMI.within(workspace.max_autonomy),
        **_clean(workspace, **settings),
    }
    if values.get("branch") and not draft:
        raise Invalid("branch", _ONLY_A_DRAFT)
    if draft:
        drafts.require_possible(workspace)
    return Conversation(workspace=workspace, in_draft=draft, **values)


def update(*, actor: Actor, conversation_id: str, **settings: Any) -> Conversation:
    """A change takes effect at the next call or turn. It never answers a card that is open."""
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    values = _clean(conversation.workspace, **settings)
    if values.get("branch") and not conversation.in_draft:
        raise Invalid("branch", _ONLY_A_DRAFT)
    changes = {key: value for key, value in values.items() if getattr(conversation, key) != value}
    if changes:
        with locks.workspace(conversation.workspace_id):
            _require_to_suit_its_agents(conversation, changes)
            _tell_its_run(conversation, actor, changes)
            Conversation.objects.filter(pk=conversation.pk).update(**changes)
            about = {"conversation": conversation.pk, "title": conversation.title, **changes}
            about["was"] = {key: getattr(conversation, key) for key in changes}
            ledger.record(actor.name, "conversation.changed", conversation.workspace_id, **about)
        conversation.refresh_from_db()
    return conversation


def active_run(conversation: Conversation) -> Run | None:
    """Return the unfinished top-level run. A run that is being cancelled does not count."""
    run = _ACTIVE_RUN.first(conversation.pk)
    if run:
        run.conversation = conversation
    return run


def clean_model(model: str | None, effort: str | None) -> dict[str, Any]:
    """Check those of the two that are given. An empty text stands for the default."""
    if model and model not in (names := [offer.name for offer in choosing.on_offer()]):
        choices = f"Choose from: {some(names, 50)}." if names else "An admin has to set one up."
        raise Invalid("model", f"No model named {model[:200]!r} is set up. {choices}")
    if effort and effort not in Effort.values:
        raise Invalid("effort", f"Choose from: {', '.join(Effort.values)}.")
    given = {"model": model, "effort": effort}
    return {key: value for key, value in given.items() if value is not None}


def hosted_agent(workspace: Workspace, name: str) -> Agent | None:
    agent = workspace.agents.filter(name=name).first() if name else None
    return agent if agent and agent.is_hosted else None


def require_agents_own_model(
    workspace: Workspace, agent_name: str, *, model: str | None, effort: str | None
) -> None:
    """Refuse a choice that a hosted agent would not follow."""
    if not (agent := hosted_agent(workspace, agent_name)):
        return
    if model and model != agent.model:
        raise Invalid(
            "model",
            f"The hosted agent {agent.name} always uses its own model, {agent.model}. "
            "An owner can change that on the Agents page.",
        )
    if effort:
        raise Invalid("effort", f"The hosted agent {agent.name} sets its own effort.")


def _require_to_suit_its_agents(conversation: Conversation, changes: dict[str, Any]) -> None:
    conversation.refresh_from_db(fields=["agent"])
    workspace = conversation.workspace
    require_agents_own_model(
        workspace, conversation.agent, model=changes.get("model"), effort=changes.get("effort")
    )
    if changes.get("autonomy") != Autonomy.ADVISORY:
        return
    if agent_choice.hosted_at_work(workspace, conversation.runs.all()):
        raise Invalid("autonomy", f"{agent_choice.NOT_ADVISORY} To stop it, pause the run.")
    if hosted_agent(workspace, conversation.agent):
        remedy = "Start a new conversation without that agent."
        raise Invalid("autonomy", f"{agent_choice.NOT_ADVISORY} {remedy}")


def _tell_its_run(conversation: Conversation, actor: Actor, changes: dict[str, Any]) -> None:
    """Between two runs, a change of model is noted on the last, so that the thread shows it."""
    run = active_run(conversation)
    if run is None and changes.keys() & {"model", "effort"}:
        run = conversation.runs.filter(parent=None).order_by("created_at").last()
    if run is None:
        return
    with Journal.open(run.pk, actor.name) as journal:
        journal.emit(events.ConversationChanged(**changes))
        waits_out_an_outage = journal.run.status == RunStatus.SLEEPING and journal.run.outages
        if "model" in changes and waits_out_an_outage:
            journal.set_status(RunStatus.QUEUED)


def _clean(
    workspace: Workspace,
    *,
    autonomy: str | None = None,
    threshold: str | None = None,
    stuck_turns: int | None = None,
    model: str | None = None,
    effort: str | None = None,
    branch: str | None = None,
) -> dict[str, Any]:
    values = clean_model(model, effort)
    if branch is not None:
        values["branch"] = validation.branch("branch", branch)
        if values["branch"] and not workspace.clone:
            raise Invalid("branch", "Only in a clone of a git URL can a draft begin from a branch.")
    if autonomy is not None:
        values["autonomy"] = validation.one_of("autonomy", autonomy, Autonomy)
        if Autonomy(autonomy).within(workspace.max_autonomy) != autonomy:
            raise Invalid(
                "autonomy",
                f"The workspace allows at most {workspace.max_autonomy}. Choose a lower level.",
            )
    if threshold is not None:
        values["threshold"] = validation.one_of("threshold", threshold, Threshold)
        if Threshold(threshold).within(workspace.max_threshold) != threshold:
            raise Invalid(
                "threshold",
                f"The workspace allows at most {workspace.max_threshold}. "
                "Choose a lower threshold.",
            )
    if stuck_turns is not None:
        values["stuck_turns"] = settings_of(Workspace)["stuck_turns"].clean(stuck_turns)
    return values
