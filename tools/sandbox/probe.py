"""Choosing the sandbox: whether bubblewrap works here, and what to do if it does not."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tools.sandbox.base import Sandbox
from tools.sandbox.bubblewrap import Bubblewrap
from tools.sandbox.process import DidNotStart
from tools.sandbox.unconfined import Unconfined

_RETRY_SECONDS = 10
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

_INSTALL = "Install it: sudo apt-get install bubblewrap (or your system's equivalent)."
_MACOS = "Run Helix in a Linux virtual machine (Lima, OrbStack or UTM) that shares your projects."
_APPARMOR = (
    "Ubuntu 24.04 restricts user namespaces. Allow them for bubblewrap: write "
    "'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' to "
    "/etc/apparmor.d/bwrap, then run: sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_DOCKER = (
    "Docker forbids user namespaces by default. Start the container with --security-opt "
    "seccomp=unconfined --security-opt apparmor={profile} --security-opt systempaths=unconfined."
)
_DOCKER_ON_UBUNTU = (
    "The host allows user namespaces only under an AppArmor profile, so apparmor=unconfined is not "
    "enough. On the host, copy deploy/apparmor-helix to /etc/apparmor.d/helix, and run: sudo "
    "apparmor_parser -r /etc/apparmor.d/helix. With Compose, then put APPARMOR_PROFILE=helix in "
    "deploy/.env."
)
_NAMESPACES = "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000"


SWITCHED_OFF = Unconfined(problem="HELIX_SANDBOX is off.", remedy="Set HELIX_SANDBOX=auto.")

_known: dict[str | None, tuple[Sandbox, float]] = {}


def find_sandbox() -> Sandbox:
    """A working sandbox is remembered until it fails; a broken one is soon tried again."""
    search_path = os.environ.get("PATH")
    sandbox, expires = _known.get(search_path, (None, 0))
    if sandbox is None or time.monotonic() > expires or not _still_there(sandbox):
        sandbox = _probe()
        lifetime = float("inf") if sandbox.works else _RETRY_SECONDS
        _known[search_path] = sandbox, time.monotonic() + lifetime
    return sandbox


def forget_sandbox() -> None:
    _known.clear()


def _still_there(sandbox: Sandbox) -> bool:
    return not isinstance(sandbox, Bubblewrap) or os.path.exists(sandbox.program)


def _probe() -> Sandbox:
    if not sys.platform.startswith("linux"):
        return Unconfined(problem="The sandbox, bubblewrap, exists only on Linux.", remedy=_MACOS)
    program = shutil.which("bwrap")
    if program is None:
        return Unconfined(problem="bubblewrap (bwrap) is not installed.", remedy=_INSTALL)
    try:
        return Bubblewrap.at(program)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Unconfined(problem=f"bubblewrap does not start: {error}.", remedy=_INSTALL)
    except DidNotStart as error:
        return Unconfined(problem=f"bubblewrap fails: {error}.", remedy=_remedy())


def _remedy() -> str:
    in_a_container = any(os.path.exists(mark) for mark in _CONTAINER_MARKS)
    if not _apparmor_restricts():
        return _DOCKER.format(profile="unconfined") if in_a_container else _NAMESPACES
    return f"{_DOCKER_ON_UBUNTU} {_DOCKER.format(profile='helix')}" if in_a_container else _APPARMOR


def _apparmor_restricts() -> bool:
    """The switch is the kernel's, so a container sees that of its host."""
    try:
        return _APPARMOR_SWITCH.read_text().strip() == "1"
    except PermissionError:
        return True  # this kernel has the switch, and Ubuntu turns it on by default
    except OSError:
        return False
