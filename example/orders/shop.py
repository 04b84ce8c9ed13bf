"""A small shop whose payments can be tried again: `python shop.py [PORT]`."""

import json
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

retries: defaultdict[str, list[str]] = defaultdict(list)  # each order's, by idempotency key


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        """/orders/ID"""
        self.answer(self.path.split("/")[2])

    def do_POST(self) -> None:
        """/orders/ID/retry. Like many real systems, it charges again whenever it is asked."""
        order = self.path.split("/")[2]
        retries[order].append(self.headers.get("Idempotency-Key", ""))
        self.answer(order)

    def answer(self, order: str) -> None:
        body = json.dumps({"order": order, "retries": retries[order]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(
        ("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8100), Shop
    ).serve_forever()
