"""Limits on what a command may use. Bubblewrap sets none, so they are watched from outside."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tools.core.text import size

_DISK_RESERVE = 256_000_000


@dataclass(frozen=True)
class Limits:
    memory: int = 4_000_000_000  # bytes, of all its processes together
    processes: int = 512
    grace: float = 10  # seconds between SIGINT and SIGKILL, for a command that is not rehearsed


class UsageMonitor:
    """Measures use, as address-space limits would stop Node, Go and Java from even starting."""

    def __init__(self, limits: Limits, disk: Path) -> None:
        self.limits = limits
        self.disk = disk
        self.least_free = min(_DISK_RESERVE, shutil.disk_usage(disk).free // 2)

    def breach(self, processes: list[psutil.Process]) -> str:
        """Which limit the processes have passed, if any."""
        if len(processes) > self.limits.processes:
            return f"Stopped: it started more than {self.limits.processes} processes."
        if _memory(processes) > self.limits.memory:
            return f"Stopped: it used more than {size(self.limits.memory)} of memory."
        if shutil.disk_usage(self.disk).free < self.least_free:
            return "Stopped: the disk was about to fill up."
        return ""


def _memory(processes: list[psutil.Process]) -> int:
    """The memory in use, without the pages of programs and libraries, which are shared."""
    total = 0
    for process in processes:
        with suppress(psutil.Error, OSError):
            if psutil.LINUX:
                status = Path(f"/proc/{process.pid}/status").read_bytes()
                total += 1024 * sum(map(int, re.findall(rb"\nRss(?:Anon|Shmem):\s*(\d+)", status)))
            else:
                total += process.memory_info().rss
    return total
