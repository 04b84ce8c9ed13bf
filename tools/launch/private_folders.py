"""The run's private /tmp and HOME, and which of their files a call can trust.

Any rehearsal can write there, with no card. Programs load settings and code from there without
being told to: `~/.curlrc`, `usercustomize.py`, a `conftest.py` above the workspace. So while a
call has the network, a secret or a connection, those files are set aside. It gets only what calls
like itself wrote, and what its card showed.
"""

import json
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tools.core.errors import ToolError
from tools.core.tree import remove, replace_file, walk
from tools.workspace.paths import MOST_LINKS, PRIVATE_TMP

_Stamps = dict[str, list[int]]


@dataclass(frozen=True)
class PrivateFolders:
    """Files are named by their paths in the run's scratch folder, such as `tmp/notes.txt`."""

    scratch: Path

    @property
    def places(self) -> dict[Path, str]:
        """Where a command sees each folder."""
        return {PRIVATE_TMP: "tmp", Path.home(): "home"}

    def seen_at(self, name: str) -> Path:
        folder, _, rest = name.partition("/")
        return next(place / rest for place, own in self.places.items() if own == folder)

    def stored_at(self, seen: Path) -> Path:
        """Where Helix keeps what a command sees at `seen`.

        Links are followed as a command would follow them, and none is left in the result. Raises
        ToolError if they lead out of the private folders.
        """
        self.put_back()
        for folder in self.places.values():
            (self.scratch / folder).mkdir(parents=True, exist_ok=True)
        reached, pending = Path("/"), list(reversed(seen.parts[1:]))
        links_left = MOST_LINKS
        while pending:
            name = pending.pop()
            reached = reached.parent if name == ".." else reached / name
            if (link := self._on_the_host(reached)) and link.is_symlink():
                if not links_left:
                    raise ToolError(f"{seen} leads through too many links.")
                links_left -= 1
                pending += reversed((reached.parent / os.readlink(link)).parts[1:])
                reached = Path("/")
        if stored := self._on_the_host(reached):
            return stored
        raise ToolError(f"{seen} leads by a link to {reached}. Name that path instead.")

    def _on_the_host(self, seen: Path) -> Path | None:
        for place, folder in reversed(self.places.items()):  # HOME may lie in /tmp
            if place != Path("/") and seen.is_relative_to(place):
                return self.scratch / folder / seen.relative_to(place)
        return None

    def unapproved(self) -> list[str]:
        """The files that were last written by a call which needed no approval."""
        self.put_back()
        trusted = self._trusted()
        return sorted(name for name, stamp in self._stamps().items() if trusted.get(name) != stamp)

    @contextmanager
    def guarded(self, *, shown: Collection[str] = (), trust_writes: bool) -> Iterator[None]:
        """Set the unapproved files aside during a call, except those in `shown`.

        `trust_writes` says that the call needs approval, so later calls may load what it writes.
        """
        hidden = [name for name in self.unapproved() if name not in shown]
        try:
            for name in hidden:
                (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
                os.rename(self.scratch / name, self._aside / name)
            before = self._stamps()
            yield
            if trust_writes:
                self._trust_changes_since(before)
        finally:
            self.put_back()

    def put_back(self) -> None:
        """Restore the files that were set aside, even after a crash. Newer files are kept."""
        if not self._aside.exists():
            return
        top = Path(os.path.realpath(self.scratch))
        for name, entry in walk(self._aside):
            target = top / name
            # The command may have left a link that leads out of the folder.
            if os.path.realpath(target.parent) != str(target.parent) or os.path.lexists(target):
                continue
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    target.mkdir()
                else:
                    os.rename(entry.path, target)
        remove(self._aside)

    @property
    def _aside(self) -> Path:
        return self.scratch / "aside"

    @property
    def _record(self) -> Path:
        return self.scratch / "trusted.json"

    def _trusted(self) -> _Stamps:
        try:
            return dict(json.loads(self._record.read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def _trust_changes_since(self, before: _Stamps) -> None:
        trusted = self._trusted()
        kept = {
            name: stamp
            for name, stamp in self._stamps().items()
            if stamp != before.get(name) or stamp == trusted.get(name)
        }
        if kept != trusted:
            replace_file(self._record, json.dumps(kept).encode())

    def _stamps(self) -> _Stamps:
        """Each file's inode, size and time of last change. No command can forge that time."""
        stamps = {}
        for folder in self.places.values():
            _open_up(self.scratch / folder)
            for name, entry in walk(self.scratch, folder):
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    _open_up(Path(entry.path))
                else:
                    stamps[name] = [status.st_ino, status.st_size, status.st_ctime_ns]
        return stamps


def _open_up(folder: Path) -> None:
    """Make a folder listable. Otherwise it could hide a file that can still be opened."""
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(folder.stat().st_mode)
        if mode & stat.S_IRWXU != stat.S_IRWXU:
            folder.chmod(mode | stat.S_IRWXU)
