"""Lending connections' credentials to one command."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.context import Context
from tools.core.errors import ToolError
from tools.core.tree import remove
from tools.launch.toolchains import installation_of
from tools.sandbox.base import Bind
from tools.secrets.connections import Connection

READ_ONLY = " -c default_transaction_read_only=on"
_INSIDE = Path("/run/helix")


@dataclass(frozen=True)
class Loan:
    variables: dict[str, str]
    mounts: tuple[Bind, ...]
    home: Path  # an empty HOME, as an earlier command may have left a .psqlrc in the run's own


@contextmanager
def lend(connections: Sequence[Connection], context: Context, *, confined: bool) -> Iterator[Loan]:
    folder = Path(tempfile.mkdtemp(dir=context.scratch, prefix="loan-"))
    try:
        yield write_loan(connections, context, folder, confined=confined)
    finally:
        remove(folder)


def write_loan(
    connections: Sequence[Connection], context: Context, folder: Path, *, confined: bool
) -> Loan:
    """Put the loan's files into an empty folder, which the caller removes."""
    (files := folder / "files").mkdir()
    (folder / "home").mkdir()
    seen_at = _INSIDE if confined else files
    variables: dict[str, str] = {}
    mounts = [Bind(files, _INSIDE)]
    for connection in connections:
        context.also_redact(connection.secret_values())
        variables |= connection.variables
        mounts += _mounts(connection, context)
        for name, text in connection.contents.items():
            (files / name).touch(0o600)
            (files / name).write_text(text.removesuffix("\n") + "\n")  # ssh needs it
            variables[name] = str(seen_at / name)
    return Loan(variables, tuple(mounts), folder / "home")


def _mounts(connection: Connection, context: Context) -> Iterator[Bind]:
    programs = [name for name in connection.programs if os.path.isabs(name)]
    installed = [
        str(path) for name in programs for path in installation_of(name, context.workspace_paths)
    ]
    readable = [*installed, *connection.files, *connection.sockets]
    for writable, paths in ((False, readable), (True, connection.folders)):
        for path in paths:
            if not os.path.exists(path):
                raise ToolError(
                    f"The connection {connection.name} names {path}, which is not there."
                )
            yield Bind.in_place(Path(path), writable=writable)
