"""Calling a tool, so that whatever happens comes back as one redacted, bounded value."""

import errno
import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tools.base import Forecast, MissingConnection, Result, Tool
from tools.changes.capture.recording import recorded_so_far
from tools.changes.draft_facts import ReviewFacts
from tools.changes.losses import own_files
from tools.changes.model import PathRole
from tools.changes.preview import Tally
from tools.changes.previewing import preview_of
from tools.changes.workspace_hash import state_of
from tools.context import Context
from tools.core.attached import Attached
from tools.core.blobs import hash_file
from tools.core.errors import Interrupted, Refused, ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import as_output, failure, storable, with_remark
from tools.sandbox.output import OUTPUT_LIMIT, cap

logger = logging.getLogger(__name__)

_LONGEST_FORECAST_SECONDS = 300


@dataclass(frozen=True)
class Outcome:
    ok: bool
    output: str
    exit_code: int | None = None
    remark: str = ""
    change_set: str = ""  # the hash of what it changed or would change; empty for nothing
    preview: str = ""  # the hash of the change set's preview
    paths: tuple[str, ...] = ()  # the files in the change set, without caches and git's internals
    touched: tuple[str, ...] = ()  # the same, with git's internals
    created: tuple[str, ...] = ()  # those of them that are new
    own: Mapping[str, str] = field(default_factory=dict)  # see `own_files`
    tally: Tally | None = None
    shift: int = 0
    findings: tuple[Finding, ...] = ()
    interrupted: bool = False  # stopped part-way: what it did to the world is unknown
    refused: bool = False
    emitted: Sequence[tuple[str, Any]] = ()
    review: ReviewFacts | None = None
    hosts: Mapping[str, bool] = field(default_factory=dict)
    missing: MissingConnection | None = None
    images: Sequence[Attached] = ()

    @property
    def text(self) -> str:
        return with_remark(self.output, self.remark)


def invoke(tool: Tool, args: object, context: Context) -> Outcome:
    context.start_clock(tool.timeout)
    return _guarded(
        context, lambda: outcome_of(context, tool.function(context, **tool.parse(args)))
    )


def reconcile(tool: Tool, args: object, context: Context) -> Outcome | None:
    """Ask the tool what became of a call that was cut off. None: it did not happen.

    The outcome is `interrupted` if there is no telling. It then has what the call is known to
    have changed in the workspace.
    """
    context.start_clock(tool.timeout)
    try:
        if tool.reconcile:
            found = tool.reconcile(context, **tool.parse(args))
            return None if found is None else outcome_of(context, found)
    except Exception:
        logger.exception("Reconciling a call of %s failed", tool.name)
    cut_off = Result("Helix stopped while this call was running.", ok=False, interrupted=True)
    return outcome_of(context, replace(cut_off, changes=recorded_so_far(context)))


def foresee(tool: Tool, args: object, context: Context) -> Forecast:
    """Get the tool's preview of a call. A call whose preview fails counts as destructive."""
    assert tool.foresee
    context.start_clock(min(tool.timeout, _LONGEST_FORECAST_SECONDS))
    try:
        found = tool.foresee(context, **tool.parse(args))
    except (ToolError, OSError) as error:
        reason = "There is no preview, so it may delete or replace anything."
        found = Forecast(str(error), (Finding(Risk.DESTRUCTIVE, reason),), identity="none")
    findings = tuple(replace(each, reason=_clean(context, each.reason)) for each in found.findings)
    identity = hashlib.sha256(storable(found.identity or found.text).encode()).hexdigest()
    return Forecast(_clean(context, found.text), findings, identity)


def pin(context: Context, names: Iterable[str]) -> dict[str, str]:
    """The hash of each file or folder of the workspace, or an empty string where there is none."""
    pins = {}
    for name in names:
        try:
            path = context.root / name
            if path.is_dir():
                pins[storable(name)] = state_of(context.root, "" if name == "." else name)
            else:
                pins[storable(name)] = hash_file(path) if path.is_file() else ""
        except OSError:
            pins[storable(name)] = "unreadable"
    return pins


def _guarded(context: Context, work: Callable[[], Outcome]) -> Outcome:
    try:
        return work()
    except ToolError as error:
        stopped, refused = isinstance(error, Interrupted), isinstance(error, Refused)
        return Outcome(False, _clean(context, str(error)), interrupted=stopped, refused=refused)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # no fault of the call's, so its run waits for a person
            raise
        return Outcome(False, _clean(context, failure(error)))
    except Exception as error:
        message = _clean(context, f"{type(error).__name__}: {error}")
        logger.error("A tool raised %s", message[:1000])
        return Outcome(False, message)


def outcome_of(context: Context, returned: Any) -> Outcome:
    result = returned if isinstance(returned, Result) else Result(as_output(returned))
    # The preview comes first, because making it finds further secrets to redact.
    preview = preview_of(result.changes, context) if result.changes else None
    output, remark = _clean(context, result.output), _clean(context, result.remark)
    said = {"ok": result.ok, "output": output, "exit_code": result.exit_code, "remark": remark}
    outcome = Outcome(
        result.ok,
        output,
        result.exit_code,
        remark,
        interrupted=result.interrupted,
        emitted=result.emitted,
        touched=result.also_named,
        review=result.review,
        missing=result.missing,
        images=result.images,
        hosts={_clean(context, host): allowed for host, allowed in result.hosts.items()},
    )
    if preview is None:
        return outcome
    preview = preview.model_copy(update=said)
    changes_git = any(change.role is PathRole.GIT for change in result.changes.changes)
    return replace(
        outcome,
        change_set=result.changes.store(context.blobs),
        preview=preview.store(context.blobs),
        paths=preview.paths,
        touched=(*preview.paths, *result.also_named, *([".git/"] if changes_git else [])),
        created=preview.created,
        own=own_files(result.changes, context.created),
        tally=preview.tally(result.changes),
        shift=result.changes.shift(),
        findings=result.findings,
    )


def _clean(context: Context, text: str) -> str:
    return cap(storable(context.redactor.redact(text)), OUTPUT_LIMIT)
