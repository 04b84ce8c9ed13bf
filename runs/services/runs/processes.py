"""Seeing and stopping a conversation's background processes."""

from django.db.models import Q, QuerySet

from runs.data import storage
from runs.engine.drafts import processes
from runs.errors import Conflict, NotFound
from runs.models import Conversation, Process, ProcessStatus, Role
from runs.services.access import Actor, find
from tools.core.text import storable

_ENDED_SHOWN = 8  # as many as can be lost at once


def of_conversation(*, actor: Actor, conversation_id: str) -> QuerySet[Process]:
    conversation = find(actor, Conversation, conversation_id)
    return Process.objects.filter(draft__conversation=conversation)


def latest_of(conversation: Conversation) -> list[Process]:
    """Return those that run, and the last few that have ended, in the order of their starts."""
    every = Process.objects.filter(draft__conversation=conversation)
    ended = every.exclude(status=ProcessStatus.RUNNING).order_by("-ended_at").values("pk")
    return list(every.filter(Q(status=ProcessStatus.RUNNING) | Q(pk__in=ended[:_ENDED_SHOWN])))


def output_of(process: Process) -> str:
    """Return its last lines, redacted."""
    is_running = process.status == ProcessStatus.RUNNING
    return storage.read_live(process.pk)[1] if is_running else process.output


def stop(*, actor: Actor, conversation_id: str, process_id: str) -> Process:
    """Ask its keeper to stop a process, which takes a moment."""
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    row = Process.objects.filter(draft__conversation=conversation, pk=storable(process_id))
    if (process := row.first()) is None:
        raise NotFound("The conversation has no such process.")
    if process.status_now != ProcessStatus.RUNNING:
        raise Conflict(process.summary)
    processes.ask_to_stop(row, f"{actor.name} stopped it.")
    return process
