"""Long-term memory: finding what is relevant, and the two tools with which a run uses it."""

from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, Literal

from django.db import connection
from django.db.models import Q, QuerySet
from pydantic import Field

from runs.engine.context import text_search
from runs.models import Call, Memory
from tools.base import Assessment, Effect
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.risk import Risk
from tools.registry import tool

LONGEST_MEMORY = 4000
_MOST_SEARCHED = 10_000


def within_reach(workspace_id: str, user_id: int | None) -> QuerySet[Memory]:
    """Return the workspace's shared memories and this user's own, but no other user's."""
    return Memory.objects.filter(Q(user=None) | Q(user=user_id), workspace=workspace_id)


def newest(memories: QuerySet[Memory]) -> list[Memory]:
    return list(memories.order_by("-created_at")[:_MOST_SEARCHED])


def ranked(memories: Sequence[Memory], query: str, limit: int) -> list[Memory]:
    """Return the memories that match the query, best first."""
    found = text_search.best_matches([memory.text for memory in memories], query, limit)
    return [memories[position] for position in found]


def as_lines(memories: Sequence[Memory]) -> str:
    return "\n".join(f"- ({memory.kind}) {memory.text}" for memory in memories)


def _assess(context: Context, scope: str, **_: object) -> Assessment:
    whose = "everyone's runs" if scope == "workspace" else "your later runs"
    return Assessment(Risk.WRITE, (f"It is kept, and {whose} in this workspace will be told it.",))


@tool(risk=Risk.WRITE, effect=Effect.IDEMPOTENT, predicate=_assess)
def remember(
    context: Context,
    text: Annotated[str, Field(pattern=r"\S", max_length=LONGEST_MEMORY)],
    kind: Literal["fact", "episode", "procedure"] = "fact",
    scope: Literal["workspace", "user"] = "workspace",
) -> str:
    """Keep something for later conversations in this workspace.

    Args:
        text: What to remember, in words that stand on their own.
        kind: A fact, an episode (what happened) or a procedure (how to do something).
        scope: For everyone in the workspace, or only for the user who started this run.
    """
    with closing(connection):
        run = Call.objects.select_related("run").get(pk=context.idempotency_key).run
        if scope == "user" and run.user_id is None:
            raise ToolError("This run has no user to remember it for.")
        fields = {
            "workspace_id": run.workspace_id,
            "user_id": run.user_id if scope == "user" else None,
            "kind": kind,
            "text": context.redactor.redact(text),
            "run": run,
        }
        Memory.objects.get_or_create(pk=context.idempotency_key, defaults=fields)
    return "Remembered."


@tool(risk=Risk.SAFE, effect=Effect.NONE)
def recall(context: Context, query: Annotated[str, Field(max_length=2000)]) -> str:
    """Search what was remembered in this workspace.

    Args:
        query: Words to look for.
    """
    with closing(connection):
        run = Call.objects.select_related("run").get(pk=context.idempotency_key).run
        memories = newest(within_reach(run.workspace_id, run.user_id))
    return as_lines(ranked(memories, query, 10)) or "Nothing that was remembered matches."
