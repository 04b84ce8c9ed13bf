"""A dev server in a draft, and clients for its preview."""

import socket
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
from django.utils import timezone
from websockets.sync.client import connect

from runs.models import Call, Process
from tests.support.api import sh
from tests.support.paths import ROOT
from tests.support.server import NO_TLS
from tests.support.waiting import until


def processes(run):
    return run.api.all(f"conversations/{run.conversation}/processes/")


def process_row(call_id, lease=timedelta(hours=1), **fields):
    """Only the row of a process that this call started, on another machine."""
    call = Call.objects.get(pk=call_id)
    own = {"draft": call.run.draft, "name": "web", "machine": "far", "keeper": "far"}
    return Process.objects.create(call=call, expires_at=timezone.now() + lease, **own | fields)


def serve(ws, name="web"):
    """Gives a completed run whose process listens on port 8123."""
    ws.write("dev_server.py", (ROOT / "tests/data/dev_server.py").read_text())
    run = ws.run(sh("python3 dev_server.py 8123", background=name), draft=True, autonomy="full")
    run.completes()
    until(lambda: processes(run)[0]["ports"])
    return run


def preview_of(run):
    return until(lambda: [url for each in processes(run) for url in each["previews"]])[0]


class _ToLoopback(httpx.HTTPTransport):
    """As a browser does for a name under `localhost`, and a reverse proxy for any other."""

    def __init__(self, port):
        super().__init__(verify=NO_TLS)
        self.port = port

    def handle_request(self, request):
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self.port)
        headers = [*request.headers.raw, (b"X-Forwarded-Proto", request.url.raw_scheme)]
        passed = httpx.Request(request.method, url, headers=headers, stream=request.stream)
        passed.extensions = request.extensions
        return super().handle_request(passed)


def client_for(server, url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(
        base_url=url, headers=headers, transport=_ToLoopback(server.port), timeout=30
    )


def socket_to(url, token, **options):
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port))
    headers = {"Authorization": f"Bearer {token}"}
    address = url.replace("http", "ws", 1)
    return connect(address, sock=connection, additional_headers=headers, **options)
