"""Private networks. Each has only a loopback, and lasts while it is held or has a program in it."""

import atexit
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Self

import psutil

from tools.core.errors import ToolError
from tools.sandbox.base import Namespaces, Sandbox, Spec
from tools.sandbox.process import DidNotStart

_ANSWER_SECONDS = 30
_SCRIPT = Path(__file__).with_name("namespace_helper.py")


class NoPrivateNetwork(ToolError):
    pass


class _Helper:
    """This process's `namespace_helper`, which ends when this process does."""

    def __init__(self, sandbox: Sandbox) -> None:
        command = [*sandbox.as_owner_of_networks(), sys.executable, "-I", "-S", str(_SCRIPT)]
        self.lock = threading.Lock()
        self.channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.channel.settimeout(_ANSWER_SECONDS)
        with theirs:
            self.process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        self.is_broken = False
        os.close(self.ask({"action": "create"}))
        self.pid = psutil.Process(self.process.pid).children(recursive=True)[-1].pid

    @property
    def is_alive(self) -> bool:
        return not self.is_broken and self.process.poll() is None

    def ask(self, request: dict[str, Any], *networks: int) -> int:
        """Return the descriptor that it made. Raises its OSError, or NoPrivateNetwork."""
        with self.lock:
            try:
                socket.send_fds(self.channel, [json.dumps(request).encode()], networks)
                message, made, _, _ = socket.recv_fds(self.channel, 65536, 1)
            except OSError:
                message = b""
            if not message:
                raise NoPrivateNetwork(self.end())
        if not made:
            answer = json.loads(message)
            raise OSError(answer.get("errno"), answer.get("message", "Too many open files"))
        os.set_inheritable(made[0], False)
        return made[0]

    def end(self) -> str:
        """Return a message for whoever was waiting for it."""
        said = b""
        if not self.is_broken:
            self.is_broken = True
            self.channel.close()
            self.process.kill()
            said = self.process.communicate()[1]
        last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
        return f"The program that makes private networks has ended. {last_line[:300]}".strip()


_helpers: dict[Sandbox, _Helper] = {}
_starting = threading.Lock()
_known_to_work: set[Sandbox] = set()


def _forget_helpers() -> None:
    for helper in _helpers.values():
        helper.channel.close()
    _helpers.clear()


os.register_at_fork(after_in_child=_forget_helpers)


@atexit.register
def _end_helpers() -> None:
    for helper in _helpers.values():
        helper.end()


def why_no_private_networks(sandbox: Sandbox) -> str:
    """Return why a sandbox cannot join a private network here, or "". A success is remembered."""
    if sandbox in _known_to_work:
        return ""
    try:
        with PrivateNetwork(sandbox) as network, network.bind("127.0.0.1", 53):
            trial = Spec(["/bin/sh", "-c", ":"], Path("/"), network=network.namespaces)
            with sandbox.start(trial) as process:
                process.ends_within(_ANSWER_SECONDS)
            process.require_started()
    except NoPrivateNetwork as error:
        return str(error)
    except (OSError, DidNotStart) as error:
        return f"A sandbox cannot join a private network: {error}"
    _known_to_work.add(sandbox)
    return ""


class PrivateNetwork:
    def __init__(self, sandbox: Sandbox) -> None:
        """Raises NoPrivateNetwork."""
        try:
            with _starting:
                if sandbox in _helpers and not _helpers[sandbox].is_alive:
                    _helpers.pop(sandbox).end()
                if sandbox not in _helpers:
                    _helpers[sandbox] = _Helper(sandbox)
                self._helper = _helpers[sandbox]
            self._descriptor = self._helper.ask({"action": "create"})
        except (OSError, DidNotStart) as error:
            raise NoPrivateNetwork(f"A private network cannot be made: {error}") from None
        self._in_use = threading.Lock()  # so that a closed descriptor's number is never sent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._in_use:
            if self._descriptor >= 0:
                os.close(self._descriptor)
                self._descriptor = -1

    @property
    def is_usable(self) -> bool:
        return self._descriptor >= 0 and self._helper.is_alive

    @property
    def namespaces(self) -> Namespaces:
        """How any process of this user, on this machine, starts a sandbox in it."""
        return Namespaces(
            user=f"/proc/{self._helper.pid}/ns/user",
            net=f"/proc/{os.getpid()}/fd/{self._descriptor}",
        )

    def bind(self, address: str, port: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        """Return a bound socket. An address that is not a loopback one is added to the network."""
        return self._socket({"action": "bind", "address": address, "port": port, "type": kind})

    def connect(self, port: int, address: str | None = None) -> socket.socket | None:
        """Connect to a program inside. Return None if none listens on that port."""
        for each in [address] if address else ["127.0.0.1", "::1"]:
            try:
                made = self._socket({"action": "open", "address": each, "type": socket.SOCK_STREAM})
            except OSError:  # the kernel may have no IPv6
                continue
            made.settimeout(_ANSWER_SECONDS)
            if made.connect_ex((each, port)) == 0:
                made.settimeout(None)
                return made
            made.close()
        return None

    def _socket(self, request: dict[str, Any]) -> socket.socket:
        with self._in_use:
            if self._descriptor < 0:
                raise ConnectionAbortedError("The private network is closed.")
            return socket.socket(fileno=self._helper.ask(request, self._descriptor))
