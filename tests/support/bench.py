"""Calls tools on a folder directly, without a run, a database or a policy."""

import os
import stat

from tools.changes.apply import apply
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview
from tools.context import Context
from tools.core.blobs import Blobs
from tools.core.risk import Risk
from tools.invoke import invoke
from tools.registry import find_tool
from tools.workspace.paths import WorkspacePaths


def tree(root):
    """Everything that a change set promises to carry: kinds, modes, contents and targets."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                what = ("link", os.readlink(path))
            elif stat.S_ISDIR(mode):
                what = ("folder", stat.S_IMODE(mode))
            else:
                with open(path, "rb") as file:
                    what = ("file", stat.S_IMODE(mode), file.read())
            found[os.path.relpath(path, root)] = what
    return found


class Bench:
    """Tools on a folder, with no run around them."""

    def __init__(self, root, home, sandbox):
        root.mkdir(exist_ok=True)
        self.root, self.home, self.sandbox = root, home, sandbox
        self.blobs, self.options = Blobs(home / "blobs"), {}
        self.workspace_paths = WorkspacePaths(root, home, private_tmp=True, private_home=True)

    def context(self):
        return Context(
            self.workspace_paths, self.sandbox, self.blobs, self.home / "run", **self.options
        )

    def write(self, name, content="x\n"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def call(self, tool, proposing=True, **args):
        context = self.context()
        context.proposing = proposing
        return Tried(self, invoke(find_tool(tool), args, context))

    def rehearse(self, command, **args):
        return self.call("shell", command=command, **args)

    def directly(self, command, **args):
        return self.call("shell", proposing=False, command=command, **args)


class Tried:
    def __init__(self, bench, outcome):
        self.bench, self.outcome, self.ok, self.output = bench, outcome, outcome.ok, outcome.text
        self.preview = Preview.load(bench.blobs, outcome.preview)
        self.files = {file.path: file.change for file in self.preview.files}
        self.risk = max((finding.risk for finding in outcome.findings), default=Risk.SAFE)

    @property
    def changes(self):
        sha = self.outcome.change_set
        return ChangeSet.load(self.bench.blobs, sha) if sha else ChangeSet()

    def apply(self, **options):
        assert self.ok, self.output
        apply(self.changes, self.bench.root, self.bench.blobs, **options)
        return self
