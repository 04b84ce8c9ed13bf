"""The Network page, and what cards and steps say about hosts."""

import pytest

from runs.data import storage
from runs.models import Call, Rule, Workspace
from tests.support.api import sh, step
from tests.support.forms import open_form
from tests.support.network import tried
from tests.support.pages import words_of

FETCH = "curl -fsS -K url"  # it names no host


@pytest.fixture
def listed(ws, sandbox, site):
    ws.set(network="listed")
    ws.write("url", f'url = "{site.url}"')
    return ws


def address(ws):
    return f"/workspaces/{ws.id}/network/"


def page(client, ws):
    return words_of(client.get(address(ws)).text)


def refuse(ws, **args):
    return ws.run(sh(FETCH, **args)).approve().rests("failed")


def allow(client, ws):
    assert open_form(client, address(ws), "Allow").send().status_code == 302


def test_after_allow_the_same_command_reaches_the_host_and_its_card_says_so(listed, site, ada):
    refused = refuse(listed)
    assert f"Refused {site.host}" in words_of(ada.get(f"/runs/{refused.id}/").text)
    allow(ada, listed)
    run = listed.run(sh(FETCH))
    reach = f"It can reach only the hosts that the workspace allows (`{site.host}`)."
    assert reach in run.card()["reasons"]
    assert run.approve().completes().output == "hello"
    assert f"Reached {site.host}" in words_of(ada.get(f"/runs/{run.id}/").text)
    assert listed.run(sh(f"curl -s {site.url}")).completes().cards == []

    listed.api.delete(f"rules/{Rule.objects.get().pk}/")
    assert tried(refuse(listed).calls[0]) == {site.host: False}


def test_two_tabs_make_one_rule(listed, ada):
    refuse(listed)
    tabs = [open_form(ada, address(listed), "Allow") for _ in range(2)]
    assert [tab.send().status_code for tab in tabs] == [302, 302]
    assert Rule.objects.count() == 1


def test_in_an_open_workspace_an_allowed_host_is_reached_by_a_drafts_install(
    ws, site, ada, sandbox
):
    ws.set(package_hosts=["mirror.test"])
    ws.write("Makefile", f"install:\n\tcurl -fsS {site.url}\n")
    ws.run(sh("make install"), draft=True, autonomy="full").rests("failed")
    allow(ada, ws)
    run = ws.run(sh("make install"), draft=True, autonomy="full").completes()
    assert tried(run.calls[0]) == {site.host: True}


def test_a_command_with_a_secret_must_still_name_the_host_as_the_page_says(listed, site, ada):
    listed.write(".env", "TOKEN=a-long-secret")
    refuse(listed, secrets=[".env"])
    allow(ada, listed)
    assert "It also has to name the host" in page(ada, listed)
    refuse(listed, secrets=[".env"])
    assert site.connections == 0


def test_a_rule_that_denies_the_host_wins_and_the_page_says_so(listed, site, ada):
    refuse(listed)
    old_tab = open_form(ada, address(listed), "Allow")
    allow(ada, listed)
    listed.rule("deny", host="127.0.0.1")
    assert "Remove that rule first" in page(ada, listed)
    assert "Remove that rule first" in old_tab.send().text
    refuse(listed)
    assert site.connections == 0


def test_helix_itself_cannot_be_allowed(idle_ws, ada):
    storage.note_own_port(8123)
    answer = ada.post(f"{address(idle_ws)}allow/", {"host": "localhost:8123"})
    assert "That is Helix itself" in answer.text
    assert not Rule.objects.exists()


def test_only_an_owner_is_offered_allow(ws, ada, client, member):
    run = ws.run(step("list_files")).completes()
    Call.objects.filter(run=run.id).update(hosts=[{"host": "cdn.test", "allowed": False}])
    client.force_login(member("olga", "operator").user)
    shown = client.get(address(ws)).text
    assert "cdn.test" in shown
    assert "network/allow/" not in shown


def test_an_empty_list_shows_the_machines_sources_and_goes_on_following_them(
    idle_ws, ada, monkeypatch
):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.test/simple")
    open_form(ada, address(idle_ws), "Save the network").send({"network": "listed"})
    assert Workspace.objects.get().package_hosts is None
    assert "in force are this machine's: mirror.test" in page(ada, idle_ws)


def test_the_page_says_why_the_gateway_cannot_work(idle_ws, ada, settings):
    settings.HELIX_SANDBOX = "off"
    assert "The gateway does not work on this machine." in page(ada, idle_ws)


def test_a_plan_and_a_card_say_that_an_open_network_is_shared(ws, site, sandbox, ada):
    run = ws.run(sh(f"curl {site.url}"), sh("touch a"))
    assert "can reach any host" in ada.get(f"/cards/{run.card('plan')['id']}/").text
    assert any("can reach any host" in reason for reason in run.card()["reasons"])


def test_a_plan_that_listed_hosts_does_not_cover_the_call_on_an_open_network(listed, site):
    run = listed.run(sh(f"curl {site.url}"), sh("touch a"))
    plan = run.card("plan")
    listed.set(network="open")
    run.decide(plan, "approve")
    assert run.card()["args"] == {"command": f"curl {site.url}"}


def test_a_workspace_is_listed_if_a_page_made_it_and_open_if_the_api_did(idle_ws, ada):
    open_form(ada, "/workspaces/new/", "Create the workspace").send({"name": "Shop"})
    open_form(ada, "/workspaces/new/", "Create the example").send()
    networks = dict(Workspace.objects.values_list("name", "network"))
    assert networks == {"project": "open", "Shop": "listed", "Example shop": "listed"}


def test_process_is_not_a_grant_of_its_own(idle_ws, ada):
    assert 'value="process"' not in ada.get(f"/workspaces/{idle_ws.id}/tools/").text
