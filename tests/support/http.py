"""Small real HTTP servers on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # the client may have been killed, or have given up
            super().handle()

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(handler, kind=ThreadingHTTPServer):
    server = kind(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


class Counter:
    """An outside system that counts its requests, and can be made to hold them."""

    def __init__(self):
        self.hits = []
        self.open = threading.Event()
        self.open.set()

    @contextmanager
    def running(self):
        counter = self

        class Count(Handler):
            def do_GET(self):
                counter.hits.append(self.path)
                counter.open.wait(60)
                self.answer(200, b"done\n")

        with serving(Count) as self.url:
            try:
                yield self
            finally:
                self.open.set()

    @property
    def command(self):
        return f"curl -s --noproxy '*' {self.url}/deploy"


class Inbox:
    """Keeps what is posted to it. It can be made to fail, or to hold its answers."""

    def __init__(self):
        self.requests, self.status, self.open = [], 200, threading.Event()
        self.open.set()

    @contextmanager
    def running(self):
        inbox = self

        class Keep(Handler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                inbox.requests.append((dict(self.headers), body))
                inbox.open.wait(60)
                self.answer(inbox.status, b"")

        with serving(Keep) as self.url:
            try:
                yield self
            finally:
                self.open.set()

    def received(self, count):
        until(lambda: len(self.requests) >= count, lambda: f"{count} requests: {self.requests}")
        return self.requests
