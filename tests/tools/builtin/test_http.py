import gzip
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.api import step
from tests.support.http import Handler, serving
from tools.registry import own_tools

TOKEN = "tok-hush-97531"


@pytest.fixture
def site(ws):
    hits = []

    class Site(Handler):
        def do_GET(self):
            url = urlsplit(self.path)
            hits.append((self.command, url.path, self.headers["Authorization"]))
            if url.path == "/go":
                self.answer(302, b"", {"Location": parse_qs(url.query)["to"][0]})
            elif url.path == "/pdf":
                self.answer(
                    200, b"%PDF-1.7" + bytes(3_000_000), {"Content-Type": "application/pdf"}
                )
            elif url.path == "/bomb":
                packed = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
                self.answer(200, gzip.compress(b"a" * 50_000_000), packed)
            elif url.path in ("/flood", "/drip"):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n")
                while self.wfile.write(b"data " * (1 if url.path == "/drip" else 10_000)):
                    time.sleep(0.01 if url.path == "/drip" else 0)
            elif url.path != "/hang-up":
                self.answer(200, f"You sent {self.headers['Authorization']}".encode())

        do_POST = do_GET

    with serving(Site) as url, serving(Site) as other:
        ws.grant("http_request")
        ws.set(hosts=[url.removeprefix("http://")])

        def send(path, **args):
            return ws.run(
                step("http_request", url=url + path, **args), autonomy="full", threshold="external"
            )

        send.url, send.other, send.hits = url, other, hits
        yield send


def test_requests_and_redirects_go_only_to_allowed_hosts(ws, site):
    assert ws.check("http_request", url=site.other)["verdict"] == "deny"
    assert "You sent" in site("/go?to=/here").completes().output
    assert "not among the hosts" in site(f"/go?to={site.other}/there").rests("failed").output
    assert [path for _, path, _ in site.hits] == ["/go", "/here", "/go"]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/pdf", "(application/pdf, 3.0 MB"),
        ("/flood", "cut off after 900.0 KB"),
        ("/bomb", "cut off after 900.0 KB"),
        ("/drip", "cut off after 2 s"),
    ],
)
def test_a_binary_or_endless_response_gives_a_bounded_result(site, monkeypatch, path, said):
    if path == "/drip":  # the others have to reach the limit on size, however long that takes
        hasty = replace(own_tools()["http_request"], timeout=2)
        monkeypatch.setitem(own_tools(), "http_request", hasty)
    output = site(path).completes().output
    assert (said in output, len(output) < 1_000_000) == (True, True)


def test_a_connections_credentials_go_only_to_the_host_that_was_asked(ws, site):
    hosts = [url.removeprefix("http://") for url in (site.url, site.other)]
    ws.connect("api", preset="http", hosts=hosts, headers={"Authorization": f"Bearer {TOKEN}"})
    run = site("/here", connection="api").approve().completes()
    assert run.output.startswith("You sent [redacted:Authorization]")
    site(f"/go?to={site.other}/there", connection="api").approve().completes()
    assert [sent for _, _, sent in site.hits] == [f"Bearer {TOKEN}", f"Bearer {TOKEN}", None]


def test_a_named_secret_in_a_header_asks(ws, site):
    ws.api.post(f"workspaces/{ws.id}/secrets/", {"name": "KEY", "value": TOKEN}, 201)
    run = site("/", headers={"Authorization": "{{secrets.KEY}}"})
    assert (run.card()["risk"], site.hits) == ("secret", [])
    run.approve().completes()
    assert site.hits == [("GET", "/", TOKEN)]


def test_a_post_whose_answer_is_lost_is_in_doubt(site):
    site("/hang-up", method="post", body={"a": 1}).card("in_doubt")
    assert len(site.hits) == 1


def test_a_post_that_is_redirected_elsewhere_has_happened(site):
    run = site(f"/go?to={site.other}/there", method="POST", retries=1).completes()
    assert ("The POST was accepted" in run.output, len(site.hits)) == (True, 1)


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("https://api.example/x", "allow"),
        ("http://inner.example:8080/x", "allow"),
        ("http://api.example/x", "deny"),
        ("http://api.example:443/x", "deny"),
        ("https://api.example:8443/x", "deny"),
    ],
)
def test_headers_go_only_over_https_or_to_a_named_port(idle_ws, url, verdict):
    idle_ws.grant("http_request")
    hosts = ["api.example", "inner.example:8080"]
    idle_ws.connect("api", preset="http", hosts=hosts, headers={"Authorization": TOKEN})
    assert idle_ws.check("http_request", url=url, connection="api")["verdict"] == verdict
