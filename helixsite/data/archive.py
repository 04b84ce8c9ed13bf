"""A backup: one gzipped tar file with a manifest, the rows, and parts of the data folder."""

import gzip
import json
import os
import shutil
import tarfile
import tempfile
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from click import ClickException
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from helixsite import keys
from helixsite.data import rows, schema
from runs import storage
from runs.services import recovery
from tools.blobs import sync_folder
from tools.tree import walk

FORMAT = 1
_KEYS = ("secret_key", "audit_key", "audit_anchor", "helix.env")
_FOLDERS = ("blobs", "plugins", "workspaces")


def write(target: Path, *, with_files: bool = True) -> None:
    """Hold `schema.maintenance`. The target appears whole or not at all, for its owner only."""
    home, migrations = storage.home(), schema.applied()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".helix-backup-") as name:
        stage, draft = Path(name, "stage"), Path(name, "draft")
        (stage / "home").mkdir(parents=True)
        for key in _KEYS:  # before the rows, which must reach at least as far as the anchor
            with suppress(FileNotFoundError):
                shutil.copy(home / key, stage / "home")
        rows.dump(migrations, stage / "rows")
        manifest = {"format": FORMAT, "helix": version("helix-operator"), "home": str(home)}
        made = {"made_at": timezone.now().isoformat(), "migrations": migrations}
        (stage / "manifest.json").write_text(json.dumps(manifest | made))
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            for part in ("manifest.json", "rows", "home"):
                archive.add(stage / part, part)
            for folder in _FOLDERS if with_files else ():  # after the rows, which name the blobs
                for path, entry in walk(home, folder):
                    if not entry.path.startswith((name, str(target))):
                        with suppress(FileNotFoundError):
                            archive.add(entry.path, f"home/{path}", recursive=False)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, target)
    sync_folder(target.parent)


def restore(source: Path) -> list[str]:
    """Hold `schema.maintenance`. Gives what the admin has to know."""
    home = storage.home()
    _require_empty()
    with tempfile.TemporaryDirectory(dir=home, prefix=".restore-") as name:
        stage = Path(name)
        manifest = _unpack(source, stage)
        migrations = [(app, migration) for app, migration in manifest["migrations"]]
        schema.require_known(migrations, "The backup")
        notes = _put_files(stage / "home", home)
        rows.load(migrations, stage / "rows")
    schema.bring_up_to_date()
    with transaction.atomic():
        return notes + recovery.after_a_restore(Path(manifest["home"]), manifest["made_at"])


def _require_empty() -> None:
    schema.applied()
    tables = {"auth_user", "runs_workspace", "runs_lease"} & set(
        connection.introspection.table_names()
    )
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise ClickException(
                    "This installation holds data or is running, and nothing is overwritten. "
                    "Restore into a new HELIX_HOME, or an empty database."
                )


def _unpack(source: Path, stage: Path) -> dict[str, Any]:
    try:
        with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            archive.extractall(stage, filter=_within)
            while stream.read(1 << 20):  # its checksum is at its end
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


def _within(member: tarfile.TarInfo, stage: str) -> tarfile.TarInfo:
    """A workspace's links may point anywhere, but nothing is written outside the stage."""
    return tarfile.tar_filter(member, stage).replace(mode=member.mode & 0o777, deep=False)


def _put_files(saved: Path, home: Path) -> list[str]:
    notes = []
    if (saved / "helix.env").exists():  # it may name the database that this is leaving
        shutil.move(saved / "helix.env", home / "helix.env.restored")
        notes.append(f"The old settings are in {home / 'helix.env.restored'}. Copy what you need.")
    (home / "audit_anchor").unlink(missing_ok=True)
    for key in _KEYS:
        with suppress(FileNotFoundError):
            os.replace(saved / key, home / key)
    settings.SECRET_KEY = (home / "secret_key").read_text().strip()
    settings.HELIX_AUDIT_KEY = keys.audit_key(home)
    for folder, depth in (("blobs", "*/*"), ("plugins", "*"), ("workspaces", "*")):
        for path in list((saved / folder).glob(depth)):
            place = home / path.relative_to(saved)
            if not os.path.lexists(place):
                place.parent.mkdir(parents=True, exist_ok=True)
                path.rename(place)
    os.sync()
    return notes
