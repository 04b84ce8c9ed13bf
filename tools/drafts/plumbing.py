"""Running git on a draft's files and objects, in the sandbox, with none of the draft's settings.

A command in the draft can rewrite its `.git/config`, and so choose what git runs and reports. This
git has a repository of its own instead, with the settings from when the draft was made. It only
borrows the draft's objects.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tools.context import Context
from tools.core.errors import Interrupted, ToolError
from tools.core.text import shorten
from tools.core.tree import remove
from tools.drafts.folder import DraftFolder, StartOfRepository
from tools.git import repository
from tools.launch import environment, running
from tools.launch.mounts import View
from tools.launch.specs import spec_for
from tools.sandbox.base import Bind
from tools.sandbox.process import bash

_SCRIPT = 'cd "$1" && shift && exec git -c core.hooksPath=/dev/null "$@" </tmp/in >/tmp/out'
_COMMIT_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")


class GitFailed(ToolError):
    pass


@dataclass(frozen=True)
class Plumbing:
    context: Context  # the draft's, with a scratch folder that no command has used
    start: StartOfRepository

    @property
    def tmp(self) -> Path:
        """What git sees as /tmp. Its repository is `git` in there."""
        return self.context.scratch / "tmp"

    @property
    def folder(self) -> Path:
        return self.context.root / self.start.folder

    @cached_property
    def head(self) -> str:
        """The commit that the draft is at, or "". It is read once, as a process may move it."""
        commit = repository.head_of(self.folder)
        return commit if _COMMIT_ID.fullmatch(commit) else ""

    def __call__(
        self,
        *arguments: str,
        input: bytes = b"",
        variables: Mapping[str, str] | None = None,
        mounts: Sequence[Bind] = (),
    ) -> bytes:
        """Run git in the repository's folder, and return its output. Raises GitFailed."""
        context = self.context
        seen = context.workspace_paths.seen_at / self.start.folder
        above = list(seen.parents[: len(Path(self.start.prefix).parts)])
        own = {
            "GIT_DIR": "/tmp/git",
            "GIT_WORK_TREE": str(above[-1] if above else seen),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{_escaped(seen)}/.git/objects"',
        }
        masked = tuple(context.secret_files.to_mask())
        view = View(Bind.in_place(context.root), masked=masked, lent=tuple(mounts))
        (self.tmp / "in").write_bytes(input)
        given = environment.variables(context, project_programs=False) | own | dict(variables or {})
        line = [bash(), "-c", _SCRIPT, "bash", str(seen), *arguments]
        ended = running.run(spec_for(line, context, view, given), context)
        if ended.interruption:
            raise Interrupted(ended.interruption)
        if ended.exit_code:
            raise GitFailed(f"git {arguments[0]} failed: {shorten(ended.output.strip(), 300)}")
        return (self.tmp / "out").read_bytes()

    def names(
        self, *arguments: str, input: bytes = b"", variables: Mapping[str, str] | None = None
    ) -> list[str]:
        """For a command whose output is separated by NULs."""
        output = self(*arguments, input=input, variables=variables)
        return [os.fsdecode(name) for name in output.split(b"\0") if name]


@contextmanager
def plumbing_for(
    start: StartOfRepository, draft: DraftFolder, context: Context
) -> Iterator[Plumbing]:
    """`context` is the draft's."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=context.scratch, prefix="git-"))
    try:
        git_dir = scratch / "tmp/git"
        if draft.settings_of(start).is_dir():
            shutil.copytree(draft.settings_of(start), git_dir)
        for name in ("objects", "refs"):
            (git_dir / name).mkdir(parents=True)
        (git_dir / "HEAD").write_text("ref: refs/heads/unborn\n")
        own = replace(context, scratch=scratch, show_output=lambda text: None)
        own.start_clock(context.seconds_left)
        yield Plumbing(own, start)
    finally:
        remove(scratch)


def repository_of(name: str, starts: Sequence[StartOfRepository]) -> StartOfRepository | None:
    """Return the innermost repository that holds a path."""
    holding = [each for each in starts if not each.folder or name.startswith(f"{each.folder}/")]
    return max(holding, key=lambda each: len(each.folder), default=None)


def commits_up_to(tip: str, without: Iterable[str]) -> bytes:
    """The input of `git rev-list --stdin`."""
    lines = [tip, *(f"^{commit}" for commit in without)]
    return "".join(f"{line}\n" for line in lines if _COMMIT_ID.fullmatch(line.lstrip("^"))).encode()


def _escaped(name: str | Path) -> str:
    return (
        str(name)
        .replace("\\", "\\\\")
        .replace('"', '\\"')
        .replace("\n", "\\n")
        .replace("\r", "\\r")
    )
