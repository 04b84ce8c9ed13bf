"""A real relay on loopback, with a meter that only keeps what it is told."""

import socketserver
import threading
from contextlib import contextmanager

from runs.relay.server import Refused, Relay
from tests.support.http import serving
from tests.support.waiting import until

TOKEN = "token-of-the-run"


class Meter:
    def __init__(self):
        self.asked, self.spent, self.failures = 0, [], []
        self.refusal, self.open = "", threading.Event()
        self.open.set()

    def admit(self, has_gone):
        self.asked += 1
        until(lambda: self.open.is_set() or has_gone())
        if self.refusal:
            raise Refused(self.refusal)

    def count(self, spent):
        self.spent.append(spent)

    def fail(self, why):
        self.failures.append(why)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    @property
    def server_port(self):
        return self.server_address[1]


@contextmanager
def relaying(choice, meter):
    """Yield the address of a relay for this model."""
    relay = Relay(choice, TOKEN, meter)
    with serving(lambda client, *_: relay.serve(client), _Server) as url:
        yield url
