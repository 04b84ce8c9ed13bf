"""Running git on the host, in repositories that no command has touched.

It gets none of the machine's or the account's settings, and no transport unless it is given one.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from tools.core.allowance import Checkpoint
from tools.core.errors import ToolError
from tools.core.orphans import DIE_WITH_HELIX
from tools.git.settings import git_program

_TICK_SECONDS = 0.2
_LARGEST_OUTPUT = 200_000_000
_LAST_WORDS = 4000
_PROGRESS = re.compile(r"(remote: )?([A-Z][A-Za-z ]{1,40}): +([0-9]{1,3})% \(.*")
_SETTINGS = ("gc.auto=0", "maintenance.auto=false", "submodule.recurse=false")

# It takes the step that is under way, or "" for the same as before, and how many percent of it are
# done, if that is known.
Report = Callable[[str, int | None], None]


class GitFailed(ToolError):
    """The message is what git said."""


@dataclass(frozen=True)
class Git:
    folder: Path
    checkpoint: Checkpoint
    report: Report = lambda step, percent: None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    def given(self, **variables: str) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    def __call__(self, *arguments: str, input: bytes = b"") -> bytes:
        """Return git's output. Raises GitFailed, or whatever the checkpoint raises."""
        with (
            tempfile.NamedTemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            given.write(input)
            given.flush()
            if self._run(arguments, given.name, output, errors):
                lines = (line for line in _last_lines(errors) if not _PROGRESS.fullmatch(line))
                raise GitFailed("\n".join(lines) or "Git ended without a word.")
            output.seek(0)
            return output.read()

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self(*arguments)).strip()

    def names(self, *arguments: str) -> list[str]:
        """For a command whose output is separated by NULs."""
        return [os.fsdecode(name) for name in self(*arguments).split(b"\0") if name]

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except GitFailed:
            return False
        return True

    def _run(
        self, arguments: tuple[str, ...], input_file: str, output: IO[bytes], errors: IO[bytes]
    ) -> int:
        if not (program := git_program()):
            raise ToolError("Git is not installed on Helix's machine.")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        script = f'{DIE_WITH_HELIX} exec "$@" <"$0" 3<&-'
        with subprocess.Popen(
            ["sh", "-c", script, input_file, program, *settings, *arguments],
            cwd=self.folder,
            env=self._environment(),
            stdin=subprocess.PIPE,  # closing it ends git and all that git has started
            stdout=output,
            stderr=errors,
            start_new_session=True,
        ) as process:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_TICK_SECONDS)
                self.checkpoint()
                if max(_size(output), _size(errors)) > _LARGEST_OUTPUT:
                    raise ToolError("The repository has too many files or refs.")
                if found := _PROGRESS.fullmatch(["", *_last_lines(errors)][-1]):
                    self.report(found[2], min(int(found[3]), 100))
                else:
                    self.report("", None)

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CEILING_DIRECTORIES": str(self.folder.parent),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "",
            **self.variables,
        }


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _last_lines(file: IO[bytes]) -> list[str]:
    data = os.pread(file.fileno(), _LAST_WORDS, max(0, _size(file) - _LAST_WORDS))
    return [line.strip() for line in data.decode(errors="replace").splitlines() if line.strip()]
