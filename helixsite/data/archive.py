"""A backup: one gzipped tar file with a manifest, the rows, and parts of the data folder."""

import gzip
import json
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from click import ClickException
from django.utils import timezone

from helixsite.data import schema
from helixsite.data.rows import Rows
from runs.data import storage
from tools.core.syncing import sync_folder
from tools.core.tree import walk

FORMAT = 1
KEYS = ("secret_key", "audit_key", "audit_anchor")
_FOLDERS = ("blobs", "plugins", "workspaces")
# A restore reads the other files itself, so those must not be links.
_MAY_BE_A_LINK = re.compile("home/(plugins|workspaces)/.+", re.DOTALL)


def write(target: Path, *, with_files: bool = True) -> list[str]:
    """Write a backup, and return the paths that could not be read.

    Hold `schema.maintenance` while calling this. The file appears whole or not at all, and only its
    owner can read it.
    """
    home = storage.home()
    migrations = schema.applied()
    target = target.resolve()
    _require_a_place_of_its_own(target)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".helix-backup-") as name:
        stage, draft = Path(name, "stage"), Path(name, "draft")
        (stage / "home").mkdir(parents=True)
        # Copy the audit anchor before the rows, so that the rows include the entry that it names.
        for key in (*KEYS, "helix.env"):
            with suppress(FileNotFoundError):
                shutil.copy(home / key, stage / "home")
        Rows(migrations, stage / "rows").dump()
        manifest = {
            "format": FORMAT,
            "helix": version("helix-operator"),
            "home": str(home),
            "made_at": timezone.now().isoformat(),
            "migrations": migrations,
            "with_files": with_files,
        }
        (stage / "manifest.json").write_text(json.dumps(manifest))
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            for part in ("manifest.json", "rows", "home"):
                archive.add(stage / part, part)
            # The files come after the rows, so that every blob that a row names is included.
            unreadable = list(_add_files(archive, name)) if with_files else []
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, target)
    sync_folder(target.parent)
    return unreadable


def _require_a_place_of_its_own(target: Path) -> None:
    home = storage.home()
    if not target.parent.is_dir():
        raise ClickException(f"There is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise ClickException(f"{target} is not a regular file.")
    if any(target.is_relative_to(home / folder) for folder in _FOLDERS):
        raise ClickException(f"{target} is within what is backed up. Choose another place.")
    if target.parent == home and target.name.startswith(("helix.sqlite3", "helix.env", *KEYS)):
        raise ClickException(f"{target} is one of Helix's own files. Choose another name.")


def _add_files(archive: tarfile.TarFile, spool: str) -> Iterator[str]:
    """Add the files, and yield those that could not be read. Runs may change them meanwhile."""
    for folder in _FOLDERS:
        for path, entry in walk(storage.home(), folder):
            try:
                _add(archive, entry, f"home/{path}", spool)
                if entry.is_dir(follow_symlinks=False):
                    os.scandir(entry.path).close()
            except (FileNotFoundError, NotADirectoryError):
                pass
            except PermissionError:
                yield entry.path


def _add(archive: tarfile.TarFile, entry: os.DirEntry[str], name: str, spool: str) -> None:
    if not entry.is_file(follow_symlinks=False):
        archive.add(entry.path, name, recursive=False)
        return
    # A tar header gives the size before the contents, so work from a copy that cannot change.
    with open(entry.path, "rb") as file, tempfile.SpooledTemporaryFile(1 << 22, dir=spool) as copy:
        member = archive.gettarinfo(arcname=name, fileobj=file)
        if member.isreg():  # rather than a hard link to a file that is already in the archive
            shutil.copyfileobj(file, copy)
            member.size = copy.tell()
            copy.seek(0)
        archive.addfile(member, copy)


def unpack(source: Path, stage: Path) -> dict[str, Any]:
    """Extract a backup into `stage`, and return its manifest."""
    try:
        with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            archive.extraction_filter = lambda member, _: member  # the default one refuses links
            archive.extractall(stage, _within(archive, stage.resolve()))
            while stream.read(1 << 20):  # read to the end, where gzip verifies its checksum
                pass
        manifest = dict(json.loads((stage / "manifest.json").read_text()))
    except (
        tarfile.TarError,
        zlib.error,
        EOFError,
        gzip.BadGzipFile,
        FileNotFoundError,
        ValueError,
    ):
        raise ClickException(f"{source} is not a backup of Helix, or is damaged.") from None
    if manifest.get("format") != FORMAT:
        raise ClickException(f"The backup is from a newer Helix, {manifest.get('helix')}.")
    return manifest


def _within(archive: tarfile.TarFile, stage: Path) -> Iterator[tarfile.TarInfo]:
    """Yield the archive's members, refusing any that would be written outside `stage`.

    A workspace's links may point anywhere, so nothing is written through a link.
    `tarfile.tar_filter` is not used because it came only with Python 3.11.4, and lets a hard link
    leave the stage.
    """
    for member in archive:
        for name in (member.name, member.linkname) if member.islnk() else (member.name,):
            place = stage / name
            if os.path.realpath(place) != str(place) or stage not in place.parents:
                raise tarfile.TarError(name)
        if member.issym() and not _MAY_BE_A_LINK.fullmatch(str(Path(member.name))):
            raise tarfile.TarError(member.name)
        member.mode &= 0o777
        yield member
