"""The real pre-commit, with hooks that the owner installed from a folder that commands lack."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.bench import tree
from tests.support.skipping import skip_or_fail
from tools.core.risk import Risk

HOOKS = """
- id: no-todo
  name: No TODO
  entry: check
  language: script
  files: '[.]txt$'
"""
COMMIT = "echo {} > note.txt && git add note.txt && git commit -m Note"


@pytest.fixture(autouse=True)
def installed(owner, monkeypatch):
    if not find_spec("pre_commit"):
        skip_or_fail("pre-commit is not installed.")
    monkeypatch.delenv("PRE_COMMIT_HOME", raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    owner.write("hooks/.pre-commit-hooks.yaml", HOOKS)
    hooks = owner.write("hooks/check", '#!/bin/sh\n! grep TODO "$@"\n', 0o755).parent
    owner.run("git init -q && git add -A && git commit -qm Hooks && git tag v1", cwd=hooks)
    config = f"repos:\n- repo: {hooks}\n  rev: v1\n  hooks:\n  - id: no-todo\n"
    owner.write("../project/.pre-commit-config.yaml", config)
    owner.write("../project/api/app.py", "x = 1\n")
    owner.run("git add -A && git commit -qm First")
    python = Path(sys.executable).parent.resolve() / "python"
    owner.run(f"{python} -m pre_commit install --install-hooks")


@pytest.mark.parametrize("folder_name", ["", "api"])
def test_installed_hooks_run_offline_and_leave_the_owners_store_alone(bench, owner, folder_name):
    (bench.root / "api/app.py").write_text("unstaged = True\n")
    bench.root /= folder_name
    bench.workspace_paths = replace(bench.workspace_paths, root=bench.root)
    store = tree(owner.home / ".cache")

    tried = bench.rehearse(COMMIT.format("done")).apply()

    assert "Passed" in tried.output
    assert tried.risk is Risk.WRITE
    assert tried.files == {"note.txt": "created"}
    assert tree(owner.home / ".cache") == store


def test_a_hook_stops_a_commit_that_is_not_rehearsed(bench, owner):
    tried = bench.directly(COMMIT.format("TODO"), network=True)

    assert "Failed" in tried.output
    assert owner.run("git log --format=%s") == "First\n"


def test_a_command_cannot_change_the_hooks_of_the_next(bench):
    bench.write("tidy.sh", 'rm -rf "$PRE_COMMIT_HOME"/*')
    bench.rehearse("sh tidy.sh")

    assert "Failed" in bench.rehearse(COMMIT.format("TODO")).output


def test_the_hooks_of_other_projects_are_absent(bench):
    bench.write(".pre-commit-config.yaml", "repos: []\n")
    bench.write("look.sh", "ls ~/.cache/pre-commit")

    assert "repo" not in bench.rehearse("sh look.sh").output
