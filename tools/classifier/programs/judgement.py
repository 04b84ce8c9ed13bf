"""What a command is judged to do, and the circumstances in which it is judged."""

from dataclasses import dataclass
from pathlib import Path

from tools.classifier.reading import Access, Invocation, Nature, Removal
from tools.core.allowance import Allowance
from tools.core.risk import Risk
from tools.workspace.paths import WorkspacePaths

# Stands for text that only running the command would tell. No real argument can hold a NUL.
UNKNOWN = "\0"

_NATURE_RANK = {nature: rank for rank, nature in enumerate(Nature)}


@dataclass(frozen=True)
class Circumstances:
    workspace_paths: WorkspacePaths
    cwd: Path
    allowance: Allowance  # for reading the whole command line
    sql_allowance: Allowance  # for parsing all the SQL in it
    stdin: str = UNKNOWN
    certain: bool = True  # false once `cwd` or a variable depends on a step that may not happen
    remote: bool = False  # on another machine or in a container, where paths are not ours
    online: bool = False  # the line can reach the network, so no rehearsal will judge it
    own_processes: bool = False  # sandboxed, and the line has started code of its own
    has_servers: bool = False  # background processes share its loopback
    depth: int = 0  # how many wrappers and scripts enclose the command


@dataclass(frozen=True)
class Script:
    """Shell text that a command runs, as in `bash -c`. `arguments` start at `$0`."""

    source: str
    context: Circumstances
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Judgement:
    nature: Nature = Nature.READ
    risk: Risk = Risk.SAFE
    reason: str = ""
    network: bool = False
    renames_folder: bool = False
    accesses: tuple[Access, ...] = ()
    scripts: tuple[Script, ...] = ()
    output: str | None = None  # what it prints, where the command line alone tells
    invocations: tuple[Invocation, ...] = ()
    removal: Removal | None = None  # set if removing or restoring files is its only danger
    too_complex: bool = False  # reading it was given up
    starts_tests: bool = False  # even if its options make it load other code


def combine(*effects: Judgement) -> Judgement:
    """Everything that the effects do, with the first reason given for the highest risk."""
    if len(effects) == 1:
        return effects[0]
    worst = max(effects, key=lambda effect: (effect.risk, bool(effect.reason)), default=Judgement())
    return Judgement(
        max((e.nature for e in effects), key=_NATURE_RANK.__getitem__, default=Nature.READ),
        worst.risk,
        worst.reason,
        any(effect.network for effect in effects),
        any(effect.renames_folder for effect in effects),
        tuple(access for effect in effects for access in effect.accesses),
        tuple(script for effect in effects for script in effect.scripts),
        next((effect.output for effect in effects if effect.output is not None), None),
        tuple(invocation for effect in effects for invocation in effect.invocations),
        _removal_among(effects),
        any(effect.too_complex for effect in effects),
        any(effect.starts_tests for effect in effects),
    )


def _removal_among(effects: tuple[Judgement, ...]) -> Removal | None:
    removals = {effect.removal for effect in effects if effect.risk.always_asks}
    if not removals or None in removals:
        return None
    return Removal.RESTORE if Removal.RESTORE in removals else Removal.DELETE


def code(reason: str) -> Judgement:
    return Judgement(Nature.CODE, Risk.WRITE, reason)
