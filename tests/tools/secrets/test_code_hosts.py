"""Which git URLs a code host's connection serves."""

import pytest

from tools.secrets.code_hosts import CodeHost, code_host_for

GITHUB = CodeHost("github", "github", "https://github.com", "a-long-token")
GITLAB = CodeHost("gitlab", "gitlab", "https://example.com:8443/git", "a-long-token")


@pytest.mark.parametrize(
    ("host", "url", "repository"),
    [
        (GITHUB, "https://github.com/acme/shop.git", "acme/shop"),
        (GITHUB, "https://ada@GitHub.com:443/acme/shop/", "acme/shop"),
        (GITHUB, "git@github.com:acme/shop.git", "acme/shop"),
        (GITHUB, "ssh://git@github.com:22/acme/.github", "acme/.github"),
        (GITLAB, "https://example.com:8443/git/acme/web/shop.git", "acme/web/shop"),
    ],
)
def test_a_url_on_the_host_names_its_repository(host, url, repository):
    assert code_host_for(url, [GITHUB, GITLAB]) is host
    assert host.repository_at(url) == repository


@pytest.mark.parametrize(
    "url",
    [
        "http://github.com/acme/shop",
        "https://github.com:444/acme/shop",
        "https://github.com.example.org/acme/shop",
        "https://github.com@example.org/acme/shop",
        "https://github.com/acme/..",
        "https://github.com/acme/shop?x=1",
        "https://github.com/acme/shop/issues",
        "https://example.com:8443/gitea/acme/shop",
        "/srv/github.com/acme/shop",
    ],
)
def test_any_other_url_gets_no_token(url):
    assert code_host_for(url, [GITHUB, GITLAB]) is None
