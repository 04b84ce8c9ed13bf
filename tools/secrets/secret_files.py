"""Finding a workspace's secret files."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tools.git import repository
from tools.secrets.redaction import secret_values
from tools.workspace.listing import Listing, list_tree
from tools.workspace.paths import WorkspacePaths, is_configuration

_LARGEST = 1024 * 1024


@dataclass(frozen=True)
class SecretFiles:
    workspace_paths: WorkspacePaths
    paths: tuple[Path, ...]  # with links followed
    tree: Mapping[str, Listing]  # the workspace, as it was when it was searched

    @classmethod
    def find(cls, workspace_paths: WorkspacePaths) -> "SecretFiles":
        trees = {
            top: list_tree(workspace_paths, top)
            for top in (workspace_paths.root, *workspace_paths.mounts)
        }
        found = {
            Path(os.path.realpath(top / name))
            for top, tree in trees.items()
            for listing in tree.values()
            for name in listing.secrets
        }
        if origin := workspace_paths.origin:
            found |= {origin.root / name for name in origin.secrets}
        paths = tuple(sorted(path for path in found if os.path.isfile(path)))
        return cls(workspace_paths, paths, trees[workspace_paths.root])

    def values(self) -> dict[str, str]:
        return {value: label for path in self.paths for value, label in values_in(path).items()}

    def to_mask(self) -> list[Path]:
        """Those that a sandbox hides. Hiding a tracked file would make git commit it empty."""
        root, origin = self.workspace_paths.root, self.workspace_paths.origin
        # A draft's commands may stage anything unasked, which must not bring them the original.
        stand_ins = {root / name for name in origin.secrets} if origin else set()
        return [
            path
            for path in self.paths
            if not is_configuration(path.name)
            if path in stand_ins
            or any(path.is_relative_to(mount) for mount in self.workspace_paths.mounts)
            or (
                path.is_relative_to(root)
                and not repository.is_tracked(root, str(path.relative_to(root)))
            )
        ]


def values_in(path: Path) -> dict[str, str]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return {}
        with path.open("rb") as file:
            return _parse(path.name, file.read(_LARGEST))
    except OSError:
        return {}


_parse = lru_cache(maxsize=256)(secret_values)
