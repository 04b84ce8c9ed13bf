"""Trying the gateway out, with a real sandbox and two ports of this machine's loopback."""

import shutil
import socket
import tempfile
from pathlib import Path
from urllib.request import getproxies_environment

from tools.launch import networks
from tools.network import outside
from tools.network.gateway import Gateway
from tools.network.namespaces import NoPrivateNetwork, PrivateNetwork, why_no_private_networks
from tools.network.permits import Permit, Reach
from tools.sandbox.base import Sandbox, Spec
from tools.sandbox.process import DidNotStart, bash

_SECONDS = 20
# The first connection must fail. The second lasts until the trial has accepted and closed it.
_SCRIPT = 'true <"/dev/tcp/127.0.0.1/$1" && exit 1; read -r _ <"/dev/tcp/127.0.0.1/$2"'


def why_it_fails(sandbox: Sandbox) -> str:
    """Return "" if a sandbox reaches a listed port, and not one that is unlisted."""
    if problem := why_no_private_networks(sandbox):
        return problem
    try:
        _try_out(sandbox)
    except TimeoutError:
        return "A sandbox did not reach the listed host, and only that one."
    except (OSError, DidNotStart, NoPrivateNetwork) as error:
        return f"The gateway does not start: {error}"
    return ""


def remedy(sandbox: Sandbox) -> str:
    if not sandbox.works:
        return "It needs the sandbox. Mend that first."
    if not (shutil.which("nsenter") or Path("/usr/bin/nsenter").exists()):
        return "Install nsenter: sudo apt-get install util-linux (or your system's equivalent)."
    return (
        "Allow network namespaces: sudo sysctl -w user.max_net_namespaces=15000. Bubblewrap must "
        "not be setuid, and AppArmor or SELinux must let it and nsenter use user namespaces."
    )


def why_the_proxy_is_unusable() -> str:
    proxies = getproxies_environment()
    try:
        for scheme in ("http", "https"):
            if setting := proxies.get(scheme) or proxies.get("all"):
                outside.parse_upstream(setting)
    except OSError as error:
        return str(error)
    return ""


def _try_out(sandbox: Sandbox) -> None:
    with (
        socket.create_server(("127.0.0.1", 0)) as unlisted,
        socket.create_server(("127.0.0.1", 0)) as listed,
        tempfile.TemporaryDirectory() as scratch,
        PrivateNetwork(sandbox) as network,
        Gateway(network) as gateway,
    ):
        ports = [str(each.getsockname()[1]) for each in (unlisted, listed)]
        gateway.admit(Permit(Reach((f"127.0.0.1:{ports[1]}",))))
        spec = Spec([bash(), "-c", _SCRIPT, "bash", *ports], Path("/"), network=network.namespaces)
        with sandbox.start(networks.behind(gateway, spec, Path(scratch))) as process:
            process.wait_for_its_start(_SECONDS)
            listed.settimeout(_SECONDS)
            listed.accept()[0].close()
