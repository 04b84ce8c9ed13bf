"""One conversation's session with one MCP server: starting it, calling it and ending it."""

import logging
import time
from dataclasses import replace

from django.conf import settings
from django.db import connection

from runs.data import vault
from runs.engine.context import mcp_sessions
from runs.engine.context.tool_context import context_for
from runs.errors import DATABASE_TROUBLE
from runs.keeper.protocol import McpCall
from runs.models import Draft, DraftStatus, McpServer, Run
from tools.context import Context
from tools.core.errors import Interrupted, ToolError
from tools.core.text import failure
from tools.core.tree import remove
from tools.external.mcp import Answer, Offer, Server
from tools.external.mcp_session import Checkpoint, Failed, Session
from tools.external.mcp_stdio import sight_of

logger = logging.getLogger(__name__)

_EXITED = "The server exited, or no longer answered in that session."
_DESCRIBED_DIFFERENTLY = (
    "Its server now describes this tool differently, so it did not run. "
    "An admin has to grant it again."
)


class Slot:
    def __init__(self, keeper: str, conversation: str, server: str) -> None:
        self.key = (conversation, server)
        self.row = mcp_sessions.Row(keeper, conversation, server)
        self.session: Session | None = None
        self.is_busy = False
        self.used_at = time.monotonic()
        self.interruption: tuple[Session | None, str] = (None, "")  # which to stop at once, and why
        self._sealed = ""  # the server's settings that the session began with
        self._draft: str | None = None  # the one that its program sees
        self._sight: object = None
        self._loss = ("", "")  # the session's first call, and why the session before it ended
        self._has_state = False  # whether a call has been sent

    def call(self, run: Run, asked: McpCall, caller_waits: Checkpoint) -> Answer:
        def checkpoint() -> None:
            caller_waits()
            session, reason = self.interruption
            if reason and session is self.session:
                raise Interrupted(reason)

        try:
            offers = self._prepare(run, asked, checkpoint)
        except (Failed, Interrupted) as error:
            answer = Answer(str(error))
            if self.session:
                answer = self.session.with_hosts(answer)
            self.end(self._why_stopped())
        except OSError as error:
            answer = Answer(failure(error))
        else:
            if asked.digest in [each.digest for each in offers]:
                answer = self._send(asked, checkpoint)
            else:
                answer = Answer(_DESCRIBED_DIFFERENTLY, offers=offers)
        finally:
            self.used_at = time.monotonic()
            if self.session:  # between calls, nothing would record what it changes
                self.session.set_writable(False)
        return answer

    def reason_to_end(self) -> str:
        sealed = McpServer.objects.filter(pk=self.row.server).values_list("sealed", flat=True)
        if sealed.first() != self._sealed:
            return "The server's settings were changed."
        if not self.row.is_held():
            return mcp_sessions.MOVED
        if (
            self._draft
            and not Draft.objects.filter(pk=self._draft, status=DraftStatus.OPEN).exists()
        ):
            return "Its draft has ended."
        if self.session and self.session.has_ended:
            return _EXITED
        if time.monotonic() - self.used_at > settings.HELIX_PROCESS_IDLE_SECONDS:
            return "It was idle for too long."
        return ""

    def end(self, reason: str) -> None:
        if self.session is None:
            return
        self.session.close()
        self.session = None
        remove(self.row.scratch)
        try:
            # A session that was never called lost nothing, and has not told of the loss before it.
            self.row.end(reason if self._has_state else self._loss[1])
        except DATABASE_TROUBLE as error:  # its lease runs out, and it is marked as lost
            logger.error("The database failed: %s", error)

    def _why_stopped(self) -> str:
        session, reason = self.interruption
        return reason if session is self.session else "One of its calls was stopped part-way."

    def _prepare(self, run: Run, asked: McpCall, checkpoint: Checkpoint) -> list[Offer]:
        """See to it that there is a working session, and return its tools. Raises ToolError."""
        saved = McpServer.objects.filter(pk=self.row.server).first()
        if saved is None or not (unsealed := vault.unseal(saved.sealed)):
            raise ToolError("Its MCP server has been removed.")
        server = Server.model_validate_json(unsealed)
        context = replace(context_for(run.workspace, run), scratch=self.row.scratch)
        if server.reach_in(context) != asked.reach:
            raise ToolError("The hosts that its server reaches have just changed. Call it again.")
        draft, sight = run.draft_id if server.command else None, sight_of(server, context)
        if self.session and (reason := self._unfitness(draft, sight, writable=asked.writes)):
            self.end(reason)
        if self.session:
            connection.close()
            try:
                return self.session.offers(checkpoint)
            except Failed:  # the call has not been sent, so a new session can take it
                self.end(_EXITED)
        self._sealed, self._draft, self._sight = saved.sealed, draft, sight
        return self._start(server, context, asked).offers(checkpoint)

    def _unfitness(self, draft: str | None, sight: object, *, writable: bool) -> str:
        assert self.session
        if reason := self.reason_to_end():
            return reason
        if draft != self._draft:
            return "The conversation has moved to another copy of the workspace."
        if sight != self._sight:
            return "The workspace's secret files, mounts or network have changed."
        if not self.session.set_writable(writable):
            access = "writable" if writable else "read-only"
            return f"The workspace had to be {access} for this tool, which took a restart."
        return ""

    def _start(self, server: Server, context: Context, asked: McpCall) -> Session:
        self._loss, self._has_state = ("", self.row.begin()), False
        connection.close()
        remove(self.row.scratch)
        self.session = Session(server, context, writable=asked.writes)
        return self.session

    def _send(self, asked: McpCall, checkpoint: Checkpoint) -> Answer:
        session = self.session
        assert session
        if not self._has_state:
            self._loss, self._has_state = (asked.key, self._loss[1]), True
        try:
            answer = session.call(asked.tool, asked.args, checkpoint)
        except Interrupted as error:  # a server may ignore a request to cancel
            answer = Answer(str(error), interrupted=True)
            self.end(self._why_stopped())
        # The first call is told again if it is repeated, as its driver may have died meanwhile.
        first_call, reason = self._loss
        if reason and first_call == asked.key:
            remark = (
                f"[This call ran in a new session of the MCP server {session.server.name}, so the "
                f"state from earlier calls is gone. {reason}]"
            )
            answer = replace(answer, remark=remark)
        return session.with_hosts(answer)
