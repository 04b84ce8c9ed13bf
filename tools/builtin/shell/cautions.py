"""What every card says about a command's network, and about a process that outlives its call."""

from collections.abc import Iterator, Sequence

from tools.builtin.shell.command import Command
from tools.builtin.shell.destinations import Destinations
from tools.context import Context
from tools.core.text import storable

_ANY_HOST = "shares this machine's network, and can reach any host, this machine included"


def about(command: Command, context: Context) -> tuple[str, ...]:
    return tuple(map(storable, _sentences(command, context)))


def _sentences(command: Command, context: Context) -> Iterator[str]:
    if command.destinations:
        yield _on_its_hosts(command.destinations)
    elif not context.sandbox.works:
        yield f"Without a sandbox, it {_ANY_HOST}."
    elif command.reading.network:
        yield f"The workspace's network is open, so it {_ANY_HOST}."
    if command.background:
        yield (
            f"It outlives this call, as the background process `{command.background}`, and keeps "
            "all that it is given here until it is stopped or its draft ends."
        )


def _on_its_hosts(found: Destinations) -> str:
    """No host is left out, however many there are."""
    groups = {
        "{}": (*found.given, *found.in_text),
        "the package sources ({})": found.package_sources,
        "the hosts that the workspace allows ({})": found.allowed,
    }
    reached = [words.format(_listed(hosts)) for words, hosts in groups.items() if hosts]
    if not reached:
        return "It names no host, so the gateway will refuse every connection."
    return f"It can reach only {' and '.join(reached)}."


def _listed(hosts: Sequence[str]) -> str:
    return ", ".join(f"`{host}`" for host in hosts)
