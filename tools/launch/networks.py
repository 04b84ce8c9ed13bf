"""Which network a command's sandbox joins.

An offline command joins the loopback of its draft's background processes, if there are any. One
that may reach hosts gets a private network of its own, so that no other program can use its gateway
or pose as its hosts. The ports of the background processes are forwarded into that.
"""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tools.context import Context
from tools.network.gateway import OWN_ADDRESS, Gateway
from tools.network.namespaces import PrivateNetwork
from tools.network.permits import Permit, Reach
from tools.sandbox.base import Bind, Network, Spec


@contextmanager
def joined(
    spec: Spec, context: Context, reach: Reach | None
) -> Iterator[tuple[Spec, Mapping[str, bool]]]:
    """Give the spec with its network, and the hosts that are tried until the block ends."""
    shared = context.shared_loopback
    if reach is None:
        is_offline = spec.network is Network.NONE
        yield replace(spec, network=shared.namespaces) if shared and is_offline else spec, {}
        return
    to_process = context.processes.connect if context.processes and shared else lambda port: None
    permit = Permit(reach)
    with PrivateNetwork(context.sandbox) as network, Gateway(network, to_process) as gateway:
        gateway.admit(permit)
        gateway.forward(shared.ports if shared else ())
        yield (
            behind(gateway, replace(spec, network=network.namespaces), context.scratch),
            permit.tried,
        )


def behind(gateway: Gateway, spec: Spec, scratch: Path) -> Spec:
    """Point a spec's programs at the gateway, for proxies and for names."""
    files = {
        "resolv.conf": f"nameserver {OWN_ADDRESS}\nsearch .\noptions timeout:2 attempts:2\n",
        "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n",
    }
    folder = scratch / "gateway"
    folder.mkdir(parents=True, exist_ok=True)
    mounts = {}
    for name, text in files.items():
        (folder / name).write_text(text)
        mounts[Path("/etc", name)] = Bind(folder / name, Path("/etc", name))
    others = [mount for mount in spec.mounts if mount.target not in mounts]
    return replace(
        spec, mounts=[*others, *mounts.values()], variables={**spec.variables, **gateway.variables}
    )
