"""A repository to clone from, and workspaces that are clones of it."""

import os
import subprocess
from pathlib import Path

from runs.cluster import cloner
from runs.models import Clone
from tests.support.api import Workspace


def git_in(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    command = ["git", *(word for each in settings for word in ("-c", each)), *map(str, arguments)]
    own = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    ended = subprocess.run(command, cwd=folder, env=own, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip("\n")


class Remote:
    def __init__(self, root, files=None):
        self.root, self.url = root, str(root)
        root.mkdir(parents=True)
        self.git("init", "-q", "-b", "trunk")
        if files:
            self.commit(files)

    def git(self, *arguments):
        return git_in(self.root, *arguments)

    def commit(self, files):
        """A text of None deletes the file. Return the commit's id."""
        for name, text in files.items():
            if text is None:
                self.git("rm", "-rq", name)
            else:
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / name).write_text(text)
                self.git("add", name)
        self.git("commit", "-qm", "Change files", "--allow-empty")
        return self.git("rev-parse", "HEAD")


class Cloned(Workspace):
    """For a Helix in this process, which has no worker: the test's own thread does its fetches."""

    @classmethod
    def asked_for(cls, api, url, **fields):
        made = api.post("workspaces/", {"name": "shop", "clone": url, **fields}, 201)
        return cls(api, made["id"], Path(made["path"]))

    @classmethod
    def of(cls, api, url, **fields):
        workspace = cls.asked_for(api, url, **fields)
        state = workspace.let_the_worker_fetch()
        assert state["status"] == "ready", state
        return workspace

    @property
    def state(self):
        return self.api.get(f"workspaces/{self.id}/")["clone_state"]

    def let_the_worker_fetch(self):
        assert cloner.carry_out(Clone.objects.get(workspace=self.id).pk)
        return self.state

    def fetch(self):
        self.api.post(f"workspaces/{self.id}/fetch/", expect=202)
        return self.let_the_worker_fetch()

    def git(self, *arguments):
        return git_in(self.root, *arguments)
