"""Other agents' calls, as the gate sees them: judged by our classifiers, and not run by us."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from tools.base import Assessment, Effect, Tool
from tools.builtin.files.access import assess_reading, assess_writing
from tools.builtin.shell.assess import assess_command
from tools.builtin.shell.command import Command
from tools.builtin.sql.tool import assess_query
from tools.classifier import http_requests
from tools.classifier.commands import classify
from tools.classifier.reading import Nature, Part
from tools.context import Context
from tools.core.errors import Refused
from tools.core.hosts import hosts_in
from tools.core.risk import Finding, Risk
from tools.core.text import some
from tools.core.validation import require_storable

Args = dict[str, Any]

ALLOWED = "Allowed. The agent runs it itself, and has reported no result."
_CAVEAT = "It comes through the gate: Helix neither rehearses nor confines this call."
_A_PLACE = re.compile(r"path|file|dir|folder|root|target|dest|cwd", re.IGNORECASE)
_OF_A_SEARCH = {"pattern", "glob"}
_FEEDS = frozenset({"xargs", "-exec", "-execdir"})
_ALL_FILES = {
    **dict.fromkeys(("grep", "egrep"), ("-r", "-R", "--recursive", "--dereference-recursive")),
    **dict.fromkeys(("rg", "ag"), ("-u", "--unrestricted", "--hidden", "--no-ignore")),
}


def outside_tool(name: str, args: Args) -> Tool:
    """A stand-in for an outside agent's tool, with a schema that lets a card edit `args`."""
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


def assess_by_name(name: str, context: Context, args: Args) -> Assessment:
    return _KNOWN.get(name, _unknown)(context, args)


def _assess(name: str, context: Context, /, **args: Any) -> Assessment:
    # An outside agent has no sandbox, so its /tmp and HOME are the real ones.
    workspace_paths = replace(context.workspace_paths, private_tmp=False, private_home=False)
    found = assess_by_name(name, replace(context, workspace_paths=workspace_paths), args)
    found = _with_its_way_out(found, args)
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


def _with_its_way_out(found: Assessment, args: Args) -> Assessment:
    """Add what a call asks of its agent's sandbox. Our `allow` replaces that agent's own prompt."""
    raised = []
    if args.get("dangerouslyDisableSandbox"):
        reason = "It switches the agent's own sandbox off, so nothing limits what it can change."
        raised.append(Finding(Risk.DESTRUCTIVE, reason))
    domains = args.get("allowed_domains") if "command" in args else None  # a search only filters
    hosts = [str(host).lower() for host in domains] if isinstance(domains, list) else []
    if hosts:
        reason = f"It opens the agent's own sandbox to {some(hosts)}."
        raised.append(Finding(Risk.EXTERNAL, reason))
    return replace(found, hosts=(*found.hosts, *hosts)).raised_by(raised)


def _text(args: Args, name: str, default: str | None = None) -> str:
    if not isinstance(value := args.get(name) or default, str):
        raise Refused(f"{name}: is required, as text.")
    return value


def _shell(context: Context, args: Args) -> Assessment:
    text = _text(args, "command")
    cwd = context.root / _text(args, "cwd", ".")
    reading = classify(text, context.workspace_paths, cwd, context.checkpoint, online=True)
    # Formatters and tests are safe only where their effect is seen first.
    parts = [
        replace(p, risk=max(p.risk, Risk.WRITE)) if p.nature in (Nature.FORMAT, Nature.TEST) else p
        for p in reading.parts
    ]
    command = Command(text, replace(reading, parts=tuple(parts)))
    found = assess_command(command, context, rehearsed=False)
    raised = []
    if found.foreseeable:
        raised.append(Finding(Risk.DESTRUCTIVE, "It applies a plan, of which there is no preview."))
    away = assess_reading(context, str(cwd))
    if away.outside:
        raised.append(Finding(away.risk, f"It runs in {cwd}, outside the workspace."))
    raised += _hooks(found.paths)
    folders = [a.place.path for a in reading.accesses if a.place.path.is_dir()] or [cwd]
    searched = folders if any(map(_searches_all, parts)) else []
    for folder in searched:
        raised += _secrets_under(context, folder, "*")
    # No sandbox limits the arguments that are known only when the command runs.
    blind = any(not part.literal or not _FEEDS.isdisjoint(part.words) for part in parts)
    blind = blind or bool(args.get("env"))  # variables can make any program run other code
    return replace(found, opaque=found.opaque or blind).raised_by(raised)


def _searches_all(part: Part) -> bool:
    """Whether it reads every file below a folder, hidden and ignored ones too."""
    return any(
        not set(each.options).isdisjoint(_ALL_FILES.get(each.words[0] or "", ()))
        for each in part.invocations
    )


def _secrets_under(context: Context, folder: Path, glob: str) -> list[Finding]:
    names = [
        path.name
        for path in context.secret_files.paths
        if path.is_relative_to(folder) and fnmatchcase(path.name, glob.rpartition("/")[2])
    ]
    return [Finding(Risk.SECRET, f"It would read {some(names)}, unmasked.")] if names else []


def _names_its_file_otherwise(args: Args) -> bool:
    return any(_A_PLACE.search(key) for key in args if key not in ("path", "paths"))


def _reading(context: Context, args: Args) -> Assessment:
    if _names_its_file_otherwise(args) or ("path" not in args and set(args) - _OF_A_SEARCH):
        return _unknown(context, args)
    path = _text(args, "path", ".")
    found = assess_reading(context, path)
    if glob := args.get("glob"):
        place = context.workspace_paths.locate(path).path
        return found.raised_by(_secrets_under(context, place, str(glob)))
    return found


def _listing(context: Context, args: Args) -> Assessment:
    """Assess a listing, including the fixed start of its pattern, which can leave the folder."""
    fixed = re.split(r"[*?\[{]", str(args.get("pattern", "")))[0].rpartition("/")[0]
    return _reading(context, {**args, "path": os.path.join(_text(args, "path", "."), fixed)})


def _writing(context: Context, args: Args) -> Assessment:
    """Assess a write. A patch gives its files in `paths`, and those it removes in `deleted`."""
    if _names_its_file_otherwise(args):
        return _unknown(context, args)
    paths = args.get("paths") or [_text(args, "path")]
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise Refused("paths: must be a list of texts.")
    paths = list(dict.fromkeys([*paths, _text(args, "path", paths[0])]))
    each = [assess_writing(context, path) for path in paths]
    names = tuple(name for one in each for name in one.paths)
    losses = args.get("deleted") or (
        args.get("content") == "" and (context.root / paths[0]).is_file()
    )
    raised = [Finding(Risk.DESTRUCTIVE, "It deletes or empties a file.")] if losses else []
    return Assessment(
        max(one.risk for one in each),
        tuple(one.reasons[0] for one in each[:12]),
        forbidden=" ".join(one.forbidden for one in each).strip(),
        paths=names,
        pinned=tuple(name for name in names if not name.startswith("/")),
    ).raised_by(raised + _hooks(names))


def _hooks(names: tuple[str, ...]) -> list[Finding]:
    if any(".git" in name.lower().split("/") for name in names):
        return [Finding(Risk.DESTRUCTIVE, "It writes into .git, and so may change what git runs.")]
    return []


def _sql(context: Context, args: Args) -> Assessment:
    dialect = "sqlite" if args.get("dialect") == "sqlite" else "postgres"
    return assess_query(_text(args, "query"), dialect, checkpoint=context.checkpoint)


def _http(context: Context, args: Args) -> Assessment:
    method, url = _text(args, "method", "GET"), _text(args, "url")
    body = args.get("body") or args.get("json") or args.get("data")
    word = http_requests.destruction(
        http_requests.Request.of(method, url, args.get("headers"), body)
    )
    finding = (
        Finding(Risk.DESTRUCTIVE, f"It asks a server to destroy something, by `{word}`.")
        if word
        else Finding(Risk.EXTERNAL, "It makes a network request.")
    )
    return Assessment.of(finding, hosts=hosts_in([url])[:1])


def _unknown(context: Context, args: Args) -> Assessment:
    return Assessment(
        Risk.WRITE,
        ("Helix does not know this tool.",),
        hosts=hosts_in([str(args.get("url", ""))]),
        opaque=True,
    )


_KNOWN: dict[str, Callable[[Context, Args], Assessment]] = {
    **dict.fromkeys(("read_file", "search"), _reading),
    "list_files": _listing,
    **dict.fromkeys(("write_file", "edit_file"), _writing),
    "shell": _shell,
    "sql": _sql,
    "http_request": _http,
}
