"""Deciding from its text whether a command can be rehearsed, and what it risks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tools.base import Assessment, Effect
from tools.builtin.shell import (
    cautions,
    destinations,
    forecasts,
    missing_connections,
    private_files,
)
from tools.builtin.shell.command import Command
from tools.changes.judging import outputs
from tools.changes.model import NOT_OWN
from tools.changes.roles import is_output
from tools.classifier.reading import Access, Nature, Part, Removal
from tools.context import Context
from tools.core import hosts
from tools.core.errors import Refused
from tools.core.risk import Finding, Risk
from tools.core.text import shorten, some, storable
from tools.core.tree import walk
from tools.launch.mounts import opening, outside
from tools.network.namespaces import why_no_private_networks
from tools.secrets import git_signing
from tools.workspace.names import is_cache, is_report
from tools.workspace.paths import Zone

LISTED = "listed"  # ends the identity of a command that goes through the gateway
_MOST_REASONS = 12
_CHECKOUTS = [("git", verb) for verb in ("pull", "merge", "rebase", "switch", "checkout", "reset")]


def assess(context: Context, **arguments: Any) -> Assessment:
    context.refuse_redacted(arguments["command"])
    command = Command.read(context, **arguments)
    _require_what_it_needs(command, context)
    needs = command.needs()
    rehearsed = context.sandbox.works and not needs and not command.background
    found = assess_command(command, context, rehearsed=rehearsed)
    found = replace(found, cautions=cautions.about(command, context))
    if command.stays_in_a_draft(context):
        return _as_a_change_to_the_draft(
            found, command, identity_of(arguments, command.reading.network)
        )
    reasons = []
    if context.sandbox.works and needs:
        where = "in the draft" if context.workspace_paths.origin else "on the real workspace"
        reasons.append(
            f"It needs {' and '.join(needs)}, so it cannot be rehearsed: it will run in the "
            f"sandbox, {where}."
        )
        reasons += git_signing.warnings(context.root, command.reading.parts, command.connections)
        reasons += _warn_of_siblings(command, context)
    if opened := {str(opening(a)) for a in outside(command.reading.accesses) if a.writes}:
        reasons.append(f"To write there, it gets all of {some(sorted(opened))}.")
    if context.sandbox.works and needs:
        found = _with_what_nobody_approved(found, command, context)
    identity = identity_of(arguments, command.reading.network)
    # A plan must not cover it once the network has been opened, or a remote has changed.
    if command.destinations:
        identity += [LISTED, *destinations.of_git_remotes(command.reading.parts, context)]
    return replace(
        found,
        reasons=(*found.reasons, *map(storable, reasons)),
        identity=identity,
        missing=missing_connections.foreseen(command, context),
    )


def identity_of(arguments: Mapping[str, Any], network: bool) -> list[object]:
    """What makes two shell calls the same."""
    asked = [sorted(arguments[name]) for name in ("secrets", "connections")]
    # These two are left out when empty, so that a stored plan still knows its calls.
    newer = [{name: arguments[name]} for name in ("hosts", "background") if arguments[name]]
    return [arguments["command"].strip(), network, *asked, *newer]


def _require_what_it_needs(command: Command, context: Context) -> None:
    if command.background and not context.workspace_paths.origin:
        raise Refused(
            "background: a process can outlive its call only in a draft, and this run works in "
            "place. Start it, use it and end it in one command."
        )
    if not (command.background or command.destinations):
        return
    if problem := why_no_private_networks(context.sandbox):
        what = "start a background process" if command.background else "use the network"
        raise Refused(
            f"This command cannot {what}, as Helix's gateway does not work here. {problem}"
        )


def _as_a_change_to_the_draft(found: Assessment, command: Command, identity: object) -> Assessment:
    """Nothing but the draft is at stake, so that is its risk."""
    reason = "It starts a process that keeps running, and that can change the draft."
    if command.destinations and command.destinations.all:
        reason = "It needs only the package sources, so it counts as a change to the draft."
    return replace(
        found,
        risk=Risk.DESTRUCTIVE if found.dangerous else Risk.WRITE,
        reasons=(*found.reasons, reason),
        stays_inside=True,
        opaque=False,
        identity=identity,
    )


def _warn_of_siblings(command: Command, context: Context) -> list[str]:
    """Only a rehearsal can be refused for changing files beside a subfolder."""
    outer = context.workspace_paths.outer_repository
    invocations = (each for part in command.reading.parts for each in part.invocations)
    if not (outer and outer.prefix and any(each.words[:2] in _CHECKOUTS for each in invocations)):
        return []
    return [
        f"The workspace is a subfolder of {outer.top}. Git cannot update the files outside the "
        "workspace, so any that it changes will show as modified there."
    ]


def _with_what_nobody_approved(found: Assessment, command: Command, context: Context) -> Assessment:
    """A command that is not rehearsed may load files that needed no approval. Its card says so."""
    reasons = found.reasons
    if not command.only_reads and (built := outputs.never_shown(context)):
        reason = f"It can use build output that tests left with no approval: {some(built)}."
        reasons = (*reasons, storable(reason))
    return replace(found, reasons=reasons, private_files=private_files.for_a_card(command, context))


def assess_command(command: Command, context: Context, *, rehearsed: bool) -> Assessment:
    reading, gateway = command.reading, command.destinations
    accesses = reading.accesses
    inside = [access for access in accesses if access.place.zone is Zone.WORKSPACE]
    own_data = [access.place.name for access in accesses if access.place.zone is Zone.HELIX]
    sends_out = reading.risk >= Risk.EXTERNAL and reading.network  # perhaps all of a folder
    pinned = [a.place for a in inside if sends_out or not a.place.path.is_dir()]
    new = [each for each in command.connections if each.name not in context.used_connections]
    raised = [finding for each in new for finding in each.first_use(())]
    if not rehearsed and reading.risk is Risk.SAFE:
        raised += _overwrites(inside)
    return Assessment(
        risk=reading.risk,
        reasons=tuple(map(storable, _reasons(command))),
        effect=Effect.CHANGE_SET if rehearsed else _effect(command, context),
        forbidden=f"{own_data[0]} is Helix's own data." if own_data else "",
        parts=reading.parts,
        paths=tuple(storable(access.place.name) for access in inside if access.writes),
        reads=tuple(dict.fromkeys(storable(access.place.name) for access in accesses)),
        hosts=_hosts(reading.parts) if reading.network and not gateway else (),
        reach=(*gateway.all, *gateway.allowed) if gateway else None,
        allowed_hosts=gateway.allowed if gateway else (),
        package_sources=gateway.package_sources if gateway else (),
        outside=bool(outside(accesses)),
        pinned=tuple(dict.fromkeys(place.name for place in pinned)),
        rehearsed=rehearsed,
        stays_inside=rehearsed,
        risk_before_rehearsal=_known_risk(command, context) if rehearsed else None,
        floor=_floor(reading.parts) if rehearsed else None,
        needs_history=Removal.RESTORE in command.purpose.removals,
        opaque=not rehearsed and any(_is_opaque(part, command) for part in reading.parts),
        unconfined=context.sandbox.problem,
        connections=tuple(connection.name for connection in new),
        foreseeable=any(map(forecasts.applies, reading.parts)),
        dangerous=any(
            part.risk is Risk.DESTRUCTIVE and not (rehearsed and part.removal)
            for part in reading.parts
        ),
    ).raised_by(raised)


def _hosts(parts: Sequence[Part]) -> tuple[str, ...]:
    told = [
        word for part in parts for each in part.invocations for word in (*each.words, *each.options)
    ]
    named = hosts.hosts_in([*(word for part in parts for word in part.words), *filter(None, told)])
    if any(part.risk > Risk.WRITE and not part.is_known for part in parts):
        return (*named, hosts.UNKNOWN)
    return named


def _effect(command: Command, context: Context) -> Effect:
    """The effect of a command that is not rehearsed."""
    if command.background:
        return (
            Effect.IDEMPOTENT
        )  # the keeper starts one process for a call, however often it is asked
    if context.sandbox.works and command.only_reads:
        return Effect.NONE
    tests_only = command.connections and command.reading.risk is Risk.SAFE
    return Effect.IDEMPOTENT if tests_only else Effect.IRREVERSIBLE


def _is_opaque(part: Part, command: Command) -> bool:
    for_development = command.connections and all(c.development for c in command.connections)
    if part.nature is Nature.TEST or forecasts.applies(part):
        return not for_development and part.nature in (Nature.TEST, Nature.CODE)
    return part.nature is Nature.CODE


def _overwrites(accesses: Sequence[Access]) -> list[Finding]:
    """The risk of the files, other than reports, that an unrehearsed test is told to write.

    Writing a report is safe, but a test could be told to write its report over any file.
    """
    names = [a.place.name for a in accesses if a.writes and not is_report(a.place.name)]
    return [Finding(Risk.WRITE, storable(f"It writes {some(names)}."))] if names else []


def _floor(parts: Sequence[Part]) -> Risk:
    """The lowest risk that the command can have, whatever its rehearsal shows."""
    lasting = [part.risk for part in parts if part.risk.always_asks and not part.removal]
    if any(part.too_complex for part in parts):
        lasting.append(Risk.WRITE)
    return max(lasting, default=Risk.SAFE)


def _known_risk(command: Command, context: Context) -> Risk:
    """The risk that is known before a rehearsal.

    Only a rehearsal can tell what code does, and whose work a removal deletes.
    """
    removal = Risk.DESTRUCTIVE if _deletes_others_files(command, context) else Risk.WRITE
    known = (
        removal if part.removal else part.risk
        for part in command.reading.parts
        if part.nature is not Nature.CODE or part.risk is not Risk.WRITE
    )
    return max(known, default=Risk.SAFE)


def _deletes_others_files(command: Command, context: Context) -> bool:
    """Whether it names files for deletion that are there now, and that the run did not make."""
    for access in command.reading.accesses:
        place = access.place
        if not access.deletes or place.zone is not Zone.WORKSPACE:
            continue
        start = "" if place.name == "." else place.name
        below = (n for n, entry in walk(context.root, start) if entry.is_file())
        for name in [place.name] if place.path.is_file() else below:
            context.checkpoint()
            disposable = is_cache(name) or is_output(name, context)
            if not disposable and context.created.get(name, NOT_OWN) == NOT_OWN:
                return True
    return False


def _reasons(command: Command) -> list[str]:
    """The riskiest parts first. Harmless ones are named only if there is nothing else."""
    parts = command.reading.parts
    several_lines = "\n" in command.text.strip()
    notable = [part for part in parts if part.risk is not Risk.SAFE] or parts
    each = (
        f"{f'Line {part.line}: ' if several_lines and part.line else ''}"
        f"`{shorten(part.text, 120)}` {part.reason}"
        for part in sorted(notable, key=lambda part: part.risk, reverse=True)
    )
    return list(dict.fromkeys(each))[:_MOST_REASONS]
