"""What passes through a preview, and who may open one. Browsers are in browser/test_previews.py."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.browser import PASSWORD
from tests.support.previews import client_for, preview_of, processes, serve, socket_to
from tests.support.server import Server
from tests.support.skipping import skip_or_fail
from tests.support.waiting import until
from tools.sandbox.probe import find_sandbox

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def helix(tmp_path_factory):
    if not (sandbox := find_sandbox()).works:
        skip_or_fail(sandbox.problem)
    folder = tmp_path_factory.mktemp("previews")
    with closing(Server(folder, HELIX_KEEPER_ADDRESS="127.0.0.1:0").sign_in()) as server:
        server.start().helix("user", "add", "bob")
        server.bobs_token = server.helix("token", "create", "bob").stdout.strip()
        server.ws = server.api.workspace_of_its_own()
        server.preview = preview_of(serve(server.ws))
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def ada(helix):
    with client_for(helix, helix.preview, helix.token) as client:
        yield client


@pytest.fixture
def own(helix):
    """A run with a process, for a test that changes it or its workspace."""
    ws = helix.api.workspace_of_its_own()
    run = serve(ws)
    run.ws, run.preview = ws, preview_of(run)
    return run


def add_bob(run, role):
    return run.api.post(f"workspaces/{run.ws.id}/members/", {"username": "bob", "role": role}, 201)


def remove_bob(run):
    run.api.delete(f"workspaces/{run.ws.id}/members/bob/")


def test_its_server_is_asked_as_if_the_browser_were_beside_it(helix, ada):
    own_page = {"Origin": helix.preview.rstrip("/"), "Referer": f"{helix.preview}cart"}
    seen = ada.post("/a%2Fb?c=%20", content="abc", headers=own_page | {"X-Forwarded-Host": "x"})
    headers = seen.json()["headers"]
    assert seen.json()["path"] == "/a%2Fb?c=%20"
    assert seen.json()["size"] == 3
    assert headers["host"] == "localhost:8123"
    assert headers["origin"] == "http://localhost:8123"
    assert headers["referer"] == "http://localhost:8123/cart"
    assert "x-forwarded-host" not in headers


def test_its_server_gets_its_own_cookies_and_none_of_helixs_credentials(ada):
    cookies = "helix_session=a; cart=1; helix_preview=b; __Host-helix_session=c"
    headers = ada.get("/echo", headers={"Cookie": cookies}).json()["headers"]
    assert headers["cookie"] == "cart=1"
    assert "authorization" not in headers


def test_its_server_can_set_cookies_only_for_its_own_host(ada):
    sent = [
        ("Set-Cookie", "cart=1; DOMAIN =localhost; Path=/"),
        ("Set-Cookie", "helix_preview=x"),
        ("Clear-Site-Data", '"cookies"'),
    ]
    headers = ada.get("/headers", params=sent).headers
    assert headers.get_list("set-cookie") == ["cart=1; Path=/"]
    assert "clear-site-data" not in headers


def test_a_redirect_to_the_servers_own_address_stays_in_the_preview(helix, ada):
    answer = ada.get("/headers", params={"Location": "http://localhost:8123/login"})
    assert answer.headers["location"] == f"{helix.preview}login"


@pytest.mark.parametrize("path", ["/api/v1/runs/", "/static/helix/icon.svg", "/healthz"])
def test_helixs_routes_are_not_served_on_its_host(ada, path):
    assert ada.get(path).json()["path"] == path


def test_large_bodies_pass_without_being_held_in_memory(helix, ada):
    def peak():
        with open(f"/proc/{helix.child('web').pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) >> 10

    ada.get("/")
    before = peak()
    with ada.stream("GET", "/large?200") as unread, ada.stream("GET", "/large?200") as answer:
        assert sum(map(len, answer.iter_raw())) == 200 << 20
        assert unread.status_code == 200
    form = {"Content-Length": str(100 << 20), "Content-Type": "multipart/form-data; boundary=b"}
    sent = ada.post("/", content=(b"x" * (1 << 20) for _ in range(100)), headers=form)
    assert sent.json()["size"] == 100 << 20
    assert peak() - before < 30


def test_an_answer_that_breaks_off_does_not_look_whole(ada):
    with pytest.raises(httpx.TransportError):
        ada.get("/broken")


def test_a_port_that_does_not_speak_http_says_so(ada):
    assert "did not answer with HTTP" in ada.get("/garbage").text


def test_a_socket_has_its_servers_subprotocol_and_carries_text_and_bytes(helix):
    with socket_to(f"{helix.preview}hmr?t=1", helix.token, subprotocols=["a", "vite-hmr"]) as live:
        seen = json.loads(live.recv(30))
        assert live.subprotocol == "vite-hmr"
        assert seen["path"] == "/hmr?t=1"
        assert "authorization" not in seen["headers"]
        for message in ("é", b"\xff"):
            live.send(message)
            assert live.recv(30) == message


def test_an_outsider_is_not_told_that_it_exists(helix):
    with client_for(helix, helix.preview, helix.bobs_token) as bob:
        assert bob.get("/").status_code == 404
    with pytest.raises(InvalidStatus), socket_to(helix.preview, helix.bobs_token):
        pass


def test_without_a_login_only_a_page_is_sent_to_sign_in(helix):
    with client_for(helix, helix.preview) as nobody:
        assert "/login/?next=" in str(nobody.get("/", follow_redirects=True).url)
        assert nobody.post("/").status_code == 403
        assert nobody.get("/.helix/enter?ticket=wrong").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.localhost"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Service-Worker": "script"},
    ],
)
def test_it_refuses_other_pages_and_service_workers(ada, headers):
    assert ada.get("/", headers=headers).status_code == 403


def test_a_viewer_can_look_but_not_post(helix, own):
    add_bob(own, "viewer")
    with client_for(helix, own.preview, helix.bobs_token) as bob:
        assert bob.get("/").status_code == 200
        assert bob.post("/").status_code == 403


def test_a_removed_members_sockets_and_streams_end(helix, own):
    add_bob(own, "viewer")
    with (
        socket_to(own.preview, helix.bobs_token) as live,
        client_for(helix, own.preview, helix.bobs_token) as bob,
        bob.stream("GET", "/endless") as stream,
    ):
        pieces = stream.iter_raw()
        assert next(pieces) == b"first"
        live.recv(30)
        remove_bob(own)
        with pytest.raises(ConnectionClosed, match="4403"):
            live.recv(30)
        with pytest.raises((httpx.ReadError, httpx.RemoteProtocolError)):
            next(pieces)


def test_a_stopped_process_gives_a_page_that_says_so(helix, own):
    (process,) = processes(own)
    own.api.post(f"conversations/{own.conversation}/processes/{process['id']}/stop/", expect=202)
    until(lambda: processes(own)[0]["previews"] == [])
    with client_for(helix, own.preview, helix.token) as ada:
        assert "web was stopped. ada stopped it." in ada.get("/").text


def test_a_port_that_nothing_listens_on_says_so(helix):
    with client_for(helix, helix.preview.replace("8123-", "8124-"), helix.token) as ada:
        assert "listens on port 8124" in ada.get("/").text


def test_a_worker_on_another_machine_is_reached_at_its_address(helix, own):
    row = f"Process.objects.filter(pk='{processes(own)[0]['id']}')"
    helix.python(f"{row}.update(machine='far', keeper='far')")
    with client_for(helix, own.preview, helix.token) as ada:
        assert "Shop" in ada.get("/").text
        helix.python(f"{row}.update(address='')")
        assert "HELIX_KEEPER_ADDRESS" in ada.get("/").text


def test_under_a_domain_a_ticket_and_its_cookie_open_only_their_own_preview(server, sandbox):
    server.sign_in().python(
        "from django.contrib.auth.models import User\n"
        f"ada = User.objects.get(); ada.set_password({PASSWORD!r}); ada.save()"
    )
    site = "https://helix.example.test"
    server.env |= {"HELIX_URL": site, "HELIX_PREVIEW_DOMAIN": "previews.example.test"}
    server.http.headers["X-Forwarded-Proto"] = "https"
    preview = preview_of(serve(server.start().api.workspace_of_its_own()))
    other = preview.replace("8123-", "8124-")
    assert urlsplit(preview).netloc.endswith(".previews.example.test")
    with client_for(server, site) as browser:
        token = browser.get("/login/").cookies["__Host-helix_csrftoken"]
        login = {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token}
        browser.post("/login/", data=login, headers={"Origin": site})
        opened = browser.get(f"{preview}cart?a=1", follow_redirects=True)
        assert opened.json()["path"] == "/cart?a=1"
        assert "cookie" not in opened.json()["headers"]
        with_ticket = str(opened.history[-1].url)
        assert browser.get(with_ticket.replace(preview, other)).status_code == 403
        cookie = f"__Host-helix_preview={browser.cookies['__Host-helix_preview']}"
        assert browser.post(other, headers={"Cookie": cookie}).status_code == 403
