import re
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.api import step
from tests.support.browser import PASSWORD, sign_in_first
from tests.support.server import free_port
from tests.support.waiting import until


def test_an_invited_person_gives_the_second_approval_and_it_is_audited(server, new_page, folder):
    ada, bob = new_page(), new_page()
    sign_in_first(ada, server.migrated().start())
    ws = server.api.workspace(folder)
    ada.goto(f"{server.url}/people/")
    ada.get_by_label("Workspace").select_option(label="project")
    ada.get_by_role("button", name="Make an invitation link").click()
    bob.goto(ada.locator("#secret").input_value())
    bob.get_by_label("Username").fill("bob")
    bob.get_by_label("Password").fill(PASSWORD)
    bob.get_by_role("button", name="Create your account").click()

    ada.goto(f"{server.url}/workspaces/{ws.id}/rules/")
    ada.get_by_label("Tool", exact=True).select_option("*")
    ada.get_by_label("Path matches").fill("prod/")
    ada.get_by_text("Who must approve").click()
    ada.get_by_label("Approvers").fill("2")
    ada.get_by_role("button", name="Backtest the rule").click()
    expect(ada.get_by_text("It cannot tell what the agent would have done next.")).to_be_visible()
    ada.get_by_role("button", name="Save the rule").click()
    ada.wait_for_url("**/rules/")
    expect(ada.locator(".entry")).to_contain_text("2 different operators before any call on prod/")

    run = ws.run(step("write_file", path="prod/version", content="2.0\n"))
    run.card()
    bob.get_by_role("link", name="Inbox").click()
    ada.goto(f"{server.url}/runs/{run.id}/")
    ada.get_by_role("button", name="Add my approval").click()
    expect(ada.get_by_text("You have approved this card")).to_be_visible()
    expect(bob.get_by_text("It needs 1 more approval.")).to_be_visible()
    bob.get_by_role("button", name="Apply 1 change").click()
    run.reaches("completed")

    ada.get_by_text("Account: ada").click()
    ada.get_by_role("link", name="Audit").click()
    ada.locator("#changelist-filter").get_by_role("link", name="bob").click()
    with ada.expect_download() as download:
        ada.get_by_role("link", name="Export as CSV").click()
    assert "approval.decided" in download.value.path().read_text()
    ada.locator("#result_list").get_by_role("link", name="Runbook").first.click()
    expect(ada.locator(".shown").last).to_contain_text(
        re.compile(r"2\.0.*ada chose.*bob chose", re.S)
    )


@pytest.fixture
def provider():
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port)]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):

        def answers():
            with suppress(httpx.TransportError):
                return client.get("/.well-known/openid-configuration").is_success

        try:
            until(answers)
            yield client
        finally:
            process.kill()


def test_single_sign_on_signs_a_person_in(server, new_page, provider):
    identities = {
        "first": {"email": "ada@example.com", "email_verified": True},
        "namesake": {"email": "a@example.com", "email_verified": True, "preferred_username": "ada"},
        "stranger": {"email": "eve@example.org", "email_verified": True},
        "unverified": {"email": "eve@example.com"},
    }
    for subject, claims in identities.items():
        provider.put(f"/users/{subject}", json=claims).raise_for_status()
    server.env |= {
        "HELIX_OIDC_ISSUER": str(provider.base_url),
        "HELIX_OIDC_CLIENT_ID": "helix",
        "HELIX_OIDC_CLIENT_SECRET": "a client's secret",
        "HELIX_OIDC_DOMAINS": "example.com",
    }

    def sign_on(subject, page=None):
        if page is None:
            page = new_page()
            page.goto(f"{server.url}/inbox/")
        page.route(re.compile("^https:"), lambda route: route.abort())  # the provider's styles
        page.get_by_role("button", name="single sign-on").click()
        page.locator("input[name=sub]").fill(subject)
        page.get_by_role("button", name="Authorize").click()
        return page.locator("body")

    ada = new_page()
    sign_in_first(ada, server.migrated().start())
    ada.get_by_text("Account: ada").click()
    ada.get_by_role("link", name="Password and tokens").click()
    expect(sign_on("first", ada)).to_contain_text("It is connected")
    expect(sign_on("first")).to_contain_text(re.compile(r"Account: ada\s.*Nothing needs you", re.S))
    expect(sign_on("namesake")).to_contain_text("Account: ada-2")
    for subject in ("stranger", "unverified"):
        expect(sign_on(subject)).to_contain_text("verified e-mail address at example.com")

    ada.goto(f"{server.url}/workspaces/new/")
    ada.get_by_label("Name", exact=True).fill("Typed before the session ended")
    ada.context.clear_cookies(name="helix_session")
    ada.get_by_label("Name", exact=True).press("Enter")
    sign_on("first", ada)
    expect(ada.get_by_label("Name", exact=True)).to_have_value("Typed before the session ended")


def test_a_provider_that_is_down_gives_a_page_that_leads_on(server, new_page):
    server.env |= {
        "HELIX_OIDC_ISSUER": f"http://127.0.0.1:{free_port()}",
        "HELIX_OIDC_CLIENT_ID": "helix",
    }
    page = new_page()
    page.goto(f"{server.migrated().start().url}/login/")
    page.get_by_role("button", name="single sign-on").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("link", name="Sign in").click()
    expect(page.get_by_label("Password")).to_be_visible()
