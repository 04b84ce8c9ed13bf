"""Why a saved runbook or a trigger would fail to start, although it was valid when it was saved."""

from runs.data import storage, vault
from runs.engine.context.tool_context import keyring_of
from runs.engine.drafts.copies import why_no_drafts
from runs.engine.triggers import agent_of
from runs.errors import Invalid
from runs.models import MODEL, SavedRunbook, Sender, Trigger, Workspace
from runs.planners.model.settings import configured_model
from runs.planners.runbook import inputs, reader
from runs.planners.runbook.format import Step
from tools.registry import grant_for, tools_named


def steps_of(saved: SavedRunbook) -> list[Step]:
    try:
        return list(reader.outline(saved.text).all_steps())
    except Invalid:
        return []


def with_runbook(saved: SavedRunbook) -> str:
    """Return a sentence, or "" if nothing is known to be wrong."""
    try:
        steps = list(reader.outline(saved.text).all_steps())
    except Invalid as error:
        return error.cause
    agents = set(saved.workspace.agents.values_list("name", flat=True))
    tools = tools_named({step.tool for step in steps})
    for step in steps:
        if step.agent and step.agent not in agents:
            return f"The step {step.id} names the agent {step.agent}, which does not exist."
        if step.tool and step.tool not in tools:
            return f"The step {step.id} uses the tool {step.tool}, which does not exist."
        if step.tool and grant_for(step.tool) not in saved.workspace.grants:
            return f"The step {step.id} uses the tool {step.tool}, which is not granted here."
    return ""


def with_trigger(trigger: Trigger) -> str:
    if trigger.service and trigger.service not in storage.plugins().services:
        return f"No plug-in has the service {trigger.service} any more."
    if trigger.sender and not vault.unseal(trigger.sealed_secret):
        return "Its secret was stored under another secret key. Give it a new one."
    if trigger.draft and (problem := why_no_drafts()):
        return problem
    if trigger.goal:
        return _with_goal(trigger)
    if not trigger.runbook:
        return ""
    if problem := with_runbook(trigger.runbook):
        return f"Its runbook needs mending. {problem}"
    runbook = reader.outline(trigger.runbook.text)
    given = {name: value for name, value in trigger.inputs.items() if name in runbook.inputs}
    try:
        if trigger.cron:
            inputs.bind(runbook, given)
        else:  # a payload can give the rest
            inputs.check_some(runbook, given)
    except Invalid as error:
        return f"{error.cause} Give the trigger a value for it."
    return ""


def _with_goal(trigger: Trigger) -> str:
    try:
        planner = agent_of(trigger).planner
    except Invalid as error:
        return error.cause
    if planner == MODEL and configured_model() is None:
        return "Its goal needs a model, and none is set."
    return ""


def with_access_check(trigger: Trigger) -> str:
    """Say so if the trigger would deny people whom it is meant to let in."""
    hosts = keyring_of(trigger.workspace).code_hosts.values()
    if not trigger.needs_write_access or any(host.kind == trigger.sender for host in hosts):
        return ""
    but = "" if trigger.sender == Sender.GITLAB else " but the owner of a personal repository"
    return (
        f"The workspace has no connection to {Sender(trigger.sender).label}, so Helix cannot ask "
        f"who has write access. Until an admin adds one, it denies everyone{but}."
    )


def broken_triggers(workspace: Workspace) -> list[tuple[Trigger, str]]:
    """Return each trigger that is switched on but cannot start its run, with the reason."""
    triggers = workspace.triggers.filter(enabled=True).select_related("runbook__workspace")
    return [(trigger, problem) for trigger in triggers if (problem := with_trigger(trigger))]
