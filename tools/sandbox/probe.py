"""Finding out whether bubblewrap works here, and what to do if it does not."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tools.territory import SYSTEM_FOLDERS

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
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined."
)
_NAMESPACES = "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000"


@dataclass(frozen=True)
class Sandbox:
    """What this machine's sandbox can do. With a `problem`, commands run unconfined."""

    program: str = ""
    overlay: bool = False
    seals_namespaces: bool = False
    problem: str = ""
    remedy: str = ""

    @property
    def works(self) -> bool:
        return not self.problem

    def isolation(self, *, network: bool = False) -> list[str]:
        """The start of every bubblewrap command line."""
        arguments = [self.program, "--unshare-all", "--unshare-user", "--die-with-parent"]
        # Without these a command run by root could remount its read-only folders.
        arguments += ["--cap-drop", "ALL", *["--disable-userns"] * self.seals_namespaces]
        arguments += ["--share-net"] * network
        for folder in SYSTEM_FOLDERS:
            if folder.is_symlink():
                arguments += ["--symlink", os.readlink(folder), str(folder)]
            elif folder.is_dir():
                arguments += ["--ro-bind", str(folder), str(folder)]
        # The kernel's settings check only the user id, which root keeps in the sandbox.
        return [
            *arguments,
            "--proc",
            "/proc",
            "--ro-bind",
            "/proc/sys",
            "/proc/sys",
            "--dev",
            "/dev",
        ]


SWITCHED_OFF = Sandbox(problem="HELIX_SANDBOX is off.", remedy="Set HELIX_SANDBOX=auto.")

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
    return not sandbox.works or os.path.exists(sandbox.program)


def _probe() -> Sandbox:
    if not sys.platform.startswith("linux"):
        return Sandbox(problem="The sandbox, bubblewrap, exists only on Linux.", remedy=_MACOS)
    program = shutil.which("bwrap")
    if program is None:
        return Sandbox(problem="bubblewrap (bwrap) is not installed.", remedy=_INSTALL)
    try:
        usage = _run([program, "--help"]).stdout
        sandbox = Sandbox(program, "--overlay-src" in usage, "--disable-userns" in usage)
        trial = _run([*sandbox.isolation(), "--", "/bin/sh", "-c", "echo confined"])
    except (OSError, subprocess.TimeoutExpired) as error:
        return Sandbox(problem=f"bubblewrap does not start: {error}.", remedy=_INSTALL)
    if trial.stdout.strip() == "confined":
        return sandbox
    said = trial.stdout.strip().rstrip(".")[:300] or f"exit code {trial.returncode}"
    return Sandbox(problem=f"bubblewrap fails: {said}.", remedy=_remedy())


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env={},
        timeout=10,
    )


def _remedy() -> str:
    if any(os.path.exists(mark) for mark in _CONTAINER_MARKS):
        return _DOCKER
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return _APPARMOR
    return _NAMESPACES
