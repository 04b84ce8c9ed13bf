"""The code of release 0.1.0, for measuring it side by side with today's.

It is taken from this repository's history, and runs on the packages that are installed for today's.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.server import Server, serving

COMMIT = "75ef135"
_REPOSITORY = Path(__file__).resolve().parent.parent


@contextmanager
def checked_out() -> Iterator[Path]:
    """A temporary folder with the released code. Put it on PYTHONPATH, and start `python -P`."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=_REPOSITORY, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"This needs a clone with commit {COMMIT}: {archive.stderr.decode()}")
    with tempfile.TemporaryDirectory(prefix="helix-released-") as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        for package in ("helixsite", "helix_operator", "runs", "tools"):
            compileall.compile_dir(Path(folder, package), quiet=1)
        _require_imported_from(Path(folder))
        yield Path(folder)


@contextmanager
def serving_released(**settings: str) -> Iterator[Server]:
    with checked_out() as folder, serving(PYTHONPATH=str(folder), **settings) as server:
        yield server


def _require_imported_from(folder: Path) -> None:
    asked = [sys.executable, "-P", "-c", "import tools; print(tools.__file__)"]
    found = subprocess.check_output(asked, env=os.environ | {"PYTHONPATH": str(folder)}, text=True)
    if not Path(found.strip()).is_relative_to(folder):
        raise SystemExit(f"Python imports {found.strip()} instead of the released code.")
