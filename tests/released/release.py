"""A pinned release: the files in `data/VERSION/`, which `python -m tests.released.pin` wrote."""

import json
import lzma
import sqlite3
import tarfile
from contextlib import closing
from functools import cached_property
from pathlib import Path

import psycopg

DATA = Path(__file__).with_name("data")
# The folder in which every release's data is made, and so the only one that the data names.
ORIGIN = Path("/tmp/helix-released")
# These tables describe the schema or the running processes, and hold nobody's data.
BOOKKEEPING = ("auth_permission", "django_content_type", "django_migrations", "django_q_")
BOOKKEEPING += ("runs_lease", "sqlite_")


class Release:
    def __init__(self, folder):
        self.folder, self.version = folder, folder.name
        self.backup = folder / "backup.tar.gz"
        self.files = folder / "files.tar.xz"

    @cached_property
    def facts(self):
        """The runs' ids, the row counts, and the throw-away tokens, passwords and secrets."""
        return json.loads((self.folder / "facts.json").read_text())

    def snapshot(self, name):
        return json.loads(lzma.decompress((self.folder / f"{name}.json.xz").read_bytes()))

    def save_snapshot(self, name, value):
        text = json.dumps(value, indent=1, sort_keys=True)
        (self.folder / f"{name}.json.xz").write_bytes(lzma.compress(text.encode()))

    def unpack(self, part, destination):
        """`part` is `home`, the data folder, or `project`, a workspace outside of it."""
        with tarfile.open(self.files) as archive:
            # The default filter of newer Pythons changes modes, which change sets compare.
            archive.extraction_filter = lambda member, _: member
            members = [each for each in archive if Path(each.name).parts[0] == part]
            archive.extractall(destination, members)


def all_releases():
    return [Release(folder) for folder in sorted(DATA.iterdir()) if folder.is_dir()]


def sql(server, statement, *values):
    """Runs one statement on the server's database. Write each parameter as `%s`."""
    if url := server.env.get("HELIX_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else []
    file = server.home / "helix.sqlite3"
    with closing(sqlite3.connect(file, timeout=30)) as connection, connection:
        return connection.execute(statement.replace("%s", "?"), values).fetchall()


def count_rows(server, tables):
    return {table: sql(server, f"SELECT count(*) FROM {table}")[0][0] for table in tables}
