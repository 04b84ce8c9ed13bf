"""The ways in which people and other systems reach a server, for pinning and for testing."""

import httpx

from tests.support.api import Api
from tests.support.server import NO_TLS


def new_client(server, **options):
    return httpx.Client(base_url=server.url, trust_env=False, verify=NO_TLS, timeout=30, **options)


class TokenApi(Api):
    """The API as the holder of a token sees it. It shares the server's connection."""

    def __init__(self, server, token):
        super().__init__(server.http)
        self.authorization = {"Authorization": f"Bearer {token}"}

    def send(self, method, route, expect, body=None, headers=None, **options):
        headers = self.authorization | (headers or {})
        return super().send(method, route, expect, body, headers=headers, **options)


def submit_form(browser, address, **fields):
    """Opens a page and posts its form, as a browser without JavaScript does."""
    page = browser.get(address, follow_redirects=True)
    token = next(value for name, value in browser.cookies.items() if "csrf" in name)
    return browser.post(page.url, data={"csrfmiddlewaretoken": token, **fields})


def proxy_settings(inbox):
    """A receiver's address is stored encrypted, so it cannot follow a test's changing port.

    The receivers therefore have names that never resolve, and the inbox acts as their proxy.
    """
    settings = {"http_proxy": inbox.url, "no_proxy": "127.0.0.1"}
    return settings | {name.upper(): value for name, value in settings.items()}
