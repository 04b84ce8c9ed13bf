"""Apply the pending migrations: python3 migrate.py DATABASE"""

import sqlite3
import sys
from pathlib import Path


def migrate(db):
    (current,) = db.execute("PRAGMA user_version").fetchone()
    for path in sorted(Path(__file__).with_name("migrations").glob("*.sql")):
        version = int(path.name[:3])
        if version > current:
            script = path.read_text()
            db.executescript(f"BEGIN;\n{script}\n;PRAGMA user_version = {version}; COMMIT;")


if __name__ == "__main__":
    migrate(sqlite3.connect(sys.argv[1]))
