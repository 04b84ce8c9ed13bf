"""A server to preview. Its paths do what the tests of previews need."""

import base64
import hashlib
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

MEGABYTE = b"x" * (1 << 20)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if self.headers["Upgrade"]:
            self.echo_frames()
        elif path == "/":
            self.answer(b"<title>Shop</title><h1>Shop</h1>", [("Content-Type", "text/html")])
        elif path == "/headers":
            self.answer(b"", parse_qsl(query))
        elif path == "/large":
            self.begin([("Content-Length", int(query) << 20)])
            for _ in range(int(query)):
                self.wfile.write(MEGABYTE)
        elif path in ("/endless", "/broken"):
            self.begin([("Transfer-Encoding", "chunked")])
            self.wfile.write(b"5\r\nfirst\r\n")
            if path == "/endless":
                self.rfile.read()
        elif path == "/garbage":
            self.wfile.write(b"-ERR unknown command\r\n\r\n")
        else:
            self.describe(0)

    def do_POST(self):
        left = size = int(self.headers["Content-Length"])
        while left:
            left -= len(self.rfile.read(min(left, 1 << 20)))
        self.describe(size)

    def describe(self, size):
        self.answer(self.description(size), [("Content-Type", "text/plain")])

    def description(self, size):
        headers = {name.lower(): value for name, value in self.headers.items()}
        return json.dumps({"path": self.path, "headers": headers, "size": size}).encode()

    def answer(self, body, headers):
        self.begin([("Content-Length", len(body)), *headers])
        self.wfile.write(body)

    def begin(self, headers, status=200):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = True

    def echo_frames(self):
        """It first sends the request's description. It takes only short frames."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
        if offered := self.headers["Sec-WebSocket-Protocol"]:
            headers["Sec-WebSocket-Protocol"] = offered.split(",")[-1].strip()
        self.begin(headers.items(), 101)
        said = self.description(0)
        self.wfile.write(b"\x81\x7e" + len(said).to_bytes(2, "big") + said)
        while head := self.rfile.read(6):
            masked = self.rfile.read(head[1] & 127)
            data = bytes(byte ^ head[2 + at % 4] for at, byte in enumerate(masked))
            self.wfile.write(bytes([head[0], len(data)]) + data)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
