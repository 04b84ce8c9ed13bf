"""Which addresses a fetch may connect to.

A server can redirect git, and a repository names the servers of its submodules. So all HTTP goes
through a proxy of Helix's own, which resolves each name once and connects to what it has checked.
"""

import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import h11

from tools.network import outside, proxy
from tools.network.accepting import accepting
from tools.network.permits import Address, Destination, NotAllowed, Permit, Reach, is_public

_MOST_CONNECTIONS = 512


@dataclass(frozen=True)
class PublicHosts(Reach):
    """Any host at a public address, and those in `hosts` at any address."""

    def lists(self, destination: Destination) -> bool:
        return True

    def usable(self, destination: Destination, addresses: Sequence[Address]) -> list[Address]:
        if not self.lists_exactly(destination) and not any(map(is_public, addresses)):
            raise NotAllowed(
                f"{destination} has a private address. Helix fetches from one only if an admin "
                "gave that very host as the workspace's address."
            )
        return super().usable(destination, addresses)


@dataclass
class Guard:
    reach: PublicHosts
    url: str  # of the proxy
    problems: list[str] = field(default_factory=list)  # git does not pass these on

    def serve(self, client: socket.socket) -> None:
        with client, ExitStack() as servers, suppress(OSError, h11.ProtocolError):
            proxy.serve(client, lambda to, scheme: self._connect(to, scheme, servers))

    def _connect(
        self, destination: Destination, scheme: str, servers: ExitStack
    ) -> tuple[socket.socket, outside.Upstream | None]:
        try:
            upstream = outside.upstream_for(destination, scheme, self.reach)
            server = outside.connect(Permit(self.reach), destination, upstream)
        except NotAllowed as refusal:
            self.problems.append(str(refusal))
            raise
        except OSError as error:
            self.problems.append(f"{destination} cannot be reached: {error.strerror or error}")
            raise
        return servers.enter_context(server), upstream


@contextmanager
def guarding(reach: PublicHosts) -> Iterator[Guard]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        guard = Guard(reach, f"http://127.0.0.1:{listener.getsockname()[1]}")
        with accepting(listener, guard.serve, most=_MOST_CONNECTIONS):
            yield guard
