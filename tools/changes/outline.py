"""The files of a preview in the order in which people read them, and as a tree of folders."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tools.changes.preview import FileChange

_DEEPEST = 12  # a file below that many folders is listed under the last of them


@dataclass(eq=False)
class Folder:
    """A folder, with the counts of everything under it."""

    path: str  # it ends in a slash, except for the top folder's, which is empty
    first: str = ""  # the path of its first file
    entries: list["Folder | FileChange"] = field(default_factory=list)
    files: int = 0
    added: int = 0
    removed: int = 0

    @property
    def shortened(self) -> "Folder":
        """The first folder down from this one that holds more than just another folder."""
        only = self.entries[0] if len(self.entries) == 1 else None
        return only.shortened if isinstance(only, Folder) else self


class Outline:
    def __init__(self, files: Iterable[FileChange]) -> None:
        by_path = sorted(files, key=lambda file: file.path.split("/"))
        # The project's own files come before its build output.
        self.files = sorted(by_path, key=lambda file: file.built)
        self.positions = {file.path: index for index, file in enumerate(self.files)}
        self.top = Folder("")
        self.folders = {"": self.top}
        for file in by_path:
            self._add(file)

    def get(self, path: str) -> FileChange | None:
        return self.files[self.positions[path]] if path in self.positions else None

    @cached_property
    def lost(self) -> list[FileChange]:
        return [file for file in self.files if file.lost]

    @cached_property
    def uncounted(self) -> int:
        """How many files were not compared, so that their lines are missing from the sums."""
        return sum(1 for file in self.files if file.is_uncounted)

    @cached_property
    def emptied(self) -> int:
        """How many files lose their content without being deleted."""
        return sum(1 for file in self.lost if file.change != "deleted")

    @cached_property
    def going(self) -> "Outline":
        """The files that are deleted, or that lose their content."""
        return Outline(file for file in self.files if file.lost or file.change == "deleted")

    def folders_to_open(self, rows: int) -> set[str]:
        """Open the folders from the top down, as long as the tree then has at most `rows` rows."""
        opened, waiting = set(), deque([self.top])
        while waiting:
            folder = waiting.popleft()
            if folder is self.top or len(folder.entries) <= rows:
                opened.add(folder.path)
                rows -= len(folder.entries)
                if rows > 0:
                    waiting += (e.shortened for e in folder.entries if isinstance(e, Folder))
        return opened

    def in_brief(self, rows: int) -> list[Folder | FileChange]:
        """Name the files in at most `rows` rows, in which a folder can stand for all its files.

        If even the top folder has more entries than that, the last of them are missing.
        """
        opened = self.folders_to_open(rows)

        def flat(folder: Folder) -> Iterator[Folder | FileChange]:
            for entry in folder.entries[:rows]:
                if not isinstance(entry, Folder):
                    yield entry
                elif entry.shortened.path in opened:
                    yield from flat(entry.shortened)
                else:
                    yield entry.shortened

        return list(flat(self.top))

    def _add(self, file: FileChange) -> None:
        holder = self.top
        for path in folders_above(file.path):
            if path not in self.folders:
                self.folders[path] = Folder(path, file.path)
                holder.entries.append(self.folders[path])
            holder = self.folders[path]
            holder.files += 1
            holder.added += file.added
            holder.removed += file.removed
        holder.entries.append(file)


def folders_above(path: str) -> list[str]:
    """For `a/b/c`, these are the top folder, `a/` and `a/b/`."""
    folders = [""]
    for name in path.removesuffix("/").split("/", _DEEPEST)[:-1]:
        folders.append(f"{folders[-1]}{name}/")
    return folders
