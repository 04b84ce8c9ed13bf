"""Deciding from its text whether a command can be rehearsed, and what it risks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tools.base import Assessment, Effect
from tools.context import Context
from tools.errors import Refused
from tools.hosts import hosts_in
from tools.risk import Risk
from tools.sandbox.mounts import opening, outside
from tools.shell.classifier import classify
from tools.shell.reading import Access, Nature, Part, Reading
from tools.territory import Zone
from tools.text import shorten, some, storable

_MOST_REASONS = 12
_LONGEST_ARGUMENT = 128 * 1024 - 1  # the kernel's limit, in bytes
_PYTHON_TOOL = re.compile(r"(python|pip)[\d.]*")


@dataclass(frozen=True)
class Command:
    text: str
    reading: Reading

    @classmethod
    def read(
        cls,
        context: Context,
        text: str,
        network: bool,
        connections: Sequence[str],
        secrets: Sequence[str],
    ) -> "Command":
        """Parse the command. What its arguments ask for counts as further parts."""
        if len(text.encode()) > _LONGEST_ARGUMENT:
            raise Refused("command: is too long. Write it to a script, and run that.")
        if connections:
            raise Refused(f"connections: this workspace has none named {connections[0]!r}.")
        reading = classify(text, context.territory)
        parts, accesses = list(reading.parts), list(reading.accesses)
        if network and not reading.network:
            parts.append(_asked("network: true", Risk.EXTERNAL, "asks for the network"))
        for name in secrets:
            place = context.territory.locate(name)
            if not place.secret or not place.path.is_file():
                raise Refused(f"secrets: {name!r} is not a secret file of this workspace.")
            parts.append(_asked(f"secrets: {name}", Risk.SECRET, place.reading().reason))
            accesses.append(Access(place, writes=False))
        online = network or reading.network
        return cls(
            text, replace(reading, parts=tuple(parts), accesses=tuple(accesses), network=online)
        )

    @property
    def natures(self) -> set[Nature]:
        return {part.nature for part in self.reading.parts}

    @property
    def uses_project_programs(self) -> bool:
        """Otherwise a file planted as `.venv/bin/git` would run with an approved `git push`."""
        return bool(self.natures & {Nature.CODE, Nature.TEST, Nature.FORMAT}) or any(
            _PYTHON_TOOL.fullmatch(word) for part in self.reading.parts for word in part.words[:1]
        )

    def needs(self) -> list[str]:
        """What it needs that a rehearsal does not have."""
        accesses = self.reading.accesses
        outside = [
            access.place.name
            for access in accesses
            if access.place.zone in (Zone.OUTSIDE, Zone.HELIX)
        ]
        secret = [
            access.place.name
            for access in accesses
            if access.place.secret and (not access.writes or access.place.path.exists())
        ]
        needs = ["the network"] * self.reading.network
        needs += [some(list(dict.fromkeys(names))) for names in (secret + outside,) if names]
        return needs or ["a secret"] * (self.reading.risk is Risk.SECRET)


def assess(
    context: Context,
    command: str,
    network: bool,
    connections: Sequence[str],
    secrets: Sequence[str],
    **_: object,
) -> Assessment:
    context.refuse_redacted(command)
    parsed = Command.read(context, command, network, connections, secrets)
    reading, needs = parsed.reading, parsed.needs()
    rehearsed = context.sandbox.works and not needs
    reasons = _reasons(reading.parts, several_lines="\n" in command.strip())
    if context.sandbox.works and needs:
        reasons.append(
            f"It needs {' and '.join(needs)}, so it cannot be rehearsed: it will run in the "
            "sandbox, on the real workspace."
        )
    if opened := {str(opening(access)) for access in outside(reading.accesses) if access.writes}:
        reasons.append(f"To write there, it gets all of {some(sorted(opened))}.")
    only_reads = context.sandbox.works and not reading.network and parsed.natures <= {Nature.READ}
    inside = [access for access in reading.accesses if access.place.zone is Zone.WORKSPACE]
    own_data = [a.place.name for a in reading.accesses if a.place.zone is Zone.HELIX]
    return Assessment(
        risk=reading.risk,
        reasons=tuple(map(storable, reasons)),
        effect=Effect.CHANGE_SET
        if rehearsed
        else Effect.NONE
        if only_reads
        else Effect.IRREVERSIBLE,
        forbidden=f"{own_data[0]} is Helix's own data." if own_data else "",
        parts=reading.parts,
        paths=tuple(storable(access.place.name) for access in inside if access.writes),
        reads=tuple(dict.fromkeys(storable(access.place.name) for access in reading.accesses)),
        hosts=hosts_in(word for part in reading.parts for word in part.words)
        if reading.network
        else (),
        outside=any(access.place.zone is Zone.OUTSIDE for access in reading.accesses),
        pinned=tuple(dict.fromkeys(access.place.name for access in inside)),
        essence=[command.strip(), reading.network, sorted(secrets), sorted(connections)],
        rehearsed=rehearsed,
        risk_before_rehearsal=_without_code(reading.parts) if rehearsed else None,
        opaque=not rehearsed and bool(parsed.natures & {Nature.CODE, Nature.TEST}),
        unconfined=context.sandbox.problem,
    )


def _asked(text: str, risk: Risk, reason: str) -> Part:
    return Part(text, 0, tuple(text.split(" ", 1)), Nature.READ, risk, reason)


def _without_code(parts: Sequence[Part]) -> Risk:
    known = (p.risk for p in parts if p.nature is not Nature.CODE or p.risk is not Risk.WRITE)
    return max(known, default=Risk.SAFE)


def _reasons(parts: Sequence[Part], *, several_lines: bool) -> list[str]:
    """The riskiest parts first. Harmless ones are named only if there is nothing else."""
    notable = [part for part in parts if part.risk is not Risk.SAFE] or parts
    reasons = [
        f"{f'Line {part.line}: ' if several_lines and part.line else ''}"
        f"`{shorten(part.text, 120)}` {part.reason}"
        for part in sorted(notable, key=lambda part: part.risk, reverse=True)
    ]
    return list(dict.fromkeys(reasons))[:_MOST_REASONS]
