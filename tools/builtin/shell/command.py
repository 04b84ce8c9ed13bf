"""A parsed command line, with the network, connections and secrets that its call asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tools.builtin.shell import destinations, installs, through_connections
from tools.builtin.shell.destinations import Destinations
from tools.classifier.commands import classify
from tools.classifier.reading import Access, Nature, Part, Purpose, Reading
from tools.context import Context
from tools.core import hosts as host_names
from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.core.text import shorten, some, suggest
from tools.secrets.connections import Connection
from tools.workspace.paths import Zone

_LONGEST_ARGUMENT = 128 * 1024 - 1  # the kernel's limit, in bytes
_PYTHON_TOOL = re.compile(r"(python|pip)[\d.]*")


@dataclass(frozen=True)
class Command:
    text: str
    reading: Reading
    connections: tuple[Connection, ...] = ()
    secrets: tuple[str, ...] = ()  # named secrets, which the command gets as variables
    destinations: Destinations | None = None  # set if it goes through the gateway
    background: str = ""  # its name, if it is to outlive its call

    @classmethod
    def read(
        cls,
        context: Context,
        command: str,
        network: bool,
        connections: Sequence[str],
        secrets: Sequence[str],
        hosts: Sequence[str] = (),
        background: str | None = None,
        **_: object,
    ) -> "Command":
        """Parse the command. What its arguments ask for counts as further parts."""
        if len(command.encode()) > _LONGEST_ARGUMENT:
            raise Refused("command: is too long. Write it to a script, and run that.")
        hosts = _checked_hosts(hosts)
        network = network or bool(hosts)
        reading = classify(
            command,
            context.workspace_paths,
            checkpoint=context.checkpoint,
            online=network or bool(connections) or not context.sandbox.works,
            has_servers=context.shared_loopback is not None,
        )
        keyring = context.keyring
        parts, accesses = list(reading.parts), list(reading.accesses)
        used = tuple(keyring.connection(name, "connections") for name in dict.fromkeys(connections))
        if used:  # a part is as risky as it is through the connection that trusts it least
            ways = zip(*(through_connections.through(each, parts) for each in used), strict=True)
            parts = [max(judged, key=lambda part: part.risk) for judged in ways]
            parts += _beyond(used, hosts, parts, context)
        elif hosts:
            reason = "asks to reach these hosts"
            parts.append(_asked(f"hosts: {' '.join(hosts)}", Risk.EXTERNAL, reason))
        elif network and not reading.network:
            parts.append(_asked("network: true", Risk.EXTERNAL, "asks for the network"))
        for name in secrets:
            reason = f"uses the secret {name}"
            if name not in keyring.secrets:
                accesses.append(_secret_file(context, name))
                reason = accesses[-1].place.reading().reason
            parts.append(_asked(f"secrets: {name}", Risk.SECRET, reason))
        online = network or reading.network or bool(used)
        reading = replace(reading, parts=tuple(parts), accesses=tuple(accesses), network=online)
        found = None
        if online and context.listed:
            found = destinations.find(
                command,
                reading,
                context,
                asked=hosts,
                connections=used,
                in_background=bool(background),
            )
        named = tuple(name for name in secrets if name in keyring.secrets)
        return cls(command, reading, used, named, found, background or "")

    def stays_in_a_draft(self, context: Context) -> bool:
        """Whether it changes only a draft, though it is not rehearsed.

        It may download from the package sources, but not use a secret or anything else outside.
        """
        reading = self.reading
        zones = {access.place.zone for access in reading.accesses}
        if not context.workspace_paths.origin or self.connections or reading.risk is Risk.SECRET:
            return False
        if zones & {Zone.OUTSIDE, Zone.HELIX} or any(a.place.secret for a in reading.accesses):
            return False
        if self.destinations is None:
            return bool(self.background)
        online = [part for part in reading.parts if part.network and not installs.is_install(part)]
        if not self.destinations.all:
            return bool(self.background)  # a server may look as if it needs the network
        sources = destinations.sources_of(context)
        return not online and all(
            any(host_names.matches(source, host) for source in sources)
            for host in self.destinations.all
        )

    @property
    def natures(self) -> set[Nature]:
        return {part.nature for part in self.reading.parts}

    @property
    def purpose(self) -> Purpose:
        removals = frozenset(part.removal for part in self.reading.parts if part.removal)
        return Purpose(frozenset(self.natures - {Nature.READ}), removals)

    @property
    def runs_project_code(self) -> bool:
        return any(map(through_connections.runs_project_code, self.reading.parts))

    @property
    def runs_git(self) -> bool:
        invocations = (each for part in self.reading.parts for each in part.invocations)
        return any(each.words[0] == "git" for each in invocations)

    @property
    def uses_project_programs(self) -> bool:
        """Whether the project's own programs are put on the command's PATH.

        If they always were, a file planted as `.venv/bin/git` would run with an approved `git
        push`.
        """
        if self.connections:
            return self.runs_project_code
        return (
            self.runs_project_code
            or bool(self.natures & {Nature.CODE, Nature.FORMAT})
            or any(
                _PYTHON_TOOL.fullmatch(word)
                for part in self.reading.parts
                for word in part.words[:1]
            )
        )

    @property
    def only_reads(self) -> bool:
        """Whether the command only reads, and so can be run again after a crash.

        For a command that uses a connection, this is also enforced.
        """
        if not self.natures <= {Nature.READ}:
            return False
        return self.reading.risk is Risk.SAFE if self.connections else not self.reading.network

    def needs(self) -> list[str]:
        """What the command needs that a rehearsal does not have."""
        accesses = self.reading.accesses
        outside = [a.place.name for a in accesses if a.place.zone in (Zone.OUTSIDE, Zone.HELIX)]
        secret = [
            access.place.name
            for access in accesses
            if access.place.secret and (not access.writes or access.place.path.exists())
        ]
        needs = [f"the connection {connection.name}" for connection in self.connections]
        if self.reading.network and not needs:
            needs.append("the network")
        if names := secret + outside:
            needs.append(some(list(dict.fromkeys(names))))
        if self.reading.risk is Risk.SECRET and not needs:
            needs.append("a secret")
        return needs


def _checked_hosts(given: Sequence[str]) -> list[str]:
    hosts = list(dict.fromkeys(host.strip().lower() for host in given))
    if wrong := [shorten(host, 80) for host in hosts if not host_names.is_one_host(host)]:
        raise Refused(f"hosts: write each as name or name:port, with no wildcard: {some(wrong)}.")
    return hosts


def _beyond(
    connections: Sequence[Connection], hosts: Sequence[str], parts: Sequence[Part], context: Context
) -> list[Part]:
    """Credentials could be sent to a host that no connection names, so that asks."""
    known = [host for each in connections for host in destinations.of_connection(each)]
    # In a draft, a remote may have been changed with no card.
    if context.listed and (known or context.workspace_paths.origin):
        hosts = [*hosts, *destinations.of_git_remotes(parts, context)]
    others = [host for host in hosts if not any(host_names.is_within(each, host) for each in known)]
    reason = "reaches hosts that its connection does not have"
    return [_asked(f"hosts: {' '.join(others)}", Risk.SECRET, reason)] if others else []


def _asked(text: str, risk: Risk, reason: str) -> Part:
    return Part(text, 0, tuple(text.split(" ", 1)), Nature.READ, risk, reason)


def _secret_file(context: Context, name: str) -> Access:
    place = context.workspace_paths.locate(name)
    if not place.secret or not place.path.is_file():
        known = suggest(name, context.keyring.secrets) if context.keyring.secrets else ""
        raise Refused(
            f"secrets: {name!r} is not a secret file of this workspace, "
            f"nor a named secret. {known}".strip()
        )
    return Access(place, writes=False)
