"""The owner of a workspace, with a home folder of their own and a terminal to compare with."""

import shutil
import subprocess

from tests.support.skipping import skip_or_fail


def need(program):
    if not shutil.which(program):
        skip_or_fail(f"{program} is not installed.")


class Owner:
    def __init__(self, home, project):
        self.home, self.project = home, project

    def write(self, name, text, mode=0o644):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def configure(self, text):
        with (self.home / ".gitconfig").open("a") as file:
            file.write(text + "\n")

    def run(self, command, cwd=None):
        """Run a command outside the sandbox, and give its output."""
        done = subprocess.run(
            ["bash", "-c", command], cwd=cwd or self.project, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
