"""Starting a run. Everything is checked first, so that nothing is half-created."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.db import IntegrityError

from runs import locks
from runs.audit.chain import sha256
from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import neighbours
from runs.engine.drafts.agent_choice import choose_agent
from runs.engine.state import budgets, new_run
from runs.errors import Conflict, Invalid
from runs.models import HOSTED, MODEL, RUNBOOK, Autonomy, Conversation, Role, Run, Workspace
from runs.planners.model import choosing
from runs.planners.model.settings import NO_MODEL, configured_model
from runs.planners.runbook import reader
from runs.services.access import Actor, find, visible
from runs.services.runs import conversations
from runs.services.runs.attachments import ONLY_A_MODEL_READS, named
from runs.shapes import validation
from tools.core.text import shorten, storable


@dataclass(frozen=True)
class _Wish:
    """Who is asked to do the work."""

    agent: str
    planner: str  # empty unless one was named
    step_agents: Sequence[str]  # those that a runbook names


def start(
    *,
    actor: Actor,
    conversation_id: str | None = None,
    workspace_id: str | None = None,
    autonomy: str | None = None,
    goal: str | None = None,
    runbook: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    budget: Mapping[str, Any] | None = None,
    agent: str | None = None,
    planner: str | None = None,
    draft: bool | None = None,
    model: str | None = None,
    effort: str | None = None,
    branch: str | None = None,
    attachments: Sequence[str] = (),
    idempotency_key: str = "",
) -> Run:
    """Start a run in a conversation, or in a new conversation of a workspace.

    Repeating a request with the same `idempotency_key` returns the same run.
    """
    settings = {"autonomy": autonomy, "model": model, "effort": effort, "branch": branch}
    workspace, existing = _place(actor.as_starter, conversation_id, workspace_id, draft, settings)
    request = [
        conversation_id,
        workspace_id,
        autonomy,
        goal,
        runbook,
        inputs,
        budget,
        agent,
        planner,
        *([draft] if draft else []),  # so that a request without it keeps its hash
        *([model, effort] if model or effort else []),
        *([list(attachments)] if attachments else []),
        *([{"branch": branch}] if branch else []),
    ]
    run = new_run.make(workspace, started_by=actor.name, user=actor.user)
    if idempotency_key:
        run.idempotency_key = sha256(json.dumps([actor.user.pk, idempotency_key]))
        run.request_hash = sha256(json.dumps(request, sort_keys=True))
        if earlier := new_run.already_begun(run):
            return earlier
    step_agents = _set_work(run, goal, runbook, inputs)
    wish = _Wish(agent or "", _planner(planner, goal), step_agents)
    if existing:
        _assign_in(existing, run, wish)
    else:
        level = validation.one_of("autonomy", autonomy or Autonomy.SEMI, Autonomy)
        draft = _assign(run, wish, draft=draft, autonomy=level)
        conversations.require_agents_own_model(workspace, run.agent, model=model, effort=effort)
    if run.planner == MODEL:
        _require_a_model(existing, model)
    elif attachments and run.planner != HOSTED:
        raise Invalid("attachments", ONLY_A_MODEL_READS)
    run.attachments = [file.model_dump() for file in named(workspace, attachments)]
    run.budget = budgets.for_a_run(workspace, dict(budget or {}))
    _require_its_folder(workspace)
    made = None
    if conversation_id is None:
        made = conversations.prepare(workspace, draft=bool(draft), **settings)
        conversation_id = made.pk
    try:
        with locks.workspace(workspace.pk):
            if made:
                find(actor.as_starter, Workspace, workspace.pk, Role.OPERATOR)  # it may be removed
                made.save()
            _enqueue(run, conversation_id, wish)
    except IntegrityError:  # another request used the same key at the same moment
        if earlier := new_run.already_begun(run):
            return earlier
        raise
    return run


def working_in_place(actor: Actor, workspace_id: str = "") -> list[Run]:
    """Return the first few runs that a new run in place would share its folder with.

    Without a `workspace_id`, look at all the workspaces in which the actor may start a run.
    """
    workspaces = visible(actor, Workspace, Role.OPERATOR)
    if workspace_id:
        workspaces = workspaces.filter(pk=storable(workspace_id))
    runs = neighbours.working_in_place().filter(
        workspace__path__in=workspaces.values("path"), workspace__in=visible(actor, Workspace)
    )
    return list(runs.select_related("workspace").only("title", "workspace__name")[:3])


def require_ours(conversation: Conversation) -> None:
    if conversation.thread:
        raise Conflict("This is an outside agent's thread. Talk to the agent itself.")


def _place(
    actor: Actor,
    conversation_id: str | None,
    workspace_id: str | None,
    draft: bool | None,
    settings: Mapping[str, str | None],
) -> tuple[Workspace, Conversation | None]:
    if conversation_id is None:
        if workspace_id is None:
            raise Invalid("workspace", "Give either `workspace` or `conversation`.")
        return find(actor, Workspace, workspace_id, Role.OPERATOR), None
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    require_ours(conversation)
    if workspace_id not in (None, conversation.workspace_id):
        raise Invalid(
            "workspace", "The conversation belongs to another workspace. Leave out `workspace`."
        )
    for name, value in settings.items():
        if value not in (None, getattr(conversation, name)):
            noun = "autonomy level" if name == "autonomy" else name
            raise Invalid(name, f"The conversation sets the {noun}. Change it there.")
    if draft not in (None, conversation.in_draft):
        where = "in a draft" if conversation.in_draft else "in place"
        raise Invalid("draft", f"The conversation works {where}. Start a new one to change that.")
    return conversation.workspace, conversation


def _require_its_folder(workspace: Workspace) -> None:
    if not workspace.root.is_dir():
        raise Invalid(
            "workspace",
            f"The workspace's folder, {workspace.path}, does not exist. Restore it first.",
        )


def _require_a_model(conversation: Conversation | None, asked_for: str | None) -> None:
    """A new conversation's choice is checked when the conversation is made."""
    if conversation and conversation.model:
        if choosing.has_lost_its_model(conversation):
            raise Invalid("model", choosing.was_removed(conversation.model))
    elif not asked_for and configured_model() is None:
        raise Invalid("goal", NO_MODEL)


def _set_work(
    run: Run, goal: str | None, runbook: str | None, inputs: Mapping[str, Any] | None
) -> list[str]:
    """Return the agents that a runbook's steps name."""
    if (goal is None) == (runbook is None):
        raise Invalid("goal", "Give either `goal` or `runbook`, and not both.")
    if runbook is not None:
        parsed, run.inputs = reader.check_with_inputs(runbook, inputs or {})
        run.planner, run.runbook, run.title = RUNBOOK, runbook, parsed.name
        return sorted({step.agent for step in parsed.all_steps() if step.agent})
    if inputs:
        raise Invalid("inputs", "Only a runbook takes inputs. Leave them out.")
    goal = validation.text("goal", goal or "")
    run.goal = context_for(run.workspace).redactor.redact(goal)
    run.title = shorten(run.goal.strip().partition("\n")[0], 120)
    return []


def _planner(name: str | None, goal: str | None) -> str:
    known = [MODEL, *storage.plugins().planners]
    if name and (goal is None or name not in known):
        raise Invalid(
            "planner", f"Give a planner only with a goal, and choose from: {', '.join(known)}."
        )
    return name or ""


def _assign(run: Run, wish: _Wish, *, draft: bool | None, autonomy: str) -> bool:
    """Give the run its agent and its planner. Return whether it works in a draft."""
    choose = partial(choose_agent, run.workspace, draft=draft, autonomy=autonomy)
    if run.planner == RUNBOOK:
        if wish.agent:
            raise Invalid(
                "agent", "A runbook names the agents of its steps itself. Leave out the agent."
            )
        choices = [choose(name, field="runbook") for name in wish.step_agents]
        return bool(draft) or any(choice.in_draft for choice in choices)
    choice = choose(wish.agent)
    if wish.planner and choice.planner == HOSTED:
        raise Invalid(
            "planner", f"The hosted agent {wish.agent} plans for itself. Leave out the planner."
        )
    run.agent, run.planner = wish.agent, wish.planner or choice.planner
    return choice.in_draft


def _assign_in(conversation: Conversation, run: Run, wish: _Wish) -> None:
    # A conversation's last agent stays active, for as long as it exists.
    team = run.workspace.agents
    if run.goal and not wish.agent and team.filter(name=conversation.agent).exists():
        wish = replace(wish, agent=conversation.agent)
    _assign(run, wish, draft=conversation.in_draft, autonomy=conversation.autonomy)


def _enqueue(run: Run, conversation_id: str, wish: _Wish) -> None:
    conversation = Conversation.objects.get(pk=conversation_id)
    _assign_in(conversation, run, wish)  # again, as its level or agent may have changed meanwhile
    conversation.title = conversation.title or run.title
    if run.goal:
        conversation.agent = run.agent
    conversation.save(update_fields=["title", "agent"])
    new_run.begin(run, conversation)
