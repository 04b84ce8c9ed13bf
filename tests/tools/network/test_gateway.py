"""The gateway under load, and with peers that are slow or go away."""

import hashlib
import random
import socket
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.hosts import Host
from tests.support.network import serving
from tests.support.waiting import until
from tools.launch import gateway_trial
from tools.network import gateway as gateways
from tools.network.gateway import OWN_ADDRESS, Gateway
from tools.network.namespaces import PrivateNetwork
from tools.network.permits import Listed, Permit, Reach
from tools.sandbox.probe import SWITCHED_OFF

LARGE = random.Random(0).randbytes(5_000_000)
WAYS = pytest.mark.parametrize("way", ["", "--proxytunnel", "--noproxy '*'"])


@pytest.fixture
def host(bench, names):
    bench.options["listed"] = Listed()
    with serving(Host()) as server:
        yield server


@pytest.fixture
def peer():
    """A server that the test plays by hand."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        listener.settimeout(30)
        yield listener


@pytest.fixture
def connect(sandbox, peer, names):
    """Connects to the proxy of a gateway that lists the peer, and sends a request for it."""
    place = f"127.0.0.1:{peer.getsockname()[1]}"
    with ExitStack() as stack:
        network = stack.enter_context(PrivateNetwork(sandbox))

        def start(request):
            if not start.gateway:
                start.gateway = stack.enter_context(Gateway(network))
                start.gateway.admit(Permit(Reach((place,))))
            port = urlsplit(start.gateway.variables["http_proxy"]).port
            client = stack.enter_context(network.connect(port, OWN_ADDRESS))
            client.settimeout(30)
            client.sendall(request.replace("PEER", place).encode())
            return client

        start.gateway = None
        yield start


GET = "GET http://PEER/ HTTP/1.1\r\nHost: PEER\r\n\r\n"
CONNECT = "CONNECT PEER HTTP/1.1\r\nHost: PEER\r\n\r\n"


def accepted(peer):
    server = peer.accept()[0]
    server.settimeout(30)
    return server


def all_from(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def gateway_threads():
    return [each for each in threading.enumerate() if each.name in ("gateway", "relay")]


@WAYS
@pytest.mark.parametrize("framing", ["-T large", "-T - <large"])
def test_a_large_upload_arrives_whole_with_a_length_or_in_chunks(bench, host, way, framing):
    bench.write("large", LARGE)
    command = f"curl -sS {way} -H 'Expect: 100-continue' --expect100-timeout 600 {framing}"
    sent = bench.directly(f"{command} {host.url}/up", timeout=60)
    assert sent.output == hashlib.sha256(LARGE).hexdigest()


@WAYS
def test_a_large_download_arrives_whole(bench, host, way):
    host.files["/large"] = LARGE
    got = bench.directly(f"curl -sS {way} {host.url}/large | sha256sum")
    assert got.output.split()[0] == hashlib.sha256(LARGE).hexdigest()


def test_a_call_with_many_connections_leaves_no_descriptor_or_thread(bench, host):
    options = "--no-progress-meter --parallel --parallel-immediate --parallel-max 200"
    command = f"curl {options} {f'{host.url}/ ' * 300}"
    bench.directly(f"curl -s {host.url}")  # starts the helper, which stays
    until(lambda: not gateway_threads())
    before = psutil.Process().num_fds()
    assert bench.directly(command).output == "hello" * 300
    until(lambda: not gateway_threads(), gateway_threads)
    until(lambda: psutil.Process().num_fds() <= before)


def test_the_end_of_a_call_ends_its_connections_to_a_silent_server(bench, host, peer):
    bench.directly(f"curl -sp -m 0.5 http://127.0.0.1:{peer.getsockname()[1]}")
    until(lambda: not gateway_threads(), gateway_threads)


def test_connections_that_stay_open_do_not_hold_up_new_ones(connect):
    clients = [connect(CONNECT) for _ in range(200)]
    assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}


def test_past_the_limit_a_connection_is_closed_and_does_not_hang(connect, monkeypatch):
    monkeypatch.setattr(gateways, "MOST_CONNECTIONS", 1)
    connect(CONNECT).recv(100)
    assert connect("").recv(100) == b""


@pytest.mark.parametrize("request_text", [GET, CONNECT])
def test_a_server_learns_that_its_client_has_gone(connect, peer, request_text):
    client = connect(request_text)
    with accepted(peer) as server:
        client.shutdown(socket.SHUT_RDWR)
        all_from(server)


def test_a_client_learns_that_its_server_has_gone(connect, peer):
    client = connect(GET)
    with accepted(peer) as server:
        server.recv(1000)
        server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")
    assert all_from(client).endswith(b"\r\n\r\nhalf")


def test_a_slow_answer_is_passed_on_as_it_comes(connect, peer):
    client = connect(GET)
    with accepted(peer) as server, client.makefile("rb") as stream:
        server.sendall(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
        assert b"first\n" in iter(stream.readline, b"")


def test_a_second_request_on_a_connection_is_not_sent_on(connect, peer):
    client = connect(GET + GET.replace("/ ", "/second "))
    client.shutdown(socket.SHUT_WR)
    with accepted(peer) as server:
        assert b"second" not in all_from(server)


def test_a_websocket_passes_both_ways(connect, peer):
    client = connect(GET[:-2] + "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
    with accepted(peer) as server:
        server.recv(1000)
        server.sendall(
            b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        )
        client.recv(1000)
        client.sendall(b"ping")
        assert server.recv(4) == b"ping"


def test_a_listed_port_that_is_closed_is_a_bad_gateway(connect, peer):
    connect("")
    peer.close()
    assert connect(GET).recv(12) == b"HTTP/1.1 502"


@pytest.mark.parametrize(
    "line", ["nonsense", "GET / HTTP/1.1", "GET ftp://PEER/ HTTP/1.1", "CONNECT a:99999 HTTP/1.1"]
)
def test_what_is_no_request_for_a_proxy_is_answered_so(connect, line):
    assert connect(f"{line}\r\nHost: PEER\r\n\r\n").recv(12) == b"HTTP/1.1 400"


def test_the_trial_passes_with_a_sandbox(sandbox):
    assert gateway_trial.why_it_fails(sandbox) == ""


def test_the_trial_says_why_it_fails_without_one():
    assert "HELIX_SANDBOX is off" in gateway_trial.why_it_fails(SWITCHED_OFF)
