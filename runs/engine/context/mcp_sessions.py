"""The rows of MCP sessions: which keeper holds each, or why it ended."""

import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import IntegrityError
from django.db.models import QuerySet

from runs.data import storage
from runs.keeper import liveness
from runs.models import McpSession, statements
from tools.core.errors import ToolError
from tools.core.tree import remove

MOVED = "The conversation went on with another worker."
_LOST = "Helix stopped unexpectedly."
_LIVE = statements.Query(
    lambda: live().values_list("keeper", "conversation", "server", "machine", "expires_at")
)


def live() -> QuerySet[McpSession]:
    return McpSession.objects.filter(expires_at__isnull=False)


@dataclass(frozen=True)
class Row:
    """One keeper's claim on a conversation's session with a server."""

    keeper: str
    conversation: str
    server: str

    @property
    def scratch(self) -> Path:
        return storage.scratch_folder(f"{self.keeper}-{self.conversation}-{self.server}")

    def begin(self) -> str:
        """Take the row. Return why the session before this one ended, if there was one."""
        own = {
            "keeper": self.keeper,
            "machine": socket.gethostname(),
            "expires_at": liveness.expiry(),
        }
        try:
            earlier, is_first = McpSession.objects.get_or_create(
                conversation_id=self.conversation, server_id=self.server, defaults=own
            )
        except IntegrityError:
            raise ToolError("Its MCP server has been removed.") from None
        if is_first:
            return ""
        McpSession.objects.filter(pk=earlier.pk).update(**own, reason="")
        return earlier.reason or (_LOST if earlier.keeper == self.keeper else MOVED)

    def is_held(self) -> bool:
        return self._held().exists()

    def end(self, reason: str) -> None:
        """With no reason, there is nothing to tell the next call."""
        if reason:
            self._held().update(expires_at=None, reason=reason)
        else:
            self._held().delete()

    def _held(self) -> QuerySet[McpSession]:
        return live().filter(keeper=self.keeper, conversation=self.conversation, server=self.server)


def renew(keeper: str, keys: Collection[tuple[str, str]]) -> None:
    """Renew those of a keeper's leases that are due. Each key is a conversation and a server."""
    due = liveness.expiry() - timedelta(seconds=settings.HELIX_LEASE_SECONDS / 4)
    rows = live().filter(keeper=keeper, expires_at__lt=due)
    if ids := [row.pk for row in rows if (row.conversation_id, row.server_id) in keys]:
        rows.filter(pk__in=ids).update(expires_at=liveness.expiry())


def mark_the_lost() -> None:
    for keeper, conversation, server, machine, expires_at in _LIVE.rows():
        if liveness.is_lost(keeper, machine, expires_at):
            row = Row(keeper, conversation, server)
            row.end(_LOST)
            remove(row.scratch)
