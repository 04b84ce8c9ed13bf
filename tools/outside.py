"""Other agents' calls, as the gate sees them: judged by our classifiers, and not run by us."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tools.base import Assessment, Effect, Tool
from tools.context import Context
from tools.errors import Refused
from tools.files.access import assess_reading, assess_writing
from tools.hosts import hosts_in
from tools.risk import Finding, Risk
from tools.shell.assess import assess_command
from tools.shell.classifier import classify
from tools.shell.command import Command
from tools.shell.reading import Nature
from tools.sql.tool import assess_query
from tools.validation import require_storable

Args = dict[str, Any]

ALLOWED = "Allowed. The agent runs it itself, and has reported no result."
_CAVEAT = "It comes through the gate: Helix neither rehearses nor confines this call."


def outside_tool(name: str, args: Args) -> Tool:
    """Its schema is that of the arguments at hand, so that a card can offer to edit them."""
    kinds = {str: "string", bool: "boolean", int: "number", float: "number"}
    properties = {key: {"type": kinds.get(type(value))} for key, value in args.items()}
    return Tool(
        name,
        "",
        {"properties": properties, "required": list(args)},
        require_storable,
        lambda _, /, **__: ALLOWED,
        Risk.WRITE,
        Effect.IDEMPOTENT,
        timeout=60,
        predicate=partial(_assess, name),
    )


def is_known(name: str) -> bool:
    return name in _KNOWN


def _assess(name: str, context: Context, /, **args: Any) -> Assessment:
    # There, /tmp and HOME are the real ones.
    territory = replace(context.territory, private_tmp=False, private_home=False)
    found = _KNOWN.get(name, _unknown)(replace(context, territory=territory), args)
    return Assessment(
        found.risk,
        (*found.reasons, _CAVEAT),
        forbidden=found.forbidden,
        parts=found.parts,
        paths=found.paths if found.risk is not Risk.SAFE else (),
        reads=(*found.paths, *found.reads),
        hosts=found.hosts,
        pinned=found.pinned,
        opaque=found.opaque,
        dangerous=found.dangerous,
    )


def _text(args: Args, name: str, default: str | None = None) -> str:
    if not isinstance(value := args.get(name) or default, str):
        raise Refused(f"{name}: is required, as text.")
    return value


def _shell(context: Context, args: Args) -> Assessment:
    text, cwd = _text(args, "command"), context.root / _text(args, "cwd", ".")
    reading = classify(text, context.territory, cwd)
    # Formatters and tests are safe only where their effect is seen first.
    parts = (
        replace(p, risk=max(p.risk, Risk.WRITE)) if p.nature in (Nature.FORMAT, Nature.TEST) else p
        for p in reading.parts
    )
    command = Command(text, replace(reading, parts=tuple(parts)))
    found = assess_command(command, context, rehearsed=False)
    unseen = Finding(Risk.DESTRUCTIVE, "It applies a plan, of which there is no preview.")
    away = assess_reading(context, str(cwd))
    raised = [
        *[unseen] * found.foreseeable,
        *[Finding(away.risk, f"It runs in {cwd}, outside the workspace.")] * away.outside,
    ]
    return found.raised_by(raised)


def _reading(context: Context, args: Args) -> Assessment:
    return assess_reading(context, _text(args, "path", "."))


def _writing(context: Context, args: Args) -> Assessment:
    """A patch names several files: `paths`, and those of them that it has `deleted`."""
    paths = args.get("paths") or [_text(args, "path")]
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise Refused("paths: must be a list of texts.")
    each = [assess_writing(context, path) for path in paths]
    names = tuple(name for one in each for name in one.paths)
    losses = args.get("deleted") or (
        args.get("content") == "" and (context.root / paths[0]).is_file()
    )
    return Assessment(
        max(one.risk for one in each),
        tuple(one.reasons[0] for one in each[:12]),
        forbidden=" ".join(one.forbidden for one in each).strip(),
        paths=names,
        pinned=tuple(name for name in names if not name.startswith("/")),
    ).raised_by(
        [Finding(Risk.DESTRUCTIVE, "It deletes or empties a file.")] * bool(losses) + _hooks(names)
    )


def _hooks(names: tuple[str, ...]) -> list[Finding]:
    inside_git = any(".git" in name.lower().split("/") for name in names)
    return [
        Finding(Risk.DESTRUCTIVE, "It writes into .git, and so may change what git runs.")
    ] * inside_git


def _sql(context: Context, args: Args) -> Assessment:
    dialect = "sqlite" if args.get("dialect") == "sqlite" else "postgres"
    return assess_query(_text(args, "query"), dialect)


def _http(context: Context, args: Args) -> Assessment:
    deletes = _text(args, "method", "GET").upper() == "DELETE"
    finding = (
        Finding(Risk.DESTRUCTIVE, "It asks a server to delete something.")
        if deletes
        else Finding(Risk.EXTERNAL, "It makes a network request.")
    )
    return Assessment.of(finding, hosts=hosts_in([_text(args, "url")])[:1])


def _unknown(context: Context, args: Args) -> Assessment:
    return Assessment(
        Risk.WRITE,
        ("Helix does not know this tool.",),
        hosts=hosts_in([str(args.get("url", ""))]),
        opaque=True,
    )


_KNOWN: dict[str, Callable[[Context, Args], Assessment]] = {
    **dict.fromkeys(("read_file", "list_files", "search"), _reading),
    **dict.fromkeys(("write_file", "edit_file"), _writing),
    "shell": _shell,
    "sql": _sql,
    "http_request": _http,
}
