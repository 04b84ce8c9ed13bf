"""One background process, from its start to its end, on a thread of its own."""

import logging
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import psutil
from django.db import connection

from runs.data import storage
from runs.engine.drafts import processes
from runs.engine.state.call_fields import as_host_records
from runs.errors import DATABASE_TROUBLE
from runs.models import ProcessStatus
from tools.background import Launch
from tools.core.text import storable
from tools.core.tree import remove
from tools.launch import networks
from tools.network import socket_table
from tools.network.gateway import Gateway
from tools.network.namespaces import NoPrivateNetwork, PrivateNetwork
from tools.network.permits import Permit, Reach
from tools.sandbox.base import Sandbox, Spec
from tools.sandbox.limits import UsageMonitor
from tools.sandbox.output import Output
from tools.sandbox.process import TICK_SECONDS, DidNotStart, Process
from tools.secrets.redaction import Redactor

logger = logging.getLogger(__name__)

_SLOWEST_LOOK_SECONDS = 1.0  # finding a process's descendants means reading all of /proc
_MOST_PORTS = 20


class Kept(threading.Thread):
    grace_seconds = 3  # between SIGINT and SIGKILL

    def __init__(
        self, launch: Launch, sandbox: Sandbox, network: PrivateNetwork, gateway: Gateway
    ) -> None:
        super().__init__(name=f"process {launch.name}", daemon=True)
        self.launch, self.sandbox = launch, sandbox
        self.network, self.gateway = network, gateway
        self.scratch = storage.scratch_folder(launch.key)
        self.permit = Permit(launch.reach or Reach())
        self.output = Output(Redactor(launch.redacted))
        self.listening: dict[int, str] = {}  # its ports, each with an address that reaches it
        self.ending: tuple[ProcessStatus, str] | None = None  # set when it is told to stop
        self._process: Process | None = None
        self._stored: dict[str, Any] = {"ports": [], "hosts": []}
        self._shown = 0

    def stop(self, reason: str, status: ProcessStatus = ProcessStatus.STOPPED) -> None:
        self.ending = self.ending or (status, reason)

    @property
    def latest_output(self) -> str:
        return storable(self.output.latest())

    def family(self) -> list[psutil.Process]:
        """Its program and all that this has started."""
        return self._process.descendants() if self._process else []

    def ports_now(self) -> dict[int, str]:
        self.listening = dict(sorted(socket_table.listening(self._pids()).items())[:_MOST_PORTS])
        return self.listening

    def facts(self) -> dict[str, Any]:
        """The columns of its row that change while it runs."""
        redact = self.output.redactor.redact
        tried = {redact(host): allowed for host, allowed in dict(self.permit.tried).items()}
        return {"ports": list(self.listening), "hosts": as_host_records(tried)}

    def run(self) -> None:
        exit_code = None
        try:
            exit_code = self._run_in_its_sandbox()
        except (OSError, DidNotStart, NoPrivateNetwork) as error:
            self.stop(storable(f"Its sandbox failed: {error}"))
        finally:
            self.gateway.dismiss(self.permit)
            self.listening = {}
            self._record_end(exit_code)
            connection.close()

    def _pids(self) -> list[int]:
        return [each.pid for each in self.family()]

    def _spec(self) -> Spec:
        spec = replace(self.launch.spec, network=self.network.namespaces)
        if self.launch.reach:
            spec = networks.behind(self.gateway, spec, self.scratch)
            self.gateway.admit(self.permit, self._pids)
        return spec

    def _surroundings(self) -> AbstractContextManager[None]:
        """Whatever else has to be there for as long as the program runs."""
        return nullcontext()

    def _tend(self) -> None:
        """Called at every tick while the program runs."""

    def _run_in_its_sandbox(self) -> int:
        with self._surroundings(), self.sandbox.start(self._spec()) as process:
            process.on_output = self.output.add
            self._process = process
            self._watch(process)
            if self.ending:
                process.interrupt()
                deadline = time.monotonic() + self.grace_seconds
                while time.monotonic() < deadline and not process.ends_within(TICK_SECONDS):
                    pass
            process.read_the_rest()
        if not self.ending:
            process.require_started()
        return process.exit_code

    def _watch(self, process: Process) -> None:
        """Return when it has ended, or has to be stopped."""
        monitor = UsageMonitor(self.launch.limits, self.scratch)
        next_look, pause = 0.0, TICK_SECONDS
        while not self.ending and not process.ends_within(TICK_SECONDS):
            self._tend()
            if self.output.total != self._shown:
                self._shown = self.output.total
                storage.write_live(self.launch.key, "output", self.latest_output)
            if time.monotonic() < next_look:
                continue
            pause = min(pause * 1.2, _SLOWEST_LOOK_SECONDS)
            next_look = time.monotonic() + pause
            if breach := monitor.breach(process.descendants()):
                self.stop(breach.removeprefix("Stopped: ").capitalize())
            self.ports_now()
            self._record_changes()

    def _record_changes(self) -> None:
        if (facts := self.facts()) == self._stored:
            return
        try:
            processes.update(self.launch.key, **facts)
            self._stored = facts
        except DATABASE_TROUBLE as error:  # it is tried again at the next look
            logger.error("The database failed: %s", error)
        finally:
            connection.close()

    def _record_end(self, exit_code: int | None) -> None:
        """If this fails, its lease runs out, and it is marked as lost."""
        status, reason = self.ending or (ProcessStatus.EXITED, "")
        try:
            processes.end(
                self.launch.key,
                status,
                reason=reason,
                exit_code=exit_code if status == ProcessStatus.EXITED else None,
                output=self.latest_output,
                hosts=self.facts()["hosts"],
            )
        except DATABASE_TROUBLE as error:
            logger.error("The database failed: %s", error)
        remove(self.scratch)
