"""The web server's socket."""

import errno
import socket

from click import ClickException


def listen(host: str, port: int) -> socket.socket:
    """Bind the port before anything else starts, so that a port in use is reported in one line."""
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        if host == "localhost":
            family = socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is already in use. Choose another with --port."
        else:
            message = f"Cannot listen on {host}, port {port}: {error.strerror}."
        raise ClickException(message) from None


def host_name(listener: socket.socket) -> str:
    """The listener's address as it stands in a URL."""
    host = str(listener.getsockname()[0])
    if host in ("0.0.0.0", "::"):
        return "127.0.0.1" if host == "0.0.0.0" else "[::1]"
    return f"[{host}]" if ":" in host else host


def serve_forever(listener: socket.socket) -> None:
    """Run Daphne on a socket that is already listening."""
    # Importing Daphne installs Twisted's reactor, so it has to come first.
    from helixsite.web_server import WebServer

    # isort: split
    from twisted.internet import reactor

    from helixsite.asgi import application

    def adopt() -> None:
        listener.setblocking(False)
        reactor.adoptStreamPort(listener.fileno(), listener.family, server.http_factory)

    # Daphne insists on an endpoint, but its own `fd:` kind cannot take an IPv6 socket.
    server = WebServer(
        application, endpoints=["adopted"], ready_callable=adopt, server_name="helix"
    )
    server.endpoints = []
    server.run()
