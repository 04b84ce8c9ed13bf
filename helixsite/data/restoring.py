"""Filling a new installation from a backup. A restore that was cut off can be begun again."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from click import ClickException
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from helixsite import keys
from helixsite.data import archive, schema
from helixsite.data.rows import Rows
from runs.data import storage
from runs.services.system import restores
from tools.core.tree import remove


def restore(source: Path) -> list[str]:
    """Restore a backup, and return notes for the admin. Hold `schema.maintenance` meanwhile."""
    home = storage.home()
    marker = schema.restore_marker()
    database = repr([str(connection.settings_dict[key]) for key in ("HOST", "PORT", "NAME")])
    again = marker.exists() and marker.read_text() == database  # an earlier attempt was cut off
    if not again:
        _require_empty()
    for left_over in home.glob(".restore-*"):
        remove(left_over)
    with tempfile.TemporaryDirectory(dir=home, prefix=".restore-") as name:
        stage = Path(name)
        manifest = archive.unpack(source, stage)
        migrations = [(app, migration) for app, migration in manifest["migrations"]]
        schema.require_known(migrations, "The backup")
        rows = Rows(migrations, stage / "rows")
        if not (rows.are_whole() and (stage / "home/secret_key").exists()):
            raise ClickException(f"{source} is not a whole backup.")
        notes = [] if again else _save_keys(home)
        marker.write_text(database)
        if again:
            call_command("flush", interactive=False, inhibit_post_migrate=True, verbosity=0)
        if not (manifest["with_files"] or (home / "blobs").exists()):
            notes.append(f"It holds no files. Copy blobs/ and workspaces/ from {manifest['home']}.")
        notes += _put_files(stage / "home", home)
        rows.load()
    schema.bring_up_to_date()
    with transaction.atomic():
        notes += restores.settle(Path(manifest["home"]), manifest["made_at"])
    marker.unlink()
    return notes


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


def _save_keys(home: Path) -> list[str]:
    """Keep a copy of the keys that are here, if some other database has used them."""
    if not (home / "audit_anchor").exists():
        return []
    folder = home / "backups" / f"keys-{timezone.now():%Y%m%d-%H%M%S-%f}"
    folder.mkdir(parents=True)
    for key in archive.KEYS:
        with suppress(FileNotFoundError):
            shutil.copy(home / key, folder)
    return [f"The keys that were here are in {folder}."]


def _put_files(saved: Path, home: Path) -> list[str]:
    notes = []
    # The old settings are not put into effect, because they may name the old database.
    if (saved / "helix.env").exists():
        shutil.move(saved / "helix.env", home / "helix.env.restored")
        notes.append(f"The old settings are in {home / 'helix.env.restored'}. Copy what you need.")
    (home / "audit_anchor").unlink(missing_ok=True)
    for key in archive.KEYS:
        with suppress(FileNotFoundError):
            os.replace(saved / key, home / key)
    settings.SECRET_KEY = (home / "secret_key").read_text().strip()
    settings.HELIX_AUDIT_KEY = keys.audit_key(home)
    remove(home / "claims")  # they say nothing of what the restored runs need
    for folder, depth in (("blobs", "*/*"), ("plugins", "*"), ("workspaces", "*")):
        for path in list((saved / folder).glob(depth)):
            place = home / path.relative_to(saved)
            if not os.path.lexists(place):
                place.parent.mkdir(parents=True, exist_ok=True)
                remove(draft := place.with_name(f".{place.name}.restoring"))
                shutil.move(path, draft)  # this copies if the target folder is another mount
                draft.rename(place)
    os.sync()
    return notes
