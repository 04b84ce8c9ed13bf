"""Copying and measuring folder trees with `cp` and `du`, which are far quicker than Python."""

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tools.core.allowance import Checkpoint
from tools.core.errors import ToolError
from tools.core.orphans import DIE_WITH_HELIX

_NAMES_AT_ONCE = 500
_TICK_SECONDS = 0.1


def copy_tree(source: Path, target: Path, without: Collection[str], checkpoint: Checkpoint) -> None:
    """Copy all that `source` holds into `target`, except the paths in `without`.

    A copy shares blocks with its original where the file system can do that safely. Hard links
    would not do, as an edit in place would change both.
    """
    for folder, whole in _parts(source, without):
        (target / folder).mkdir(parents=True, exist_ok=True)
        for names in _batches(whole):
            options = ["--archive", "--reflink=auto", f"--target-directory={target / folder}"]
            _copy(["cp", *options, "--", *names], source / folder, checkpoint)
    for folder in sorted(_holders(without), reverse=True):
        if (source / folder).is_dir() and (target / folder).is_dir():
            shutil.copymode(source / folder, target / folder)


def size_of(source: Path, without: Collection[str], checkpoint: Checkpoint) -> int:
    """Return the bytes that `copy_tree` would use on the disk."""
    total = 0
    for folder, whole in _parts(source, without):
        for names in _batches(whole):
            command = ["du", "--summarize", "--total", "--null", "--block-size=1", "--", *names]
            lines = _run(command, source / folder, checkpoint).stdout.split(b"\0")
            total += int(lines[-2].split()[0])
    return total


def _holders(without: Collection[str]) -> set[str]:
    above = {str(parent) for name in without for parent in Path(name).parents}
    return {""} | (above - {"."})


def _parts(source: Path, without: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder that has something left out, with the entries that go along whole."""
    holders = _holders(without)
    pending = [""]
    while pending:
        folder, whole = pending.pop(), []
        for entry in os.scandir(source / folder):
            name = os.path.join(folder, entry.name)
            if name in without:
                continue
            if name in holders and entry.is_dir(follow_symlinks=False):
                pending.append(name)
            else:
                whole.append(entry.name)
        yield folder, whole


def _batches(names: Sequence[str]) -> Iterator[Sequence[str]]:
    return (names[at : at + _NAMES_AT_ONCE] for at in range(0, len(names), _NAMES_AT_ONCE))


def _copy(command: list[str], cwd: Path, checkpoint: Checkpoint) -> None:
    """A file that vanishes meanwhile, or that Helix may not read, is simply not in the copy."""
    ended = _run(command, cwd, checkpoint)
    if ended.returncode not in (0, 1):
        raise ToolError(f"The files could not be copied: `cp` ended with {ended.returncode}.")
    said = ended.stderr.decode(errors="replace").splitlines()
    harmless = ("No such file or directory", "Permission denied", "Operation not permitted")
    if problems := [line for line in said if not line.endswith(harmless)]:
        raise ToolError(f"The files could not be copied. {problems[0]}")


def _run(
    command: list[str], cwd: Path, checkpoint: Checkpoint
) -> subprocess.CompletedProcess[bytes]:
    """A `cp` that outlived a killed worker would go on writing into the next attempt's copy."""
    reading, writing = os.pipe()
    with open(reading) as watched, open(writing, "w") as held:
        process = subprocess.Popen(
            ["sh", "-c", f'{DIE_WITH_HELIX} exec "$@"', "sh", *command],
            cwd=cwd,
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            stdin=watched,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        with process, held:
            while True:
                checkpoint()
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=_TICK_SECONDS)
                    return subprocess.CompletedProcess(command, process.returncode, output, errors)
