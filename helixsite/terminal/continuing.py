"""`helix run --continue`: going on with the user's last conversation in a workspace."""

from collections.abc import Mapping
from typing import Any

import click

from helix_operator.client import Client
from helix_operator.shapes import FINAL, Run, Workspace
from helixsite.terminal.screen import Screen
from helixsite.terminal.text import line, one_line

_OF_THE_CONVERSATION = ("autonomy", "model", "effort")
_CHOSEN_BY_THE_AGENT = ("model", "hosted")  # any other planner of a goal is a plug-in's


def go_on(client: Client, screen: Screen, workspace: Workspace, request: Mapping[str, Any]) -> Run:
    """Return the run to follow. If the request has no work, that is the last run itself."""
    last = client.last_run(workspace.id)
    if last is None:
        raise click.UsageError(
            one_line(f"You have started nothing in {workspace.name} yet. Leave out --continue.")
        )
    conversation = client.get_conversation(last.conversation)
    work = dict(request)
    if work.pop("draft", False) and not conversation.draft:
        raise click.UsageError("That conversation works in place. Leave out --draft or --continue.")
    if settings := {key: work.pop(key) for key in _OF_THE_CONVERSATION if key in work}:
        client.update_conversation(conversation.id, **settings)
    screen.show(line((f"Continuing “{conversation.title}”", "dim")))
    if not work:
        return last
    # A runbook's fixed steps read no message, so behind one the goal is queued as a run.
    if "goal" in work and last.goal:
        if last.status not in FINAL:
            if work.get("agent", last.agent) != last.agent:
                raise click.UsageError(
                    "Its last run has not ended, so the agent cannot change. Leave out --agent."
                )
            screen.notice("Its last run has not ended, so that run gets your text as a message.")
            return client.send_message(last, work["goal"], work.get("attachments", ()))
        if last.planner not in _CHOSEN_BY_THE_AGENT:
            work["planner"] = last.planner
    return client.start(**work, conversation=conversation.id)
