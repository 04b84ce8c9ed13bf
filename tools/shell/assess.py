"""Deciding from its text whether a command can be rehearsed, and what it risks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tools import hosts
from tools.base import Assessment, Effect
from tools.context import Context
from tools.risk import Risk
from tools.sandbox.mounts import opening, outside
from tools.shell import forecasts
from tools.shell.command import Command
from tools.shell.reading import Nature, Part
from tools.territory import Zone
from tools.text import shorten, some, storable

_MOST_REASONS = 12


def assess(context: Context, **arguments: Any) -> Assessment:
    context.refuse_redacted(arguments["command"])
    command = Command.read(context, **arguments)
    needs, asked = command.needs(), [sorted(arguments[name]) for name in ("secrets", "connections")]
    found = assess_command(command, context, rehearsed=context.sandbox.works and not needs)
    reasons = list(found.reasons)
    if context.sandbox.works and needs:
        reasons.append(
            f"It needs {' and '.join(needs)}, so it cannot be rehearsed: it will run in the "
            "sandbox, on the real workspace."
        )
    if opened := {str(opening(a)) for a in outside(command.reading.accesses) if a.writes}:
        reasons.append(f"To write there, it gets all of {some(sorted(opened))}.")
    essence = [command.text.strip(), command.reading.network, *asked]
    return replace(found, reasons=tuple(map(storable, reasons)), essence=essence)


def assess_command(command: Command, context: Context, *, rehearsed: bool) -> Assessment:
    reading, accesses = command.reading, command.reading.accesses
    inside = [access for access in accesses if access.place.zone is Zone.WORKSPACE]
    own_data = [access.place.name for access in accesses if access.place.zone is Zone.HELIX]
    sends_out = reading.risk >= Risk.EXTERNAL and reading.network  # perhaps all of a folder
    pinned = [a.place for a in inside if sends_out or not a.place.path.is_dir()]
    new = [each for each in command.connections if each.name not in context.used_connections]
    return Assessment(
        risk=reading.risk,
        reasons=tuple(map(storable, _reasons(command))),
        effect=Effect.CHANGE_SET if rehearsed else _effect(command, context),
        forbidden=f"{own_data[0]} is Helix's own data." if own_data else "",
        parts=reading.parts,
        paths=tuple(storable(access.place.name) for access in inside if access.writes),
        reads=tuple(dict.fromkeys(storable(access.place.name) for access in accesses)),
        hosts=_hosts(reading.parts) if reading.network else (),
        outside=bool(outside(accesses)),
        pinned=tuple(dict.fromkeys(place.name for place in pinned)),
        rehearsed=rehearsed,
        risk_before_rehearsal=_without_code(reading.parts) if rehearsed else None,
        opaque=not rehearsed and any(_is_opaque(part, command) for part in reading.parts),
        unconfined=context.sandbox.problem,
        connections=tuple(connection.name for connection in new),
        foreseeable=any(map(forecasts.applies, reading.parts)),
        dangerous=any(part.risk is Risk.DESTRUCTIVE for part in reading.parts),
    ).raised_by([finding for each in new for finding in each.first_use(())])


def _hosts(parts: Sequence[Part]) -> tuple[str, ...]:
    told = [
        word for part in parts for each in part.invocations for word in (*each.words, *each.options)
    ]
    named = hosts.hosts_in([*(word for part in parts for word in part.words), *filter(None, told)])
    return (*named, *[hosts.UNKNOWN] * any(p.risk > Risk.WRITE and not p.is_known for p in parts))


def _effect(command: Command, context: Context) -> Effect:
    """Of one that is not rehearsed."""
    if context.sandbox.works and command.only_reads:
        return Effect.NONE
    tests_only = command.connections and command.reading.risk is Risk.SAFE
    return Effect.IDEMPOTENT if tests_only else Effect.IRREVERSIBLE


def _is_opaque(part: Part, command: Command) -> bool:
    for_development = command.connections and all(c.development for c in command.connections)
    if part.nature is Nature.TEST or forecasts.applies(part):
        return not for_development and part.nature in (Nature.TEST, Nature.CODE)
    return part.nature is Nature.CODE


def _without_code(parts: Sequence[Part]) -> Risk:
    known = (p.risk for p in parts if p.nature is not Nature.CODE or p.risk is not Risk.WRITE)
    return max(known, default=Risk.SAFE)


def _reasons(command: Command) -> list[str]:
    """The riskiest parts first. Harmless ones are named only if there is nothing else."""
    parts, several_lines = command.reading.parts, "\n" in command.text.strip()
    notable = [part for part in parts if part.risk is not Risk.SAFE] or parts
    each = (
        f"{f'Line {part.line}: ' if several_lines and part.line else ''}"
        f"`{shorten(part.text, 120)}` {part.reason}"
        for part in sorted(notable, key=lambda part: part.risk, reverse=True)
    )
    return list(dict.fromkeys(each))[:_MOST_REASONS]
