"""The gateway of one private network: what listens inside it, and who may use that.

A program that follows the proxy variables names each host to the proxy. For one that does not, the
gateway listens where that program will connect: at a listed address itself, or at the address that
its name server gives for a listed name. Anything else has nowhere to go.
"""

import ipaddress
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import h11

from tools.core import hosts
from tools.network import names, outside, proxy, relay, socket_table
from tools.network.namespaces import NoPrivateNetwork, PrivateNetwork
from tools.network.permits import (
    Destination,
    NotAllowed,
    Permit,
    Reach,
    as_address,
    is_loopback,
    ports_for,
)

OWN_ADDRESS = "127.0.0.53"  # of the proxy and the name server
_FIRST_STAND_IN = ipaddress.IPv4Address("127.64.0.1")
_MOST_NAMES = 100
MOST_CONNECTIONS = 512  # at once; a further one is closed
_PAUSE_SECONDS = 0.05
# ssh, HTTP, HTTPS, MySQL, PostgreSQL, Redis and MongoDB, for a host that is listed with no port.
_USUAL_PORTS = (22, 80, 443, 3306, 5432, 6379, 27017)
# SQL Server, AMQP, Kubernetes, other HTTP, Kafka, Elasticsearch and git. A command's own server
# might want one of these, so they are not taken on the loopback.
_FURTHER_PORTS = (1433, 5672, 6443, 8080, 8443, 9092, 9200, 9418)
_PROXY_VARIABLES = (
    *("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
    # These override a proxy in the host's package settings.
    *("PIP_PROXY", "npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY"),
)


@dataclass(frozen=True, eq=False)
class _User:
    permit: Permit
    pids: Callable[[], Sequence[int]] | None  # None if it is alone in the network


class Gateway:
    """It serves from its creation until `close`, which also ends every connection."""

    def __init__(
        self,
        network: PrivateNetwork,
        connect_to_process: Callable[[int], socket.socket | None] = lambda port: None,
    ) -> None:
        """`connect_to_process` reaches a background process's port, in another network."""
        self._network, self._connect_to_process = network, connect_to_process
        self._users: list[_User] = []
        self._stand_ins: dict[str, str] = {}  # names, with their addresses inside
        self._direct: set[Destination] = set()  # where it listens in place of a host
        self._connections: dict[socket.socket, _User | None] = {}
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        self._lock = threading.RLock()
        self._is_closed = False
        self._selector = selectors.EpollSelector()
        self._bell = os.eventfd(0)
        self._selector.register(self._bell, selectors.EVENT_READ)
        try:
            self._proxy_port = self._listen(OWN_ADDRESS, 0, self._serve_as_proxy)
            name_server = network.bind(OWN_ADDRESS, 53, socket.SOCK_DGRAM)
        except (OSError, NoPrivateNetwork):
            self._close_listeners()
            raise
        name_server.setblocking(False)
        self._selector.register(name_server, selectors.EVENT_READ, self._answer_question)
        self._thread = threading.Thread(target=self._run, name="gateway", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def variables(self) -> dict[str, str]:
        """The loopback goes through the proxy too, so that a refusal there is recorded."""
        found = dict.fromkeys(_PROXY_VARIABLES, f"http://{OWN_ADDRESS}:{self._proxy_port}")
        # Through a proxy, npm checks an address's certificate against the name `localhost`.
        listed = {hosts.split(each)[0] for user in self._users for each in user.permit.reach.hosts}
        direct = ",".join(sorted(filter(as_address, listed)))
        found |= {"no_proxy": "", "NO_PROXY": "", "npm_config_noproxy": direct}
        return found | {"NODE_USE_ENV_PROXY": "1"}

    def admit(self, permit: Permit, pids: Callable[[], Sequence[int]] | None = None) -> None:
        """Let a command out. In a network that others share, `pids` gives its processes."""
        with self._lock:
            self._users = [*self._users, _User(permit, pids)]
            for pattern in set(permit.reach.hosts) - set(permit.reach.own_server_first):
                name = hosts.split(pattern)[0].strip("[]")
                if is_loopback(name) or as_address(name):
                    self._stand_in_at(_addresses_of(name), name, permit.reach, [pattern])

    def dismiss(self, permit: Permit) -> None:
        with self._lock:
            self._users = [user for user in self._users if user.permit is not permit]
            for connection, user in self._connections.items():
                if user and user.permit is permit:
                    relay.hang_up(connection)

    def forward(self, ports: Collection[int]) -> None:
        """Make these ports of the conversation's processes appear on this network's loopback."""
        for port in ports:
            for address in _addresses_of("localhost"):
                with suppress(OSError):  # a listed host has it, and comes first
                    self._listen(address, port, partial(self._serve_as_process, port))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._users = []
            for connection in self._connections:
                relay.hang_up(connection)
        os.eventfd_write(self._bell, 1)
        self._thread.join()
        self._close_listeners()

    def _close_listeners(self) -> None:
        for key in list(self._selector.get_map().values()):
            if isinstance(key.fileobj, socket.socket):
                key.fileobj.close()
        self._selector.close()
        os.close(self._bell)

    def _run(self) -> None:
        while not self._is_closed:
            for key, _ in self._selector.select():
                if key.data and not self._is_closed:
                    with suppress(OSError, NoPrivateNetwork):
                        key.data(key.fileobj)

    def _listen(
        self, address: str, port: int, serve: Callable[[socket.socket, ExitStack], None]
    ) -> int:
        listener = self._network.bind(address, port)
        listener.listen(socket.SOMAXCONN)
        listener.setblocking(False)
        self._selector.register(listener, selectors.EVENT_READ, partial(self._accept, serve))
        return int(listener.getsockname()[1])

    def _accept(
        self, serve: Callable[[socket.socket, ExitStack], None], listener: socket.socket
    ) -> None:
        def work(client: socket.socket) -> None:
            with (
                ExitStack() as held,
                suppress(OSError, h11.ProtocolError, NotAllowed, NoPrivateNetwork),
            ):
                held.callback(self._room.release)
                serve(self._hold(client, held), held)

        try:
            client, _ = listener.accept()
        except OSError:  # it is out of descriptors for now
            time.sleep(_PAUSE_SECONDS)
            return
        # Waiting for room would hold up the name server too, and idle connections never make any.
        if not self._room.acquire(blocking=False):
            client.close()
            return
        try:
            threading.Thread(target=work, args=[client], name="gateway", daemon=True).start()
        except RuntimeError:  # it is out of threads
            self._room.release()
            client.close()

    def _hold(
        self, connection: socket.socket, held: ExitStack, user: _User | None = None
    ) -> socket.socket:
        """Keep track of a connection until `held` closes it."""

        def forget() -> None:
            with self._lock:
                self._connections.pop(connection, None)
                connection.close()

        held.callback(forget)
        with self._lock:
            if self._is_closed or (user and user not in self._users):
                raise ConnectionAbortedError("The command has ended.")
            self._connections[connection] = user
        return connection

    def _serve_as_proxy(self, client: socket.socket, held: ExitStack) -> None:
        user = self._user_of(client)

        def connect(to: Destination, scheme: str) -> tuple[socket.socket, outside.Upstream | None]:
            if inside := self._connect_inside(to):
                return self._hold(inside, held, user), None
            user.permit.ask_if_unlisted(to)
            reach = user.permit.reach
            upstream = outside.upstream_for(to, scheme, reach) if reach.lists(to) else None
            return self._hold(outside.connect(user.permit, to, upstream), held, user), upstream

        proxy.serve(client, connect)

    def _serve_as_host(self, to: Destination, client: socket.socket, held: ExitStack) -> None:
        user = self._user_of(client)
        user.permit.ask_if_unlisted(to)
        relay.both_ways(client, self._hold(outside.connect(user.permit, to), held, user))

    def _serve_as_process(self, port: int, client: socket.socket, held: ExitStack) -> None:
        if server := self._connect_to_process(port):
            relay.both_ways(client, self._hold(server, held))

    def _connect_inside(self, to: Destination) -> socket.socket | None:
        """The loopback is the sandbox's own, except where the gateway stands in for a host."""
        if not is_loopback(to.name):
            return None
        addresses = _addresses_of(to.name)
        if any(Destination(address, to.port) in self._direct for address in addresses):
            return None
        own = self._network.connect(to.port, addresses[0] if as_address(to.name) else None)
        return own or self._connect_to_process(to.port)

    def _user_of(self, client: socket.socket) -> _User:
        theirs, ours = (
            Destination(*client.getpeername()[:2]),
            Destination(*client.getsockname()[:2]),
        )
        for user in self._users:
            if user.pids is None or socket_table.has_connection(user.pids(), theirs, ours):
                return user
        raise NotAllowed("This connection is not that of a command that may use the network.")

    def _answer_question(self, name_server: socket.socket) -> None:
        question, sender = name_server.recvfrom(4096)
        for user in self._users:
            if user.pids is None or socket_table.sends_from(user.pids(), sender[1]):
                if answer := names.answer(question, partial(self._address_of, user.permit)):
                    name_server.sendto(answer, sender)
                return

    def _address_of(self, permit: Permit, name: str) -> str | None:
        if not hosts.is_one_host(name):
            return None
        patterns = [*permit.reach.patterns_for(name), *([name] if permit.ask else [])]
        if not patterns:
            permit.record(name, allowed=False)
            return None
        with self._lock:
            if name not in self._stand_ins and len(self._stand_ins) >= _MOST_NAMES:
                return None
            address = self._stand_ins.setdefault(name, str(_FIRST_STAND_IN + len(self._stand_ins)))
            self._stand_in_at([address], name, permit.reach, patterns)
        return address

    def _stand_in_at(
        self, addresses: Sequence[str], name: str, reach: Reach, patterns: Sequence[str]
    ) -> None:
        expected = {*_USUAL_PORTS, *reach.ports, *(() if is_loopback(name) else _FURTHER_PORTS)}
        for port in {port for pattern in patterns for port in ports_for(pattern, expected)}:
            serve = partial(self._serve_as_host, Destination(name, port))
            for address in addresses:
                if Destination(address, port) not in self._direct:
                    with suppress(OSError):  # a background process has that port
                        self._listen(address, port, serve)
                        self._direct.add(Destination(address, port))


def _addresses_of(name: str) -> list[str]:
    """Where a program connects for a name that it needs no name server for."""
    if name == "localhost":
        return ["127.0.0.1", "::1"]
    return [{"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)]
