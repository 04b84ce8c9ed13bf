"""The files of `helix run --attach`, and input that was piped in without that option."""

import fcntl
import os
import stat
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import click

_LARGEST = 20 * 1024 * 1024
_NOT_READ = "Standard input was not read. To send it with the goal, add `--attach -`."

option = click.option(
    "--attach",
    metavar="FILE",
    type=click.File("rb"),
    multiple=True,
    help="Send a text file or an image with the GOAL; - is standard input. Repeat it for more.",
)


def read(files: Sequence[BinaryIO]) -> list[tuple[str, bytes]]:
    """Return each file's name and content."""
    found = []
    for file in dict.fromkeys(files):
        name = os.path.basename(str(file.name)).replace("<stdin>", "standard input")
        data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            problem = f"{name} is over 20 MB. Attach only the part that matters."
            raise click.BadParameter(problem, param_hint="--attach")
        found.append((name, data))
    return found


@contextmanager
def warning_of_unread_input() -> Iterator[None]:
    """Say so if input is waiting. It is not taken, since it may be meant for a script's loop."""
    if warned := _input_is_waiting():
        click.echo(_NOT_READ, err=True)
    yield
    if not warned and _input_is_waiting():  # the program before the pipe was slow
        click.echo(_NOT_READ, err=True)


def _input_is_waiting() -> bool:
    try:
        descriptor = sys.stdin.fileno()
        if stat.S_ISCHR(os.fstat(descriptor).st_mode):  # a terminal, or /dev/null
            return False
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    except (AttributeError, OSError, ValueError):  # it is closed, or is no real file
        return False
