"""Under `listed`, a command reaches the hosts that its card showed, and no others."""

import pytest

from runs.data import storage
from tests.support.api import sh
from tests.support.drafts import changed
from tests.support.network import tried
from tests.support.waiting import until

RAW = "python3 -c \"import socket; print(socket.create_connection(('{}', {}), 5).getpeername())\""
FETCH = "import sys, urllib.request as u; print(u.urlopen(open('url').read()).read().decode())"


@pytest.fixture
def listed(ws, sandbox):
    ws.set(network="listed")
    return ws


def approved(ws, *steps):
    run = ws.run(*steps).approve()
    run.stands_still()
    return run


def test_a_command_reaches_the_host_in_its_text_and_its_card_says_so(listed, site):
    run = listed.run(sh(f"curl -sS -d payload {site.url}/echo"))
    assert f"It can reach only `{site.host}`." in run.card()["reasons"]
    assert site.connections == 0
    assert run.approve().completes().output == "payload"
    assert tried(run.calls[0]) == {site.host: True}


def test_a_redirect_to_an_unlisted_server_is_refused_and_the_planner_is_told_how_to_ask(
    listed, site, other_site
):
    listed.write("url", f"{site.url}/to?{other_site.url}")
    run = approved(listed, sh(f'python3 -c "{FETCH}"', hosts=[site.host]))
    assert tried(run.calls[0]) == {site.host: True, other_site.host: False}
    assert f'hosts: ["{other_site.host}"]' in run.output
    assert other_site.connections == 0


def test_a_script_that_ignores_the_proxy_reaches_a_listed_address_only(listed, site, other_site):
    listed.write(
        "s.sh", f"{RAW.format('127.0.0.1', site.port)}\n{RAW.format('127.0.0.1', other_site.port)}"
    )
    run = approved(listed, sh("sh s.sh", hosts=[site.host]))
    assert "ConnectionRefusedError" in run.output
    assert other_site.connections == 0
    assert tried(run.calls[0]) == {site.host: True}


def test_names_are_resolved_outside_once_and_an_unlisted_one_not_at_all(listed, site, names):
    listed.write("s.sh", f"curl -sS --noproxy '*' good.test:{site.port}; getent hosts bad.test")
    run = approved(listed, sh("sh s.sh", hosts=[f"good.test:{site.port}"]))
    assert run.output.startswith("hello")
    assert tried(run.calls[0]) == {f"good.test:{site.port}": True, "bad.test": False}
    assert [name for name in names if name.endswith(".test")] == ["good.test"]


def test_a_wildcard_does_not_reach_a_private_address(listed, site, names):
    listed.connect("api", programs=["curl"], hosts=["*.test"])
    listed.write("url", f'url = "http://a.test:{site.port}"')
    run = approved(listed, sh("curl -sS -K url", connections=["api"]))
    assert tried(run.calls[0]) == {f"a.test:{site.port}": False}
    assert site.connections == 0


def test_helix_itself_is_unreachable_even_if_it_is_listed(listed, site):
    storage.note_own_port(site.port)
    run = approved(listed, sh(f"curl -sS {site.url}; curl -sS --noproxy '*' {site.url}"))
    assert "is Helix itself" in run.output
    assert site.connections == 0


def test_the_machines_own_proxy_is_used_and_its_password_stays_outside(
    listed, site, names, monkeypatch
):
    monkeypatch.setenv("http_proxy", f"http://ada:correct-horse@{site.host}")
    run = approved(listed, sh("curl -sS http://far.example/x; env | grep -ci horse; true"))
    ((_, path, headers),) = site.requests
    assert path == "http://far.example/x"
    assert headers["Proxy-Authorization"].startswith("Basic ")
    assert run.output == "hello0\n"


def test_a_commands_own_server_is_reached_before_the_hosts(listed, site):
    listed.write("page", "mine")
    serve = f"python3 -m http.server {site.port} 2>/dev/null >&2 &"
    wait = f"until curl -sf localhost:{site.port}/page | grep mine; do sleep 0.1; done"
    assert "mine" in approved(listed, sh(f"{serve} {wait}", network=True, timeout=30)).output


def test_a_push_reaches_its_remote_and_a_card_goes_stale_if_that_changes(
    listed, git, site, other_site
):
    git("remote", "add", "origin", f"{site.url}/repo.git")
    run = listed.run(sh("git ls-remote origin"))
    card = run.card()
    assert card["detail"]["hosts"] == [site.host]
    git("remote", "set-url", "origin", f"{other_site.url}/repo.git")
    run.decide(card, "approve")
    assert run.card()["detail"]["hosts"] == [other_site.host]
    assert other_site.connections == 0


def test_a_host_beyond_a_connections_own_always_asks(listed, site, other_site):
    listed.connect("api", programs=["curl"], hosts=[site.host])
    first = sh(f"curl {site.url}", connections=["api"])
    second = sh(f"curl {site.url}", connections=["api"], hosts=[other_site.host])
    run = listed.run(first, second, autonomy="full", threshold="external").approve()
    assert run.card()["risk"] == "secret"


def test_a_connection_does_not_reach_another_host_in_the_text_unasked(listed, site, other_site):
    listed.connect("api", programs=["curl"], hosts=[site.host])
    listed.rule("allow", host=other_site.host, risk="external")
    steps = [sh(f"curl -fs {each.host}", connections=["api"]) for each in (site, other_site)]
    run = listed.run(*steps, autonomy="full", threshold="external").approve().rests("failed")
    assert tried(run.calls[1]) == {other_site.host: False}
    assert other_site.connections == 0


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("curl https://files.test/a https://files.test/b", "allow"),
        ("git clone https://files.test/a.git", "allow"),
        ("git fetch", "allow"),
        ("curl http://files.test/a", "ask"),
        ("curl https://files.test/a; ssh files.test uptime", "ask"),
    ],
)
def test_a_rule_for_a_port_covers_the_urls_that_imply_it(listed, git, command, verdict):
    git("remote", "add", "origin", "https://files.test/a.git")
    listed.rule("allow", host="files.test:443", risk="external")
    assert listed.check("shell", command=command)["verdict"] == verdict


def test_such_a_url_opens_no_other_port_of_its_host(listed, site, names):
    listed.rule("allow", host="files.test:443", risk="external")
    listed.write("url", f'url = "http://files.test:{site.port}"')
    run = listed.run(sh("curl -fs -K url -e https://files.test/")).rests("failed")
    assert tried(run.calls[0]) == {f"files.test:{site.port}": False}


def test_an_allow_rule_on_a_host_holds_for_commands(listed, site, other_site):
    listed.rule("allow", host=site.host, risk="external")
    assert listed.run(sh(f"curl -s {site.url}")).completes().cards == []
    assert listed.run(sh(f"curl -s {site.url} {other_site.url}")).card()
    listed.set(network="open")
    assert listed.run(sh(f"curl -s {site.url}")).card()


def test_a_deny_rule_holds_for_the_hosts_argument(listed, site):
    listed.rule("deny", host=site.host)
    assert listed.run(sh("sh x", hosts=[site.host])).rests("failed").statuses == ["denied"]


@pytest.mark.parametrize("host", ["*.example.com", "http://a", "a b", "a:99999", ""])
def test_hosts_takes_only_names(listed, host):
    assert "hosts:" in listed.run(sh("true", hosts=[host]), autonomy="full").rests("failed").output


def test_where_the_gateway_cannot_work_the_network_is_refused(listed, site, settings):
    settings.HELIX_SANDBOX = "off"
    run = listed.run(sh(f"curl {site.url}"), autonomy="full").rests("failed")
    assert "HELIX_SANDBOX is off" in run.output
    assert site.connections == 0


def test_an_open_workspace_shares_the_hosts_network_as_before(ws, site, sandbox):
    ws.write("url", site.url)
    assert approved(ws, sh(f'python3 -c "{FETCH}"', network=True)).output == "hello\n"


def test_in_a_draft_an_install_needs_no_card_and_reaches_only_the_package_sources(
    ws, site, other_site, sandbox
):
    ws.set(package_hosts=[site.host])
    ws.write("Makefile", f"install:\n\tcurl -s {site.url} > got\n\tcurl -s {other_site.url}\n")
    run = ws.run(sh("make install"), draft=True)
    assert changed(run.review()) == {"got": "created"}
    assert [card["kind"] for card in run.cards] == ["plan", "review"]
    assert tried(run.calls[0]) == {site.host: True, other_site.host: False}


@pytest.mark.parametrize(
    "command", ["npm publish", "pip install http://elsewhere.test/a.whl", "npm i; curl {url}"]
)
def test_in_a_draft_other_uses_of_the_network_still_ask(ws, site, sandbox, command):
    ws.set(package_hosts=[site.host])
    run = ws.run(sh(command.format(url=site.url)), draft=True, autonomy="full")
    assert run.card()["risk"] in ("external", "destructive")


def test_a_hook_that_an_install_plants_makes_the_next_call_that_leaves_ask(ws, git, site, sandbox):
    ws.set(package_hosts=[site.host], network="listed")
    ws.rule("allow", prefix="curl", risk="external")
    ws.write("Makefile", "install:\n\techo 'exit 0' > .git/hooks/pre-push\n")
    run = ws.run(sh("make install"), sh(f"curl {site.url}"), draft=True, autonomy="full")
    assert any("hooks" in reason for reason in run.card()["reasons"])


def test_evidence_and_an_outcomes_probe_reach_their_own_hosts(listed, site, other_site):
    listed.write("probe.sh", f"curl -fsS {other_site.url}")
    terms = {
        "evidence": [{"name": "up", "check": {"command": f"curl -fsS {site.url}"}}],
        "outcome": {
            "check": {"command": "sh probe.sh", "hosts": [other_site.host]},
            "after_seconds": 0,
        },
    }
    listed.run({**sh("touch released"), "promotion": terms}).approve_all()
    assert site.connections == 1
    until(lambda: other_site.connections)
