"""Which reports and build output a workspace's tests have left, so that they may replace them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.changes.model import ChangeSet, Kind, Role, look
from tools.changes.roles import is_report
from tools.context import Context
from tools.risk import Finding, Risk
from tools.tree import replace_file


class Output(NamedTuple):
    content: str  # its hash
    mtime_ns: int
    was_safe: bool  # so no card has shown it


def known(context: Context) -> dict[str, Output]:
    try:
        stored = json.loads(_record(context).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return {path: Output(*values) for path, values in stored.items()}


def remember(changes: ChangeSet, findings: Sequence[Finding], context: Context) -> None:
    """An entry holds for one content only, so it means nothing if the changes are never applied."""
    safe = all(finding.risk is Risk.SAFE for finding in findings)
    written = {
        change.path: Output(change.after.content, change.after.mtime_ns, safe)
        for change in changes.changes
        if change.role is Role.BUILD and change.after and change.after.kind is Kind.FILE
    }
    if written:
        earlier = {path: each for path, each in known(context).items() if look(context.root / path)}
        replace_file(_record(context), json.dumps(earlier | written).encode())


def never_shown(context: Context) -> list[str]:
    """The build output in the workspace that tests left with no card."""
    return [
        path
        for path, output in known(context).items()
        if output.was_safe and not is_report(path)
        if (found := look(context.root / path)) and found.mtime_ns == output.mtime_ns
    ]


def _record(context: Context) -> Path:
    return context.territory.cache / "outputs.json"
