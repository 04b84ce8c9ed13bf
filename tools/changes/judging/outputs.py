"""Which reports and build output a workspace's tests have left, so that they may replace them.

Each is noted when it is rehearsed, with its content and its time. A note means nothing unless
that very file is in the workspace, so one whose changes were never applied does no harm.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.changes.model import ChangeSet, Kind, PathRole, look
from tools.context import Context
from tools.core.risk import Finding, Risk
from tools.core.tree import replace_file
from tools.workspace.names import is_report

_ONLY_DATA = (".html", ".css", ".png", ".xml", ".json", ".info", ".gitignore", ".coverage")


class Output(NamedTuple):
    path: str
    content: str  # its hash
    mtime_ns: int
    was_safe: bool  # the call that wrote it was safe, so no card has shown it


def in_workspace(context: Context) -> dict[str, Output]:
    """The noted outputs that are still in the workspace unchanged, by their paths."""
    try:
        noted = [Output(*values) for values in json.loads(_record(context).read_bytes())]
    except (FileNotFoundError, ValueError):
        return {}
    return {
        output.path: output
        for output in noted
        if (found := look(context.root / output.path)) and found.mtime_ns == output.mtime_ns
    }


def remember(changes: ChangeSet, findings: Sequence[Finding], context: Context) -> None:
    safe = all(finding.risk is Risk.SAFE for finding in findings)
    written = [
        Output(change.path, after.content, after.mtime_ns, safe)
        for change in changes.changes
        if change.role is PathRole.BUILD and (after := change.after) and after.kind is Kind.FILE
        if change.before is None or change.before.content != after.content
    ]
    if written:
        noted = [*in_workspace(context).values(), *written]
        replace_file(_record(context), json.dumps(noted).encode())


def never_shown(context: Context) -> list[str]:
    """The files that tests left in the workspace without a card, and that a program could run."""
    return [
        path
        for path, output in in_workspace(context).items()
        if output.was_safe and not (is_report(path) and path.endswith(_ONLY_DATA))
    ]


def _record(context: Context) -> Path:
    return context.workspace_paths.cache / "outputs.json"
