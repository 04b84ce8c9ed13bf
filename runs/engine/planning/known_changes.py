"""The changes that a plan's card can already show: the edits in the same reply as the plan."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from runs.engine.context.permissions import Permissions
from runs.engine.context.tool_context import context_for
from runs.models import Call, CallKind, Run
from tools.changes import undo
from tools.changes.model import ChangeSet
from tools.context import Context
from tools.core.errors import Interrupted, Refused
from tools.core.risk import Risk
from tools.core.text import some
from tools.drafts.opened import store
from tools.invoke import Outcome, invoke
from tools.registry import find_tool

_EDITORS = ("edit_file", "write_file")
_READERS = ("read_file", "list_files", "search")
_MOST_CALLS = 20


@dataclass(frozen=True)
class KnownChanges:
    change_set: str = ""
    preview: str = ""
    caveat: str = ""


def prepare(run: Run, permissions: Permissions) -> Callable[[], KnownChanges]:
    """Return a function that works the changes out. It touches nothing, and can run as a job."""
    edits: list[Call] = []
    waiting = run.calls.filter(finished_at=None, kind=CallKind.TOOL, flaw="")
    for call in waiting.order_by("position")[:_MOST_CALLS]:
        if call.tool in _EDITORS and call.tool in permissions.grants:
            edits.append(call)
        elif call.tool not in _READERS:  # what later edits will find depends on this call
            break
    context = context_for(permissions.workspace, run)
    context.proposing = context.for_a_model = True
    context.claimant = run.pk

    def work_out() -> KnownChanges:
        firsts: dict[str, Call] = {}
        for call in edits:
            firsts.setdefault(_path_of(call), call)
        outcomes = filter(None, (_propose(call, context) for call in firsts.values()))
        change_sets = (ChangeSet.load(context.blobs, each.change_set) for each in outcomes)
        stored = store(undo.combine(change_sets)[0], context)
        again = sorted({_path_of(call) for call in edits if call not in firsts.values()})
        caveat = f"Only the first edit of each file is shown. More follow for {some(again)}."
        return KnownChanges(stored.change_set, stored.preview, caveat if again else "")

    return work_out


def _path_of(call: Call) -> str:
    return os.path.normpath(str(call.args.get("path")))


def _propose(call: Call, context: Context) -> Outcome | None:
    """Secret files and outside paths are left alone: their calls get cards of their own."""
    tool = find_tool(call.tool)
    try:
        if tool.assess(context, call.args).risk > Risk.WRITE:
            return None
    except (Refused, Interrupted):
        return None
    outcome = invoke(tool, call.args, context)
    return outcome if outcome.ok and outcome.change_set else None
