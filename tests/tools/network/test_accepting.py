import errno
import socket

from tools.network.accepting import accepting


def echo(client):
    with client:
        client.sendall(client.recv(1))


def connect(listener):
    return socket.create_connection(listener.getsockname(), timeout=60)


class ShortOfDescriptors(socket.socket):
    failures = 1

    def accept(self):
        if self.failures:
            self.failures -= 1
            raise OSError(errno.EMFILE, "Too many open files")
        return super().accept()


def test_connections_are_still_served_after_a_failure_to_accept():
    with ShortOfDescriptors() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        with accepting(listener, echo, most=1), connect(listener) as client:
            client.sendall(b"a")
            assert client.recv(1) == b"a"


def test_a_connection_beyond_the_limit_is_closed_and_the_others_go_on():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        accepting(listener, echo, most=1),
        connect(listener) as first,
        connect(listener) as second,
    ):
        assert second.recv(1) == b""
        first.sendall(b"a")
        assert first.recv(1) == b"a"
