"""Running git on the host, for work that needs no repository.

It is given an empty repository with no config and no hooks, so nothing that a command has written
can make it run a program.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.core.errors import ToolError
from tools.core.text import shorten
from tools.git.settings import git_program

_SECONDS = 60


@dataclass(frozen=True)
class NeutralGit:
    folder: Path  # a temporary folder, in which git runs
    variables: Mapping[str, str]

    def __call__(self, *arguments: str, input: bytes = b"") -> bytes:
        """Return git's output. Raises ToolError if it fails."""
        ended = self.run(*arguments, input=input)
        if ended.returncode:
            said = shorten(ended.stderr.decode(errors="replace").strip(), 300)
            raise ToolError(f"git {arguments[0]} failed: {said}")
        return ended.stdout

    def run(self, *arguments: str, input: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Raises ToolError only if git is missing, or takes too long."""
        if not (program := git_program()):
            raise ToolError("Git is not installed.")
        try:
            return subprocess.run(
                [program, *arguments],
                input=input,
                capture_output=True,
                cwd=self.folder,
                env=self.variables,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ToolError(f"git {arguments[0]} took more than {_SECONDS} s.") from None


@contextmanager
def neutral_git(*, index: Path | None = None, objects: Path | None = None) -> Iterator[NeutralGit]:
    """`index` and `objects` are those of a real repository, for git to use instead of none."""
    with tempfile.TemporaryDirectory() as temporary:
        git_dir = Path(temporary, ".git")
        for name in ("refs", "objects"):
            (git_dir / name).mkdir(parents=True)
        (git_dir / "HEAD").write_text("ref: refs/heads/none\n")
        variables = {
            "GIT_DIR": str(git_dir),
            "GIT_INDEX_FILE": str(index or git_dir / "index"),
            "GIT_OBJECT_DIRECTORY": str(objects or git_dir / "objects"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        yield NeutralGit(git_dir.parent, variables)
