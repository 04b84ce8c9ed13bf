"""Stand-ins for code hosts."""

import socket
from contextlib import contextmanager


@contextmanager
def refusing_address():
    """The address of a host that is down. Its port is held, so that no server gets it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
