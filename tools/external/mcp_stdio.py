"""An MCP server's program: its sandbox, its network and its limits."""

import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from tools.context import Context
from tools.core.text import from_terminal
from tools.external.mcp import Server
from tools.launch import environment, networks, owners_proxies
from tools.launch.mounts import View
from tools.launch.specs import spec_for
from tools.launch.toolchains import named_program
from tools.network.gateway import Gateway
from tools.network.namespaces import PrivateNetwork
from tools.network.permits import Permit, Reach
from tools.sandbox.base import Bind, Spec
from tools.sandbox.limits import UsageMonitor

_NOTE_PID = 'echo $$ >"$0"; exec "$@"'  # the library does not say which process it started
_LONGEST_LOG = 1_000_000
_SHOWN_OF_LOG = 3000


class Program:
    """Its /tmp and HOME are in the context's scratch folder, which no command may share."""

    def __init__(self, server: Server, context: Context, *, writable: bool) -> None:
        self.server, self.context, self.writable = server, context, writable
        self.permit = Permit(Reach())
        self._log, self._pid_file = context.scratch / "log", context.scratch / "pid"
        self._pid = 0
        context.scratch.mkdir(parents=True, exist_ok=True)
        self._log.touch()
        self._monitor = UsageMonitor(context.limits, context.scratch)

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        from mcp import StdioServerParameters
        from mcp.client.stdio import stdio_client

        with ExitStack() as resources:
            spec = self._with_its_network(self._spec(), resources)
            line = self.context.sandbox.command_line(spec, resources)
            started = StdioServerParameters(
                command="/bin/sh",
                args=["-c", _NOTE_PID, str(self._pid_file), *line.words],
                env=dict(line.variables),
                cwd=self.context.root,
            )
            log = resources.enter_context(self._log.open("a"))
            async with stdio_client(started, log) as streams:
                yield streams

    def note_started(self) -> None:
        """Call this once it has answered."""
        self._pid = int(self._pid_file.read_text())

    def set_writable(self, writable: bool) -> bool:
        """Let it change the workspace, or stop it from doing so. Return whether that worked."""
        if writable != self.writable:
            paths = self.context.workspace_paths
            workspace = Bind(paths.root, paths.seen_at, writable)
            if not self.context.sandbox.remount(self._pid, workspace):
                return False
            self.writable = writable
        return True

    def last_words(self) -> str:
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _SHOWN_OF_LOG, 0))
            return self.context.redactor.redact_fragment(from_terminal(log.read())).strip()
        return ""

    @property
    def has_exited(self) -> bool:
        return not psutil.pid_exists(self._pid)

    def breach(self) -> str:
        """Say which limit it has passed, if any. This also keeps its log short."""
        with suppress(psutil.Error, OSError):
            if self._log.stat().st_size > _LONGEST_LOG:
                os.truncate(self._log, 0)
            head = psutil.Process(self._pid)
            breach = self._monitor.breach([head, *head.children(recursive=True)])
            return breach.replace("Stopped:", "The server was stopped:")
        return ""

    def _spec(self) -> Spec:
        """The server gets the sandbox of a command, and the paths that its admin named."""
        server, context = self.server, self.context
        command, shown = named_program(server.command, context.workspace_paths)
        workspace = Bind.in_place(context.root, writable=self.writable)
        masked = tuple(context.secret_files.to_mask())
        view = View(workspace, masked, server.network, settings=shown)
        own = environment.variables(context, project_programs=False) | server.variables
        return spec_for(command, context, view, own)

    def _with_its_network(self, spec: Spec, resources: ExitStack) -> Spec:
        """It never joins the loopback of a draft's background processes."""
        context = self.context
        if (hosts := self.server.reach_in(context)) is None:
            return spec
        assert context.listed
        proxies = owners_proxies.for_programs([os.path.basename(self.server.command[0])])
        self.permit.reach = Reach(hosts, helix=context.listed.helix, proxies=proxies)
        network = resources.enter_context(PrivateNetwork(context.sandbox))
        gateway = resources.enter_context(Gateway(network))
        gateway.admit(self.permit)
        return networks.behind(gateway, replace(spec, network=network.namespaces), context.scratch)


def sight_of(server: Server, context: Context) -> object:
    """What a sandbox is built from. A running one cannot follow when any of this changes."""
    if server.url:
        return None
    # Replacing a secret file takes its mask off, and a new file may get the old one's inode.
    masked = [(path, _stamp(path)) for path in context.secret_files.to_mask()]
    return (
        masked,
        context.root.stat().st_ino,
        context.workspace_paths.mounts,
        server.reach_in(context),
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_ctime_ns
    return None
