"""The sandbox on Linux. No other file knows bubblewrap's flags."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from tools.sandbox.base import (
    Bind,
    Blank,
    CommandLine,
    Layer,
    Mount,
    Namespaces,
    Network,
    Sandbox,
    Spec,
)
from tools.sandbox.process import SAY_STARTED, DidNotStart, Process, bash
from tools.workspace.paths import SYSTEM_FOLDERS

# `kill -0 -1` sends no signal. It asks whether any other process is left in the sandbox.
# A helper, such as git's for HTTP, ends a moment after its parent, so it gets that moment.
# --die-with-parent takes hold only once the sandbox is set up. So the program waits for a line that
# Helix sends after that, and never runs if Helix has died meanwhile.
_SCRIPT = f"""
{SAY_STARTED}
read -r || exit
exec </dev/null
ulimit -c 0 -u "$1" 2>/dev/null
lasts_with_children=$2
shift 2
"$@" 2>&1
code=$?
if [[ $lasts_with_children && $code = 0 ]]; then
    trap : INT
    while kill -0 -1 2>/dev/null; do command -p sleep 0.5; done
fi
for pause in 0.01 0.04 0.2 0; do
    kill -0 -1 2>/dev/null || exit $code
    command -p sleep $pause
done
echo helix:children >&2
exit $code
"""
_REMOUNT = Path(__file__).with_name("remount_helper.py")


@dataclass(frozen=True)
class Bubblewrap(Sandbox):
    program: str
    overlay: bool = False
    can_forbid_namespaces: bool = False

    @classmethod
    def at(cls, program: str) -> "Bubblewrap":
        """Try out the program. Raises DidNotStart, OSError or subprocess.TimeoutExpired."""
        usage = _run([program, "--help"]).stdout
        found = cls(program, "--overlay-src" in usage, "--disable-userns" in usage)
        trial = _run([*found._isolation(Network.NONE), "--", "/bin/sh", "-c", "echo confined"])
        if trial.stdout.strip() != "confined":
            said = trial.stdout.strip().rstrip(".")[:300]
            raise DidNotStart(said or f"exit code {trial.returncode}")
        return found

    def start(self, spec: Spec) -> Process:
        options = [str(spec.most_processes), "yes" if spec.lasts_with_children else ""]
        command = [bash(), "-c", _SCRIPT, "bash", *options, *spec.command]
        with _variables_file(spec.variables) as variables:
            # --die-with-parent follows the thread that starts the process, not the whole parent.
            child = subprocess.Popen(
                [*self._arguments(spec), "--args", str(variables.fileno()), "--", *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=spec.cwd,
                env={},
                pass_fds=[variables.fileno()],
                start_new_session=True,
            )
        return _ConfinedProcess(child)

    def command_line(self, spec: Spec, resources: ExitStack) -> CommandLine:
        # A library passes no descriptors on, so a shell opens ours for bubblewrap.
        variables = resources.enter_context(_variables_file(spec.variables))
        path = f"/proc/{os.getpid()}/fd/{variables.fileno()}"
        opener = ["/bin/sh", "-c", 'exec "$@" 3<"$0"', path]
        return CommandLine(
            [*opener, *self._arguments(spec), "--args", "3", "--", *spec.command], {}
        )

    def remount(self, pid: int, bind: Bind) -> bool:
        access = "writable" if bind.writable else "read-only"
        try:
            inner = psutil.Process(pid).children()[0]
            arguments = map(str, (_REMOUNT, inner.pid, bind.source, bind.target, access))
            return _run([sys.executable, "-I", "-S", *arguments]).returncode == 0
        except (psutil.Error, IndexError, OSError, subprocess.TimeoutExpired):
            return False

    def without_effects(self) -> tuple[str, ...]:
        """No network, nothing to write to, and none of the host's daemons."""
        isolation = ("--unshare-user", "--unshare-net", "--cap-drop", "ALL")
        mounts = ("--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run")
        return (self.program, *isolation, *mounts, "--")

    def as_owner_of_networks(self) -> tuple[str, ...]:
        _nsenter()
        rights = ("--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_NET_ADMIN")
        low_ports = ("--cap-add", "CAP_NET_BIND_SERVICE")
        return (self.program, "--unshare-user", *rights, *low_ports, "--dev-bind", "/", "/", "--")

    def _arguments(self, spec: Spec) -> list[str]:
        arguments = self._isolation(spec.network)
        for mount in spec.mounts:
            arguments += _flags_for(mount)
        # If the root stayed writable, a write outside the mounts would succeed, and then vanish.
        for folder in (*spec.read_only_at_last, Path("/")):
            arguments += ["--remount-ro", str(folder)]
        return [*arguments, "--chdir", str(spec.cwd)]

    def _isolation(self, network: Network | Namespaces) -> list[str]:
        arguments = [self.program, "--unshare-all", "--unshare-user", "--die-with-parent"]
        # Without these two, a command that root runs could remount its read-only folders.
        arguments += ["--cap-drop", "ALL"]
        if self.can_forbid_namespaces:
            arguments.append("--disable-userns")
        if network is not Network.NONE:
            arguments.append("--share-net")
        if isinstance(network, Namespaces):
            # The sandbox's user namespace is below the owner's, so it cannot change the network.
            joined = [f"--user={network.user}", f"--net={network.net}", "--preserve-credentials"]
            arguments = [_nsenter(), *joined, "--", *arguments]
        for folder in SYSTEM_FOLDERS:
            if folder.is_symlink():
                arguments += ["--symlink", os.readlink(folder), str(folder)]
            elif folder.is_dir():
                arguments += _flags_for(Bind.in_place(folder))
        # The kernel's settings check only the user id, which root keeps in the sandbox.
        kernel_settings = _flags_for(Bind.in_place(Path("/proc/sys")))
        return [*arguments, "--proc", "/proc", *kernel_settings, "--dev", "/dev"]


class _ConfinedProcess(Process):
    def _let_it_begin(self) -> None:
        assert self._child.stdin
        with self._child.stdin as line, suppress(BrokenPipeError):
            os.write(line.fileno(), b"\n")

    def interrupt(self) -> None:
        # Do not signal the whole group: bubblewrap would die, and take the program with it.
        for inner in self.descendants()[1:]:
            with suppress(psutil.Error):
                inner.send_signal(signal.SIGINT)

    def left_children(self) -> bool:
        return b"helix:children" in self._messages


def _nsenter() -> str:
    if program := shutil.which("nsenter", path=os.defpath) or shutil.which("nsenter"):
        return program
    raise DidNotStart("nsenter is not installed. It is a part of util-linux.")


def _flags_for(mount: Mount) -> list[str]:
    match mount:
        case Bind(source, target, writable):
            return ["--bind" if writable else "--ro-bind", str(source), str(target)]
        case Layer(lower, upper, work, target):
            sources = [word for folder in lower for word in ("--overlay-src", str(folder))]
            return [*sources, "--overlay", str(upper), str(work), str(target)]
        case Blank(target):
            return ["--tmpfs", str(target)]


def _variables_file(variables: Mapping[str, str]) -> IO[bytes]:
    """The variables, as a file for `--args`.

    On bubblewrap's command line, every user of this machine could read a credential. In its own
    environment, a workspace's LD_PRELOAD would act outside the sandbox.
    """
    in_memory = "/dev/shm"  # not `os.memfd_create`, which portable builds of Python lack
    folder = in_memory if os.access(in_memory, os.W_OK) else None
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    words = ["--clearenv", *(word for item in variables.items() for word in ("--setenv", *item))]
    file.write(b"".join(os.fsencode(word) + b"\0" for word in words))
    file.seek(0)
    return file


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
