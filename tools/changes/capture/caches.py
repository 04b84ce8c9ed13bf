"""Where the caches that rehearsals write are kept: beside the workspace, and never in it.

Nobody is shown what a cache holds, and programs trust it. In the workspace, a planted `.pyc` file
would be run by an approved command, or by the owner. Here only later rehearsals see it, laid over
the workspace. Caches of data serve all runs of a workspace. Caches of code end with their run.
"""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tools.changes.collect import Touch
from tools.changes.model import Kind, is_folder, look
from tools.context import Context
from tools.core.tree import remove, walk
from tools.git import repository
from tools.workspace.names import is_cache, is_cache_of_code

# Git in the sandbox ignores these, as it must not commit files that will not reach the workspace.
GIT_IGNORES = (
    *("**/__pycache__/*.pyc", ".hypothesis/", ".parcel-cache/", ".sass-cache/", "*.tsbuildinfo"),
    *(".eslintcache", ".stylelintcache", ".prettiercache", ".phpunit.result.cache"),
    *("**/.turbo/*/", "**/.turbo/*.log", "**/.gradle/*/", "**/node_modules/.cache/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".import_linter_cache/"),
    *("**/node_modules/.vite*/", "**/node_modules/.tmp/", "**/__pycache__/*.pyc.*"),
    *("**/.turbo/cache", "**/.gradle/[0-9]*", "**/.gradle/file-system.probe"),
)


@dataclass(frozen=True)
class Caches:
    root: Path
    of_data: Path
    of_code: Path

    @classmethod
    def of(cls, context: Context) -> "Caches":
        return cls(
            context.root, context.workspace_paths.cache / "files", context.scratch / "caches"
        )

    def layers(self) -> list[Path]:
        """The folders to lay over the workspace, lowest first."""
        return [layer for layer in (self.of_data, self.of_code) if self._fit_to_workspace(layer)]

    def drop_deleted(self, touches: Sequence[Touch]) -> None:
        """Forget the caches that a rehearsal deleted."""
        for touch in touches:
            if touch.after is None or touch.starts_empty:
                with suppress(OSError):  # a cache is never worth a failure
                    remove(self._place_of(touch.name))

    def keep_written(self, touches: Sequence[Touch]) -> None:
        """Keep the caches that a rehearsal wrote, except TypeScript's record of what it emitted."""
        for touch in touches:
            after = touch.after
            kept = self._place_of(touch.name)
            is_file = after is not None and after.entry.kind is Kind.FILE
            if after and after.source and is_file and kept.suffix != ".tsbuildinfo":
                with suppress(OSError):
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(after.source, kept)

    def _place_of(self, name: str) -> Path:
        return (self.of_code if is_cache_of_code(name) else self.of_data) / name

    def _fit_to_workspace(self, layer: Path) -> bool:
        """Tidy a layer of caches, and return whether it still holds anything.

        The layer must not bring back a folder that has left the workspace, or change its mode.
        """
        found = False
        for name, entry in walk(layer, prune=is_cache):
            real = look(self.root / name)
            with suppress(OSError):  # another run may be tidying it too
                if real and is_folder(real) and entry.is_dir():
                    os.chmod(entry.path, real.mode | stat.S_IRWXU)
                    found = True
                elif is_cache(name) and not (real and self._is_the_projects(name, real.kind)):
                    found = True
                else:
                    remove(layer / name)
        return found

    def _is_the_projects(self, name: str, kind: Kind) -> bool:
        return kind is not Kind.FILE or repository.is_tracked(self.root, name)
