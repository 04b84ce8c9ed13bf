"""The hosts that a command may reach through the gateway. Its card shows them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.builtin.shell import installs, through_connections
from tools.classifier.reading import Nature, Part, Reading
from tools.context import Context
from tools.core import hosts
from tools.core.risk import Risk
from tools.git import remotes
from tools.git.settings import read_small_file
from tools.launch import owners_proxies, package_sources
from tools.network.permits import Reach, as_address, is_loopback
from tools.secrets import git_signing
from tools.secrets.connections import Connection

_MOST_HOSTS = 100
_MOST_PORTS = 20
_NUMBER = re.compile(r"(?<![\w.])(?:-[pP])?(\d{2,5})(?![\w.])")
_OVER_SSH = re.compile(r"[\w.-]+@[\w-]+\.[\w.-]+:")
_NAMES_A_HOST = re.compile(r"(PG|\w+_)?HOST(ADDR|NAME)?")


@dataclass(frozen=True)
class Destinations:
    """Each host is under the first heading that applies."""

    given: tuple[str, ...]  # the `hosts` argument, the connections' hosts and git's remotes
    in_text: tuple[str, ...]
    package_sources: tuple[str, ...]  # if it is an install
    allowed: tuple[str, ...]  # by the workspace's rules
    reach: Reach

    @property
    def all(self) -> tuple[str, ...]:
        """The hosts that the command itself asks for."""
        return (*self.given, *self.in_text, *self.package_sources)


def find(
    text: str,
    reading: Reading,
    context: Context,
    *,
    asked: Sequence[str],
    connections: Sequence[Connection],
    in_background: bool,
) -> Destinations:
    assert context.listed
    given = [*asked, *(host for each in connections for host in of_connection(each))]
    # A command that holds credentials gets no host that it did not ask for.
    by_rules = () if connections or reading.risk is Risk.SECRET else context.listed.allowed
    with_remotes = "\n".join([text, *_urls_of_git_remotes(reading.parts, context)])
    given += _on_allowed_ports(of_git_remotes(reading.parts, context), with_remotes, by_rules)
    named = _on_allowed_ports(_named(text, reading, context, connections), with_remotes, by_rules)
    in_text = _outside_the_draft(named, context, in_background=in_background)
    allowed = _outside_the_draft(by_rules, context, in_background=in_background)
    is_an_install = not connections and any(map(installs.is_install, reading.parts))
    is_an_install |= any(part.network and installs.is_install(part) for part in reading.parts)
    sources = sources_of(context) if is_an_install else ()
    first = tuple(dict.fromkeys(given))
    second = tuple(host for host in dict.fromkeys(in_text) if host not in first)[:_MOST_HOSTS]
    third = tuple(host for host in sources if host not in (*first, *second))
    fourth = tuple(host for host in allowed if host not in (*first, *second, *third))
    every = (*first, *second, *third, *fourth)
    may_serve = any(part.nature in (Nature.CODE, Nature.TEST) for part in reading.parts)
    shown = context.shown_hosts
    reach = Reach(
        hosts=tuple(host for host in every if shown is None or host in shown),
        own_server_first=tuple(
            host for host in (*second, *fourth) if may_serve and is_loopback(hosts.split(host)[0])
        ),
        ports=_ports_in(text, connections),
        helix=context.listed.helix,
        proxies=owners_proxies.for_programs(_programs_in(reading.parts)),
    )
    return Destinations(first, second, third, fourth, reach)


def _named(
    text: str, reading: Reading, context: Context, connections: Sequence[Connection]
) -> list[str]:
    """Return the hosts that a command gets for having them in its text."""
    if reading.risk < Risk.EXTERNAL:  # what needs no approval gets no host just by naming it
        return []
    found = _in_text(text, reading, context)
    if not connections or reading.risk.always_asks:
        return found
    # Credentials go to another host only if a person sees that on a card.
    own = [host for each in connections for host in of_connection(each)]
    return [host for host in found if any(hosts.matches(each, host) for each in own)]


def _on_allowed_ports(found: Sequence[str], text: str, allowed: Sequence[str]) -> list[str]:
    """Narrow `https://name` to `name:443` where that is allowed, so that the rule covers it."""
    narrowed: list[str] = []
    for host in found:
        implied = hosts.on_implied_ports(host, text)
        narrowed += implied if implied and set(implied) <= set(allowed) else [host]
    return narrowed


def _outside_the_draft(
    found: Sequence[str], context: Context, *, in_background: bool
) -> tuple[str, ...]:
    """Leave out the loopback hosts that stand for the draft's own servers."""
    served = context.shared_loopback.ports if context.shared_loopback else ()
    return tuple(
        host
        for host in found
        if not is_loopback(hosts.split(host)[0])
        or not (in_background or hosts.split(host)[1] in served)
    )


def sources_of(context: Context) -> tuple[str, ...]:
    assert context.listed
    chosen = context.listed.package_hosts
    return package_sources.of_this_machine() if chosen is None else chosen


def of_connection(connection: Connection) -> list[str]:
    """Return the hosts that it lists. If it lists none, its settings say where it leads."""
    if connection.hosts:
        return [*connection.hosts, *_in_variables(connection)]
    texts = [*connection.contents.values(), *map(_text_of, connection.files)]
    servers = (
        line for text in texts for line in text.splitlines() if re.search(r"\bserver\b", line)
    )
    return [*_in_variables(connection), *hosts.in_urls("\n".join(servers))]


def of_git_remotes(parts: Sequence[Part], context: Context) -> list[str]:
    found = map(remotes.host_of, _urls_of_git_remotes(parts, context))
    return list(dict.fromkeys(filter(hosts.is_one_host, found)))


def _urls_of_git_remotes(parts: Sequence[Part], context: Context) -> list[str]:
    commands = [
        [*filter(None, each.words), *each.options]
        for part in parts
        if part.network
        for each in part.invocations[:1]
        if each.words[0] in ("git", "git-lfs")
    ]
    found: list[str] = []
    for words in commands:
        for git_dir in _repositories_for(words, context):
            settings = git_signing.settings_for(git_dir)
            found += remotes.used_by(words, settings, branch_of(git_dir))
    return found


def _programs_in(parts: Sequence[Part]) -> set[str]:
    return {each.words[0] or "" for part in parts for each in part.invocations}


def _repositories_for(words: Sequence[str], context: Context) -> list[Path]:
    """A command may change into any of the workspace's repositories, unless it has only one."""
    own, *inner = git_signing.repositories(context.root)
    return (
        [own]
        if own.is_dir() and not any(word.startswith("-C") for word in words)
        else [own, *inner]
    )


def branch_of(git_dir: Path) -> str:
    head = os.fsdecode(read_small_file(git_dir / "HEAD")).strip()
    return head.removeprefix("ref: refs/heads/")


def _in_text(text: str, reading: Reading, context: Context) -> list[str]:
    found = hosts.in_urls(text)
    files = {os.path.basename(access.place.name).lower() for access in reading.accesses}
    for part in reading.parts:
        words = [
            word for each in part.invocations for word in (*each.words[1:], *each.options) if word
        ]
        found += hosts.in_urls(" ".join(words))
        if not part.network:
            continue
        programs = {each.words[0] for each in part.invocations}
        if "git" in programs:
            found += (remotes.host_of(word) for word in words if not re.search(r"\s", word))
            continue
        if installs.is_install(part):  # `lodash.get` and `react@npm:preact` name no host
            found += map(remotes.host_of, filter(_OVER_SSH.match, words))
            continue
        found += through_connections.hosts_named(part, part.invocations)
        bare = hosts.hosts_in(
            word for word in words if not os.path.lexists(context.root / word[:200])
        )
        found += (host for host in bare if host not in files and _could_be_a_host(host))
    return [host for host in found if hosts.is_one_host(host)]


def _could_be_a_host(host: str) -> bool:
    """A number such as `1.5` is not one."""
    name = hosts.split(host)[0]
    return as_address(name) is not None or not name.rpartition(".")[2].isdecimal()


def _in_variables(connection: Connection) -> Iterator[str]:
    """A variable such as PGHOST or DATABASE_URL names a host, and PGPORT its port."""
    for name, value in connection.variables.items():
        port = connection.variables.get(re.sub(r"HOST(ADDR|NAME)?$", "PORT", name), "")
        host = f"{value.lower()}:{port}" if port.isdecimal() else value.lower()
        if _NAMES_A_HOST.fullmatch(name) and hosts.is_one_host(host):
            yield host
        elif not name.lower().endswith("proxy"):
            yield from hosts.in_urls(value)[:1]


def _text_of(file: str) -> str:
    return read_small_file(Path(file)).decode(errors="replace")


def _ports_in(text: str, connections: Sequence[Connection]) -> tuple[int, ...]:
    values = (value for each in connections for value in each.variables.values())
    numbers = dict.fromkeys(map(int, _NUMBER.findall(" ".join([*values, text]))))
    return tuple(number for number in numbers if 0 < number < 65536)[:_MOST_PORTS]
