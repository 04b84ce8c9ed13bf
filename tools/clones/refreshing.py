"""One whole fetch for a workspace: from the server to its folder, and to where a draft begins."""

import os
from dataclasses import dataclass

from tools.changes.apply import workspace_lock
from tools.clones import advancing
from tools.clones.checkout import check_out
from tools.clones.fetching import Fetcher
from tools.clones.mirrors import Tip
from tools.context import Context
from tools.core.errors import Interrupted, ToolError
from tools.core.tree import remove


@dataclass(frozen=True)
class Refreshed:
    folder: Tip  # where Helix has last put the workspace's folder
    why_behind: str  # "" if the folder is at its branch's tip
    notes: tuple[str, ...]
    asked_for: Tip  # the tip of the branch that a draft is to begin from


@dataclass(frozen=True)
class Refresh:
    fetcher: Fetcher
    context: Context  # the workspace's
    branch: str  # the workspace's. "" stands for the default branch
    last: Tip | None  # None before the first clone
    why_not_now: str = ""  # a reason to leave the folder alone

    def run(self, draft_branch: str = "", *, online: bool = True) -> Refreshed:
        """Raises ToolError. If it is not `online`, it goes by the branches as last fetched."""
        fetcher = self.fetcher
        try:
            with fetcher.mirrors.lock():
                if online or not fetcher.mirrors.top.path.is_dir():
                    fetcher.fetch_branches()
                asked_for = fetcher.tip_of(draft_branch or self.branch)
                fetcher.complete(asked_for)
                folder, why_behind = self._move_folder(asked_for, is_its_own=not draft_branch)
        except Interrupted as error:
            if self.context.stop.is_set():
                raise
            raise ToolError(str(error)) from None  # it ran out of time
        except OSError as error:
            raise ToolError(f"The files could not be written. {error.strerror}.") from error
        return Refreshed(folder, why_behind, tuple(dict.fromkeys(fetcher.notes)), asked_for)

    def _move_folder(self, asked_for: Tip, *, is_its_own: bool) -> tuple[Tip, str]:
        root, last = self.context.root, self.last
        if last is None and (root / ".git").is_dir():  # a crash came before the clone's record
            last = advancing.position_of(root)
        if last is None or not (root.is_dir() and os.listdir(root)):
            return self._fill(asked_for if is_its_own else self._own_tip()), ""
        try:
            tip = asked_for if is_its_own else self._own_tip()
            if self.why_not_now and advancing.position_of(root) != tip:
                return last, self.why_not_now
            self.fetcher.mirrors.report("Updating the folder", None)
            advancing.advance(self.fetcher.mirrors, last, tip, self.context)
        except Interrupted:
            raise
        except (advancing.StaysBehind, ToolError) as error:
            return last, str(error)
        return tip, ""

    def _own_tip(self) -> Tip:
        tip = self.fetcher.tip_of(self.branch)
        self.fetcher.complete(tip)
        return tip

    def _fill(self, tip: Tip) -> Tip:
        """The folder stays empty until one rename gives it all of its files."""
        root, incoming = self.context.root, self.context.root.with_suffix(".incoming")
        remove(incoming)
        try:
            self.fetcher.mirrors.report("Writing the files", None)
            check_out(self.fetcher.mirrors, tip, incoming)
            with workspace_lock(self.context.workspace_paths):
                if root.is_dir() and os.listdir(root):
                    raise ToolError(f"The folder {root} is not empty. Move its files elsewhere.")
                root.parent.mkdir(parents=True, exist_ok=True)
                incoming.rename(root)
        finally:
            remove(incoming)
        return tip
