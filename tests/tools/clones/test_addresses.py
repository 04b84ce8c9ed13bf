"""Which URLs and addresses a clone may use. These tests send nothing anywhere."""

from ipaddress import ip_address

import pytest

from tools.clones import sources
from tools.clones.guard import PublicHosts
from tools.core.errors import ToolError
from tools.network.permits import Destination, NotAllowed, OwnAddresses

CODE = Destination("code.example.com", 443)
PUBLIC = ip_address("93.184.216.34")
PRIVATE = [
    "127.0.0.1",
    "10.1.2.3",
    "169.254.169.254",
    "100.64.0.1",
    "::1",
    "fd00::1",
    "::ffff:a00:1",
]


@pytest.mark.parametrize(
    "url",
    [
        "ext::sh -c true",
        "fd::3",
        "https::https://example.com/a",
        "git://example.com/a.git",
        "ftp://example.com/a.git",
        "--upload-pack=true",
        "-u@example.com:a",
        "git@-oProxyCommand=true:a",
        "ssh://-oProxyCommand=true/a",
        "git@example.com:-a",
        "ssh://git:password@example.com/a",
        "https://token@example.com/a/b",
        "https://example.com/a/b?token=1",
        "https://example.com\\@other.example/a",
        "https://example.com/a\nb",
        "https://example.com:99999/a",
        "https://*.example.com/a",
        "https:///a",
        "file://example.com/a",
        "file:///a%00b",
        "../shop",
        "example.com/a/b",
        "",
    ],
)
def test_any_other_form_of_url_is_refused(url):
    with pytest.raises(ToolError):
        sources.parse(url)


@pytest.mark.parametrize(
    ("parent", "url", "used"),
    [
        ("https://example.com/a/b.git", "../c.git", "https://example.com/a/c.git"),
        ("https://example.com/a/b.git", "../../../../c", "https://example.com/c"),
        ("https://example.com/a/b.git", "git@example.com:x/c.git", "https://example.com/x/c.git"),
        ("git@example.com:a/b.git", "../c.git", "git@example.com:a/c.git"),
        ("/srv/git/b", "../c", "/srv/git/c"),
        ("https://example.com/a/b.git", "/srv/git/c", None),
        ("https://example.com/a/b.git", "file:///srv/git/c", None),
        ("https://example.com/a/b.git", "git@other.example:x/c.git", None),
        ("git@example.com:a/b.git", "git@other.example:x/c.git", None),
        ("git@example.com:a/b.git", "/srv/git/c", None),
    ],
)
def test_a_submodule_gets_no_more_trust_than_its_repository(parent, url, used):
    if used:
        assert sources.of_submodule(url, sources.parse(parent)).url == used
    else:
        with pytest.raises(ToolError):
            sources.of_submodule(url, sources.parse(parent))


@pytest.mark.parametrize("address", [ip_address(each) for each in PRIVATE])
def test_a_private_address_is_used_only_for_the_host_and_port_that_an_admin_gave(address):
    given = PublicHosts(hosts=(str(CODE),))
    assert given.usable(CODE, [address]) == [address]
    assert PublicHosts().usable(CODE, [address, PUBLIC]) == [PUBLIC]
    others = [Destination(CODE.name, 8080), Destination("other.example", 443)]
    for reach, destination in [(PublicHosts(), CODE), *((given, other) for other in others)]:
        with pytest.raises(NotAllowed, match="private address"):
            reach.usable(destination, [address])


def test_helix_itself_is_never_cloned_from():
    reach = PublicHosts(hosts=(str(CODE),), helix=OwnAddresses(hosts=(str(CODE),)))
    with pytest.raises(NotAllowed, match="Helix itself"):
        reach.require_listed(CODE)
