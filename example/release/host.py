"""A stand-in for a hosting service: `python host.py [PORT]`. It has room for 16 workers."""

import json
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

releases: defaultdict[str, list[bytes]] = defaultdict(lambda: [b'{"workers": 1}\n'])


class Host(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        """/STAGE gives what is deployed, and /STAGE/health says how that fares."""
        _, stage, *rest = self.path.split("/")
        fits = json.loads(releases[stage][-1])["workers"] <= 16
        self.answer(200 if fits or not rest else 503, releases[stage][-1])

    def do_POST(self) -> None:
        """/STAGE deploys, and /STAGE/rollback takes the last one back."""
        _, stage, *rest = self.path.split("/")
        release = self.rfile.read(int(self.headers["Content-Length"]))
        releases[stage] = releases[stage][:-1] if rest else [*releases[stage], release]
        self.answer(200, b"Done.\n")

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8200
    ThreadingHTTPServer(("127.0.0.1", port), Host).serve_forever()
