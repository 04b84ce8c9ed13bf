"""The viewer's tree of files. It has a bounded number of rows, and the rest come when asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runs.web.viewer.viewer import Viewer
from tools.changes.outline import Folder, folders_above
from tools.changes.preview import FileChange

_ROWS = 100


@dataclass(frozen=True)
class FileRow:
    file: FileChange
    name: str
    link: str
    id: str  # of the file in the list
    is_viewed: bool
    is_left_out: bool


@dataclass(frozen=True)
class FolderRow:
    folder: Folder
    name: str
    link: str  # the page that starts at its first file, where it is open
    source: str  # the address of its rows alone
    viewed: int
    rows: "Sequence[Row]"  # none if it is closed


@dataclass(frozen=True)
class MoreRow:
    """Stands for the entries of a large folder that are not shown."""

    more: int
    link: str
    source: str


Row = FileRow | FolderRow | MoreRow


class Tree:
    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.current = viewer.query.get("at", "")
        self.opened = viewer.outline.folders_to_open(_ROWS) | set(folders_above(self.current))
        self.viewed = Counter(folder for path in viewer.viewed for folder in folders_above(path))

    def rows(self, folder: Folder | None = None) -> list[Row]:
        """A folder's rows. Of a large one, only those around the current file are given."""
        folder = folder or self.viewer.outline.top
        start = self._start(folder)
        end = start + _ROWS
        rows = [self._row(entry, folder) for entry in folder.entries[start:end]]
        if start:
            rows.insert(0, self._more(folder, start, folder.entries[start - 1], "earlier"))
        if later := max(len(folder.entries) - end, 0):
            rows.append(self._more(folder, later, folder.entries[end], "later"))
        return rows

    def _start(self, folder: Folder) -> int:
        if len(folder.entries) <= _ROWS or not self.current.startswith(folder.path):
            return 0
        wanted = {self.current, *folders_above(self.current)}
        position = next((n for n, entry in enumerate(folder.entries) if entry.path in wanted), 0)
        return position - position % _ROWS

    def _row(self, entry: Folder | FileChange, holder: Folder) -> Row:
        viewer = self.viewer
        if isinstance(entry, FileChange):
            name, is_viewed = entry.path.removeprefix(holder.path), entry.path in viewer.viewed
            link = viewer.link_to(entry.path)
            is_left_out = bool(viewer.remarks and viewer.remarks.leaves_out(entry.path))
            return FileRow(entry, name, link, link.rpartition("#")[2], is_viewed, is_left_out)
        folder = entry.shortened
        return FolderRow(
            folder=folder,
            name=folder.path.removeprefix(holder.path),
            link=viewer.link_to(folder.first),
            source=viewer.link(part="tree", folder=folder.path),
            viewed=self.viewed[folder.path],
            rows=self.rows(folder) if folder.path in self.opened else (),
        )

    def _more(self, folder: Folder, number: int, entry: Folder | FileChange, side: str) -> MoreRow:
        path = entry.first if isinstance(entry, Folder) else entry.path
        source = self.viewer.link(part="tree", folder=folder.path, at=path, only=side)
        return MoreRow(number, self.viewer.link_to(path), source)
