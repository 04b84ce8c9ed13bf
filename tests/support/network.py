"""Servers on loopback that count what reaches them."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """It answers `/to?URL` with a redirect, a POST with its body, and others with `hello`."""

    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.port = self.server_port
        self.host = f"{address}:{self.port}"
        self.url = f"http://{self.host}"
        self.connections = 0
        self.requests = []

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._answer(b"hello")

    def do_POST(self):
        self._answer(self.rfile.read(int(self.headers["Content-Length"])))

    def _answer(self, body):
        self.server.requests.append((self.command, self.path, self.headers))
        redirects = self.path.startswith("/to?")
        self.send_response(302 if redirects else 200)
        if redirects:
            self.send_header("Location", self.path.removeprefix("/to?"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


def tried(call):
    """A call's or a process's record of hosts."""
    return {each["host"]: each["allowed"] for each in call["hosts"]}
