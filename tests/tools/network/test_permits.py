"""What the gateway decides. Nothing here connects to any address."""

import ipaddress

import pytest

from tools.network import outside
from tools.network.permits import Destination, NotAllowed, OwnAddresses, Permit, Reach

PUBLIC = "93.184.216.34"
NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
    *("169.254.7.7", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
    *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "64:ff9b:1::1", "2002:a01:203::"),
]


def usable(reach, name, *addresses, port=443):
    found = reach.usable(Destination(name, port), [ipaddress.ip_address(a) for a in addresses])
    return [str(address) for address in found]


@pytest.mark.parametrize(
    ("pattern", "name", "port", "is_listed"),
    [
        ("a.test", "a.test", 22, True),
        ("a.test:443", "a.test", 443, True),
        ("a.test:443", "a.test", 4430, False),
        ("a.test", "b.a.test", 443, False),
        ("a.test", "a.test.evil.test", 443, False),
        ("*.a.test", "c.b.a.test", 443, True),
        ("*.a.test", "a.test", 443, False),
        ("*.a.test", "nota.test", 443, False),
        ("*.a.test:443", "b.a.test", 80, False),
        ("[::1]", "::1", 80, True),
        ("[::1]:80", "::1", 81, False),
        ("localhost", "127.0.0.1", 80, False),
    ],
)
def test_a_pattern_lists_only_its_own_names_and_ports(pattern, name, port, is_listed):
    assert Reach((pattern,)).lists(Destination(name, port)) is is_listed


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_a_wildcard_never_reaches_an_address_that_is_not_public(address):
    with pytest.raises(NotAllowed, match="private address"):
        usable(Reach(("*.a.test",)), "b.a.test", address)


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_a_wildcard_uses_only_the_public_addresses_of_a_name(address):
    assert usable(Reach(("*.a.test",)), "b.a.test", "10.1.2.3", address) == [address]


@pytest.mark.parametrize("address", ["127.0.0.1", "10.1.2.3", "fe80::1"])
def test_a_host_that_is_itself_listed_may_be_private(address):
    assert usable(Reach(("*.a.test", "b.a.test")), "b.a.test", address) == [address]


def test_a_host_that_is_listed_for_another_port_is_private_to_a_wildcard():
    with pytest.raises(NotAllowed):
        usable(Reach(("*.a.test", "b.a.test:22")), "b.a.test", "10.1.2.3")


@pytest.mark.parametrize("address", ["127.0.0.1", "127.8.8.8", "0.0.0.0"])
def test_helixs_port_is_refused_under_any_name_of_this_machine(address):
    with pytest.raises(NotAllowed, match="Helix itself"):
        usable(Reach(("a.test",), helix=OwnAddresses(ports=(443,))), "a.test", address)


def test_helixs_public_address_is_refused():
    reach = Reach(("helix.test",), helix=OwnAddresses(hosts=("helix.test:443",)))
    with pytest.raises(NotAllowed, match="Helix itself"):
        reach.require_listed(Destination("helix.test", 443))


def test_refusals_cannot_crowd_a_reached_host_out_of_the_record():
    permit = Permit(Reach())
    for number in range(1000):
        permit.record(f"{number}.test", allowed=False)
    permit.record("reached.test", allowed=True)
    assert permit.tried["reached.test"] is True


@pytest.mark.parametrize(
    ("no_proxy", "name", "is_direct"),
    [
        (".corp.test", "git.corp.test", True),
        ("a.test, *.corp.test", "git.corp.test", True),
        ("corp.test", "notcorp.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "192.168.1.1", False),
        ("*", "a.test", True),
        ("", "localhost", True),
    ],
)
def test_no_proxy_is_read_as_other_programs_read_it(names, monkeypatch, no_proxy, name, is_direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (outside.upstream_for(Destination(name, 443), "https", Reach()) is None) is is_direct


def test_an_empty_proxy_for_one_host_means_a_direct_connection(names):
    reach = Reach(proxies=(("", "proxy.test:3128"), ("a.test", "")))
    assert outside.upstream_for(Destination("a.test", 443), "https", reach) is None


@pytest.mark.parametrize("proxy", ["socks5://ada:horse@p.test", "http://ada:horse@p.test:port"])
def test_an_unusable_proxy_is_explained_without_its_password(proxy):
    with pytest.raises(OSError, match="This machine's proxy") as raised:
        outside.parse_upstream(proxy)
    assert "horse" not in str(raised.value)
