"""A draft's copy on the disk: making it when it is needed, and looking into it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from runs.engine.context.tool_context import context_in, sandbox
from runs.engine.drafts import clones, processes
from runs.engine.drafts.history import history_of
from runs.models import CallKind, Draft, Run, Workspace, folder_of_draft
from tools.changes.apply import overwrite, workspace_lock
from tools.changes.model import ChangeSet
from tools.clones.checkout import FreshTree
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.tree import remove
from tools.drafts.changes import History
from tools.drafts.copying import CopyPlan, copy_workspace, plan_copy
from tools.drafts.folder import DraftFolder
from tools.drafts.opened import OpenDraft
from tools.drafts.tool import Merger


def why_no_drafts() -> str:
    """Return why this installation cannot make drafts, or "" if it can."""
    return "" if sandbox().works else f"A draft needs the sandbox. {sandbox().problem}"


def plan_for(context: Context, leave_out: Sequence[str]) -> CopyPlan:
    """`context` is the workspace's. Raises ToolError if it cannot have a draft, and says why."""
    return plan_copy(context, leave_out, largest_draft())


def largest_draft() -> int:
    return int(settings.HELIX_DRAFT_LIMIT_MB * 1_000_000)


@dataclass(frozen=True)
class Copy:
    """All that is needed to work on a draft's files. Its methods do not use the database."""

    folder: DraftFolder
    history: History
    conflicts_to_write: str
    carried: str  # the change set that its pull request has already
    leave_out: Sequence[str]
    of_workspace: Context
    of_draft: Context  # it knows what was left out only if the copy was ready when it was built
    processes: tuple[str, ...]  # the names of those that are running in it
    has_an_agent: bool  # a hosted agent's program, which is not among `processes`
    fresh_tree: FreshTree | None  # what it begins from, if that is not the folder

    @classmethod
    def of(cls, draft: Draft, workspace: Workspace, run: Run | None = None) -> "Copy":
        of_workspace = context_in(None, workspace, run)
        running = dict(processes.running().filter(draft=draft).values_list("name", "call__kind"))
        return cls(
            folder_of_draft(draft.pk),
            history_of(draft),
            draft.conflicts_to_write,
            draft.carried,
            workspace.draft_excludes,
            of_workspace,
            context_in(draft.pk, workspace, run),
            tuple(name for name, kind in running.items() if kind != CallKind.AGENT),
            CallKind.AGENT in running.values(),
            clones.fresh_tree_for(draft, workspace, of_workspace),
        )

    def make(self) -> None:
        """Copy the workspace, unless that is done. Raises ToolError, and then leaves nothing."""
        with workspace_lock(self.of_draft.workspace_paths):
            if self.folder.is_ready:
                return
            context = self.of_workspace
            try:
                plan = plan_for(context, self.leave_out)
                with workspace_lock(context.workspace_paths):
                    known = self.history.net(context.blobs)
                    copy_workspace(self.folder, plan, context, known, self.fresh_tree)
            except BaseException as error:
                remove(self.folder.path)
                if isinstance(error, OSError):
                    raise ToolError(f"The draft could not be copied. {error.strerror}.") from error
                raise

    def write_conflicts(self) -> None:
        """Put the conflicts of the last review into the draft, for the agent to resolve."""
        blobs = self.of_draft.blobs
        changes = ChangeSet.load(blobs, self.conflicts_to_write).changes
        with workspace_lock(self.of_draft.workspace_paths):
            overwrite({change.path: change.after for change in changes}, self.folder.tree, blobs)

    def open(self, job: Context) -> OpenDraft:
        """Look at the draft until `job` is stopped or out of time."""
        return self.merger.open(job)

    @property
    def merger(self) -> Merger:
        return Merger(self.folder, self.history, self.of_draft, self.processes, self.has_an_agent)


def copy_of(run: Run) -> Copy:
    """Return the copy of the draft that a run works in, as the database now describes it."""
    return Copy.of(draft_of(run), run.workspace, run)


def draft_of(run: Run) -> Draft:
    assert run.draft_id
    return Draft.objects.get(pk=run.draft_id)
