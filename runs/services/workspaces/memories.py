"""Reading, writing and deleting memories. Not even an admin can see a user's private memories."""

from django.db.models import QuerySet

from runs import locks
from runs.engine.context import memories
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid, NotFound
from runs.models import Memory, MemoryKind, Role, Workspace
from runs.services.access import Actor, find
from runs.services.versions import Version, require_unchanged
from runs.shapes import validation


def listing(*, actor: Actor, workspace_id: str) -> QuerySet[Memory]:
    return memories.within_reach(find(actor, Workspace, workspace_id).pk, actor.user.pk)


def search(*, actor: Actor, workspace_id: str, query: str = "") -> list[Memory]:
    """Return the best matches first, as a run would recall them, or the newest without a query."""
    found = memories.newest(listing(actor=actor, workspace_id=workspace_id).select_related("run"))
    return memories.ranked(found, query, 100) if query.strip() else found


def add(
    *, actor: Actor, workspace_id: str, text: str, kind: str = "fact", scope: str = "workspace"
) -> Memory:
    workspace = find(actor, Workspace, workspace_id, Role.OPERATOR)
    if scope not in ("workspace", "user"):
        raise Invalid("scope", "Choose workspace or user.")
    return _write(
        Memory(workspace=workspace, user=actor.user if scope == "user" else None), text, kind
    )


def edit(
    *,
    actor: Actor,
    memory_id: str,
    text: str | None = None,
    kind: str | None = None,
    expected: Version | None = None,
) -> Memory:
    memory = find_memory(actor, memory_id)
    return _write(memory, memory.text if text is None else text, kind or memory.kind, expected)


def remove(*, actor: Actor, memory_id: str) -> Memory:
    memory = find_memory(actor, memory_id)
    Memory.objects.filter(pk=memory.pk).delete()
    return memory


def find_memory(actor: Actor, memory_id: str) -> Memory:
    if find(actor, Memory, memory_id).user_id not in (None, actor.user.pk):
        raise NotFound(f"There is no memory {memory_id[:40]!r}.")
    return find(actor, Memory, memory_id, Role.OPERATOR)


def _write(memory: Memory, text: str, kind: str, expected: Version | None = None) -> Memory:
    text = validation.text("text", text.strip(), limit=memories.LONGEST_MEMORY)
    memory.text = context_for(memory.workspace).redactor.redact(text)
    memory.kind = validation.one_of("kind", kind, MemoryKind)
    with locks.workspace(memory.workspace_id):
        require_unchanged(expected)
        memory.save()
    return memory
