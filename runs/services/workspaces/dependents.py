"""What depends on something that is about to be removed. Each function returns sentences."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Manager, QuerySet
from django.utils import timezone

from runs.engine.context.tool_context import keyring_of
from runs.models import (
    FINAL,
    Agent,
    Channel,
    Conversation,
    Invitation,
    McpServer,
    Membership,
    ModelRole,
    Receiver,
    Role,
    Run,
    SavedModel,
    SavedRunbook,
    Token,
    Trigger,
    Workspace,
)
from runs.planners.model.settings import from_environment
from runs.services.workspaces.problems import steps_of
from tools.core.text import count, some


def of_agent(agent: Agent) -> list[str]:
    workspace = agent.workspace
    naming = _runbooks(
        workspace.runbooks.all(),
        lambda saved: any(step.agent == agent.name for step in steps_of(saved)),
        "has a step for this agent, and will not start without it",
    )
    naming += [
        f"The trigger `{trigger.name}` chooses it, and will not start without it."
        for trigger in workspace.triggers.filter(agent=agent.name)
    ]
    going_on = workspace.conversations.filter(agent=agent.name).only("title")
    if titles := [f"“{each}”" for each in going_on.order_by("-created_at")]:
        naming.append(
            f"The {count(len(titles), 'conversation')} that chose it will go on without an "
            f"agent: {some(titles)}."
        )
    return naming + _active(workspace.runs.filter(agent=agent.name), "It is at work in")


def of_named(workspace: Workspace, name: str) -> list[str]:
    """For a connection or a secret, which runbooks and rules refer to by its name."""
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
    naming = _runbooks(
        workspace.runbooks.all(), lambda saved: bool(word.search(saved.text)), f"mentions {name}"
    )
    rules = workspace.rules.filter(run=None).exclude(promotion=None)
    naming += [
        f"The checks of the rule `{rule}` mention {name}."
        for rule in rules
        if word.search(str(rule.promotion))
    ]
    if host := keyring_of(workspace).code_hosts.get(name):
        naming += [
            f"The trigger `{trigger.name}` asks it who has write access."
            for trigger in workspace.triggers.filter(sender=host.kind, from_anyone=False)
        ]
    return naming + _active(workspace.runs.all(), "It may be needed by")


def of_runbook(saved: SavedRunbook) -> list[str]:
    return [f"The trigger `{trigger.name}` starts it." for trigger in saved.triggers.all()]


def of_trigger(trigger: Trigger) -> list[str]:
    found = []
    if trigger.cron:
        found.append(f"Its schedule, `{trigger.cron}`, ends.")
    if trigger.sender:
        sender = trigger.get_sender_display()
        found.append(f"Webhooks from {sender} get an error, and its log of deliveries is removed.")
    if trigger.service:
        found.append(f"The service {trigger.service} no longer gets this event.")
    runs = trigger.workspace.runs.filter(trigger=trigger.name, parent=None)
    if started := runs.count():
        found.append(f"It has started {count(started, 'run')}. Their history stays.")
    return found + _active(runs, "These go on:")


def of_model(saved: SavedModel) -> list[str]:
    found = []
    if saved.role == ModelRole.PLANNER and (fallback := from_environment()):
        found.append(f"It is the planner. Goals will use {fallback.name}, from the environment.")
    elif saved.role == ModelRole.PLANNER:
        found.append("It is the planner. No goal can run until another planner is set.")
        with_goals = Trigger.objects.exclude(goal="")
        found += [f"The trigger `{trigger.name}` starts a goal." for trigger in with_goals]
    elif saved.role == ModelRole.CRITIC:
        found.append("It is the critic, which checks the result of every goal.")
    agents = Agent.objects.filter(model=saved.name, workspace__removed_at=None)
    environment = from_environment()
    has_a_stand_in = environment is not None and environment.name == saved.name
    for agent in agents.select_related("workspace"):
        is_stranded = agent.is_hosted and not has_a_stand_in
        effect = ", and cannot run until it is given another model" if is_stranded else ""
        found.append(f"The agent {agent.name} of {agent.workspace.name} uses it{effect}.")
    return found + _conversations_with(saved)


def _conversations_with(saved: SavedModel) -> list[str]:
    using = Conversation.objects.filter(model=saved.name, workspace__removed_at=None)
    if not (titles := [f"“{each}”" for each in using.only("title").order_by("-created_at")]):
        return []
    environment = from_environment()
    if environment and environment.name == saved.name:
        effect = "will use the environment's model of the same name"
    else:
        effect = "cannot go on until someone chooses another model there"
    return [f"The {count(len(titles), 'conversation')} that chose it {effect}: {some(titles)}."]


def of_mcp_server(server: McpServer) -> list[str]:
    tools = {tool.name for tool in server.tools.all()}
    found = [
        f"The workspace {workspace.name} loses {some(granted)}."
        for workspace in Workspace.objects.filter(removed_at=None)
        if (granted := [name for name in workspace.grants if name in tools])
    ]
    return found + _runbooks(
        SavedRunbook.objects.filter(workspace__removed_at=None),
        lambda saved: any(step.tool in tools for step in steps_of(saved)),
        "uses one of its tools, and will not start without it",
    )


def of_member(member: Membership) -> list[str]:
    workspace, user = member.workspace, member.user
    found = []
    for receiver in workspace.receivers.filter(user=user):
        if receiver.channel == Channel.EMAIL:
            found.append(f"Notifications to {receiver.label} end.")
        elif not user.is_superuser:
            found.append(f"The webhook to {receiver.label}, which they added, stops.")
    own_runs = workspace.runs.filter(started_by=user.username)
    return found + _active(own_runs, "These runs of theirs go on:")


def of_admin_role(user: User) -> list[str]:
    invitations = Invitation.objects.filter(inviter=user, expires_at__gt=timezone.now()).count()
    found = (
        [f"{count(invitations, 'invitation')} of theirs will be withdrawn."] if invitations else []
    )
    elsewhere = Receiver.objects.filter(user=user).exclude(workspace__memberships__user=user)
    return found + [f"Notifications by {receiver} stop." for receiver in elsewhere]


def of_account(user: User) -> list[str]:
    found = [f"The API token {token} is revoked." for token in Token.objects.filter(user=user)]
    found += of_admin_role(user)
    for member in Membership.objects.filter(user=user).select_related("workspace"):
        workspace = member.workspace
        found += [
            f"Notifications by {each} stop." for each in workspace.receivers.filter(user=user)
        ]
        others = workspace.memberships.filter(role=Role.OWNER, user__is_active=True)
        if member.role == Role.OWNER and not others.exclude(user=user).exists():
            found.append(f"The workspace {workspace.name} has no other owner.")
    return found


def of_workspace(workspace: Workspace) -> list[str]:
    removed_with_it: dict[str, Manager[Any]] = {
        "member": workspace.memberships,
        "runbook": workspace.runbooks,
        "trigger": workspace.triggers,
        "connection": workspace.connections,
        "secret": workspace.secrets,
        "receiver": workspace.receivers,
    }
    counts = [count(n, noun) for noun, rows in removed_with_it.items() if (n := rows.count())]
    return [f"It has {', '.join(counts)}."] if counts else []


def _runbooks(
    library: Iterable[SavedRunbook], depends: Callable[[SavedRunbook], bool], how: str
) -> list[str]:
    found = []
    for saved in filter(depends, library):
        found.append(f"The runbook “{saved.name}” {how}.")
        found += [
            f"The trigger `{trigger.name}` starts “{saved.name}”."
            for trigger in saved.triggers.all()
        ]
    return found


def _active(runs: QuerySet[Run], beginning: str) -> list[str]:
    titles = runs.exclude(status__in=FINAL).order_by("created_at").values_list("title", flat=True)
    return [f"{beginning} {some([f'“{title}”' for title in titles])}."] if titles else []
