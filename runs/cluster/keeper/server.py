"""The keeper's socket, and its regular look at what it keeps."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone
from pydantic_core import to_jsonable_python

from runs.cluster.keeper.agents import Agents
from runs.cluster.keeper.kept import Kept
from runs.cluster.keeper.kept_agent import KeptAgent
from runs.cluster.keeper.sessions import Sessions
from runs.data import storage
from runs.engine.context.tool_context import sandbox
from runs.engine.drafts import processes
from runs.errors import DATABASE_TROUBLE
from runs.keeper import liveness, protocol, remote
from runs.keeper.protocol import Hosting, Request
from runs.models import Call, Draft, DraftStatus, Event, Process, ProcessStatus
from runs.models.process import IDLE, SHUT_DOWN
from runs.planners.model.settings import named_model
from tools.background import Launch, ProcessState, SharedLoopback
from tools.core.errors import Interrupted, ToolError
from tools.core.text import suggest
from tools.network import relay
from tools.network.gateway import Gateway
from tools.network.namespaces import PrivateNetwork

logger = logging.getLogger(__name__)

MOST_PER_DRAFT = 8
_LOOK_SECONDS = 0.5
_STOP_SECONDS = 15


@dataclass
class _Loopback:
    """The private network of one draft. It lasts for as long as it has a process."""

    network: PrivateNetwork
    gateway: Gateway
    kept: list[Kept] = field(default_factory=list)
    used_at: float = field(default_factory=time.monotonic)

    @property
    def alive(self) -> list[Kept]:
        return [each for each in self.kept if each.is_alive()]


class Keeper:
    """It serves from its creation until `close`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._loopbacks: dict[str, _Loopback] = {}
        self._sessions = Sessions(name)
        self._agents = Agents()
        self._lock = threading.Lock()  # for adding and removing loopbacks and processes
        self._closing = threading.Event()
        self._next_renewal = 0.0
        self._path = protocol.socket_of(name)
        self._path.unlink(missing_ok=True)
        self._listeners = [
            socket.create_server(str(self._path), family=socket.AF_UNIX, backlog=1024)
        ]
        self.address = self._listen_for_other_machines()
        jobs: list[Callable[[], None]] = [partial(self._accept, each) for each in self._listeners]
        jobs.append(self._look_regularly)
        self._threads = [threading.Thread(target=job, name="keeper", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        with self._lock:
            self._closing.set()
        for listener in self._listeners:
            relay.hang_up(listener)
        for thread in self._threads:
            thread.join()
        everything = [each for loopback in self._loopbacks.values() for each in loopback.kept]
        for each in everything:
            each.stop(SHUT_DOWN)
        self._sessions.close()
        for each in everything:
            each.join(_STOP_SECONDS)
        self._release_empty_loopbacks()
        for listener in self._listeners:
            listener.close()
        self._path.unlink(missing_ok=True)

    def _listen_for_other_machines(self) -> str:
        """Return the address, if there is one. Runs do not need it, so a failure is only logged."""
        if not settings.HELIX_KEEPER_ADDRESS:
            return ""
        try:
            listener, address = remote.listen(settings.HELIX_KEEPER_ADDRESS)
        except OSError as error:
            logger.error("HELIX_KEEPER_ADDRESS cannot be used: %s", error)
            return ""
        storage.note_own_port(listener.getsockname()[1])
        self._listeners.append(listener)
        return address

    def _accept(self, listener: socket.socket) -> None:
        while not self._closing.is_set():
            try:
                client, _ = listener.accept()
            except OSError:  # it is closing, or out of descriptors for now
                self._closing.wait(_LOOK_SECONDS)
            else:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            if client.family == socket.AF_UNIX:
                request = Request.model_validate(protocol.receive(client))
            else:
                request = remote.read_request(client)
            if loopback := self._loopbacks.get(request.draft):
                loopback.used_at = time.monotonic()
            try:
                if request.action == "connect":
                    self._connect(client, loopback, request.port)
                else:
                    answer = self._answer(request, client)
                    protocol.send(client, {"answer": to_jsonable_python(answer)})
            except (ToolError, *DATABASE_TROUBLE) as error:
                protocol.send(client, {"error": str(error)})
            finally:
                connection.close()

    def _answer(self, request: Request, client: socket.socket) -> Any:
        match request.action:
            case "call":
                assert request.call
                return self._sessions.call(request.call, partial(_require_waiting, client))
            case "loopback":
                return self._shared_loopback(request.draft)
            case "was_started":
                with self._lock:  # a driver that has died may have a start under way
                    return Process.objects.filter(pk=request.name).exists()
            case "start":
                assert request.launch
                return self._start(request.draft, request.launch, request.hosting)
            case "listen":
                assert request.instructions
                return self._agents.listen(request.name, request.instructions)
            case "stop":
                if kept := self._find(request.draft, request.name):
                    kept.stop("The agent stopped it.")
                    kept.join(_STOP_SECONDS)
        return self._state_of(request.draft, request.name)

    def _alive_in(self, draft_id: str) -> list[Kept]:
        loopback = self._loopbacks.get(draft_id)
        return loopback.alive if loopback else []

    def _find(self, draft_id: str, name: str) -> Kept | None:
        return next((each for each in self._alive_in(draft_id) if each.launch.name == name), None)

    def _shared_loopback(self, draft_id: str) -> SharedLoopback | None:
        alive = self._alive_in(draft_id)
        if not alive or not alive[0].network.is_usable:
            return None
        ports = tuple(port for each in alive for port in each.listening)
        names = tuple(each.launch.name for each in alive)
        return SharedLoopback(alive[0].network.namespaces, ports, names)

    def _connect(self, client: socket.socket, loopback: _Loopback | None, port: int) -> None:
        """Only a port of a process is reached, and never one of the gateway."""
        alive = loopback.alive if loopback else []
        known = (each.listening.get(port) for each in alive)
        looked_up = (each.ports_now().get(port) for each in alive)
        address = next(filter(None, known), None) or next(filter(None, looked_up), None)
        server = loopback.network.connect(port, address) if loopback and address else None
        protocol.send(client, {"answer": server is not None})
        if server:
            with server:
                relay.both_ways(client, server)

    def _start(self, draft_id: str, launch: Launch, hosting: Hosting | None) -> None:
        if hosting:
            self._agents.make_way()
        with self._lock:
            if Process.objects.filter(pk=launch.key).exists():
                return
            self._require_room(draft_id, launch.name)
            if draft_id not in self._loopbacks:
                network = PrivateNetwork(sandbox())
                self._loopbacks[draft_id] = _Loopback(network, Gateway(network))
            loopback = self._loopbacks[draft_id]
            kept = _keep(launch, hosting, loopback)
            # The row comes first, so that no process ever runs unknown to anyone.
            processes.add(
                Process(
                    call=Call.objects.get(pk=launch.key),
                    draft_id=draft_id,
                    name=launch.name,
                    command=launch.command,
                    is_told=hosting is not None,  # its own run sees to its end
                    keeper=self.name,
                    machine=socket.gethostname(),
                    address=self.address,
                    expires_at=liveness.expiry(),
                )
            )
            kept.start()
            if isinstance(kept, KeptAgent):
                self._agents.add(kept)
            loopback.kept = [*loopback.alive, kept]

    def _require_room(self, draft_id: str, name: str) -> None:
        if self._closing.is_set():
            raise ToolError("Helix is shutting down, so nothing was started.")
        names = list(processes.running().filter(draft=draft_id).values_list("name", flat=True))
        if name in names:
            raise ToolError(f"{name} is already running. Stop it first, or choose another name.")
        if len(names) >= MOST_PER_DRAFT:
            raise ToolError(f"A draft may have {MOST_PER_DRAFT} processes at once. Stop one first.")

    def _state_of(self, draft_id: str, name: str) -> ProcessState:
        kept = self._find(draft_id, name)
        rows = Process.objects.filter(draft=draft_id)
        if (row := rows.filter(name=name).last()) is None:
            known = set(rows.values_list("name", flat=True))
            raise ToolError(f"There is no process named {name[:60]!r}. {suggest(name, known)}")
        is_running = row.status == ProcessStatus.RUNNING
        if not is_running:
            processes.note_as_told([row])
        elif kept:
            row.output, row.hosts = kept.latest_output, kept.facts()["hosts"]
        hosts = {each["host"]: each["allowed"] for each in row.hosts}
        return ProcessState(
            name, is_running, row.summary, row.output, row.exit_code, tuple(row.ports), hosts
        )

    def _look_regularly(self) -> None:
        while not self._closing.wait(_LOOK_SECONDS):
            try:
                self._sessions.look()
                self._agents.look()
                if self._loopbacks:
                    self._look()
            except DATABASE_TROUBLE as error:
                logger.error("The database failed: %s", error)
                connection.close()
        connection.close()

    def _look(self) -> None:
        """Renew the leases, and stop the processes that are no longer wanted."""
        self._release_empty_loopbacks()
        alive = {draft: loopback.alive for draft, loopback in dict(self._loopbacks).items()}
        own = processes.running().filter(
            pk__in=[k.launch.key for each in alive.values() for k in each]
        )
        if time.monotonic() >= self._next_renewal:
            own.update(expires_at=liveness.expiry())
            self._next_renewal = time.monotonic() + settings.HELIX_LEASE_SECONDS / 4
        reasons = dict(own.values_list("pk", "reason"))
        is_open = Draft.objects.filter(pk__in=alive, status=DraftStatus.OPEN)
        open_drafts = set(is_open.values_list("pk", flat=True))
        for draft_id, kept in alive.items():
            for_all = (
                "Its draft has ended." if draft_id not in open_drafts else self._idleness(draft_id)
            )
            for each in kept:
                # It was given up while this keeper was frozen, or its network has broken.
                if each.launch.key not in reasons or not each.network.is_usable:
                    each.stop("", ProcessStatus.LOST)
                elif reason := reasons[each.launch.key] or for_all:
                    each.stop(reason)

    def _idleness(self, draft_id: str) -> str:
        """Return a reason to stop if no call, preview or person has used the draft for too long."""
        loopback, limit = self._loopbacks[draft_id], settings.HELIX_PROCESS_IDLE_SECONDS
        if time.monotonic() - loopback.used_at < limit:
            return ""
        since = timezone.now() - timedelta(seconds=limit)
        recent = Event.objects.filter(run__draft=draft_id, at__gt=since).exclude(type="process")
        if last := recent.order_by("at").values_list("at", flat=True).last():
            loopback.used_at = time.monotonic() - (timezone.now() - last).total_seconds()
            return ""
        return IDLE

    def _release_empty_loopbacks(self) -> None:
        with self._lock:
            for draft_id, loopback in list(self._loopbacks.items()):
                if not loopback.alive:
                    del self._loopbacks[draft_id]
                    loopback.gateway.close()
                    loopback.network.close()


def _keep(launch: Launch, hosting: Hosting | None, loopback: _Loopback) -> Kept:
    if hosting is None:
        return Kept(launch, sandbox(), loopback.network, loopback.gateway)
    if (model := named_model(hosting.model)) is None:
        raise ToolError(f"The model {hosting.model} is no longer set up.")
    return KeptAgent(launch, sandbox(), loopback.network, loopback.gateway, hosting, model)


def _require_waiting(client: socket.socket) -> None:
    if protocol.is_readable(client):
        raise Interrupted(protocol.HUNG_UP)
