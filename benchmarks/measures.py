"""How a turn is measured, for Helix and its peers alike."""

import gc
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict

WARM_UP_TURNS = 3
_FULL = 2


class Figures(TypedDict):
    milliseconds: float  # for each turn
    cpu_milliseconds: float
    kilobytes: float


def measure(work: Callable[[int], object], turns: int, database: Path) -> Figures:
    """Measure `work`, a function that runs the number of turns that it is given."""
    work(WARM_UP_TURNS)
    gc.set_threshold(50_000)  # Helix's own setting, applied to the peers as well
    gc.freeze()
    before = _size(database)
    began, cpu = time.perf_counter(), time.process_time()
    work(turns)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    return Figures(
        milliseconds=seconds * 1000 / turns,
        cpu_milliseconds=cpu * 1000 / turns,
        kilobytes=(_size(database) - before) / 1000 / turns,
    )


def require_fair(connection: Any, *, calls: int, turns: int) -> None:
    """Exit unless the tool really ran, and the runtime's own connection syncs every commit."""
    if calls != WARM_UP_TURNS + turns:
        raise SystemExit(f"The tool was called {calls} times.")
    if connection.execute("PRAGMA synchronous").fetchone()[0] != _FULL:
        raise SystemExit("Full sync is off.")


def _size(database: Path) -> int:
    """Return the database's size, including the pages that are still in the write-ahead log."""
    with closing(sqlite3.connect(database)) as connection:
        pages = connection.execute("PRAGMA page_count").fetchone()[0]
        return int(pages * connection.execute("PRAGMA page_size").fetchone()[0])
