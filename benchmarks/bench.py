"""What the benchmarks share."""

import atexit
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from helixsite.cli.start import migrate, set_up_django

T = TypeVar("T")


def installation(**settings: str) -> Any:
    """Set Django up on a temporary data folder, and return its admin as an Actor."""
    for name in [name for name in os.environ if name.startswith(("HELIX_", "OTEL_"))]:
        del os.environ[name]
    os.environ.update(settings)
    os.environ["HELIX_HOME"] = tempfile.mkdtemp(prefix="helix-bench-")
    atexit.register(shutil.rmtree, os.environ["HELIX_HOME"], ignore_errors=True)
    set_up_django()
    migrate()
    from runs.services.access import Actor
    from runs.services.accounts import accounts

    return Actor(accounts.add_user(username="bench", admin=True))


def driving() -> AbstractContextManager[None]:
    from helixsite.evaluation import trial

    return trial.driving()


def wait_for(condition: Callable[[], T | None], pause: float = 0.05) -> T:
    deadline = time.monotonic() + 900
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SystemExit("The benchmark gave up waiting.")
        time.sleep(pause)
    return value


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def p95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(len(values) * 0.95) - 1]


def plant(root: Path, own: int, installed: int) -> None:
    """Make a project with `own` files, and `installed` more in node_modules."""
    for top, files in (("src", own), ("node_modules", installed)):
        for number in range(files):
            path = root / top / f"p{number // 200}" / f"m{number // 10}" / f"f{number}.js"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"export default {number}\n")
    (root / ".env").write_text("API_KEY=0123456789abcdef\n")
    (root / ".gitignore").write_text("node_modules/\n.env\n")


def plant_modules(root: Path, files: int) -> None:
    """Make `notes.txt` and that many different modules, each of which says 'old' three times."""
    lines = "".join(f"value_{line} = compute({line}, 'old')\n" for line in range(3))
    for number in range(files):
        path = root / f"package{number // 100:03}/module{number:05}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# Module {number} of {files}\n{lines}")
    (root / "notes.txt").write_text("To be deleted.\n")
