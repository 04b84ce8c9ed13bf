"""The real Git LFS, set up as its documentation says."""

import hashlib

import pytest

from tests.support.bench import tree
from tests.support.git import need
from tools.changes import undo
from tools.changes.apply import apply

FIRST, SECOND = b"first\0" * 500, b"second\0" * 500
COMMIT = "git add -A && git commit -qm one"


@pytest.fixture(autouse=True)
def large_file(owner, bench):
    need("git-lfs")
    owner.run("git lfs install --skip-repo")
    bench.write(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
    bench.write("a.bin", FIRST)


def stored(root, content):
    oid = hashlib.sha256(content).hexdigest()
    return root / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid


def assert_committed_as_a_pointer(owner):
    pointer = owner.run("git lfs pointer --file a.bin")
    assert owner.run("git cat-file -p HEAD:a.bin") == pointer
    assert stored(owner.project, FIRST).read_bytes() == FIRST
    assert owner.run("git status --short") == ""


def test_a_rehearsed_commit_holds_a_pointer_and_is_a_plain_write(owner, either):
    assert either.rehearse(COMMIT).apply().risk == "write"
    assert (either.root / ".git/hooks/pre-push").exists()
    assert_committed_as_a_pointer(owner)


def test_a_commit_that_is_not_rehearsed_holds_a_pointer(owner, bench):
    assert bench.directly(COMMIT, network=True).ok
    assert_committed_as_a_pointer(owner)


def test_a_push_sends_the_large_file_too(owner, bench):
    owner.run("git init -q --bare remote.git && echo remote.git > .gitignore")
    owner.run(f"git remote add origin file://{bench.root}/remote.git")
    assert bench.directly(f"{COMMIT} && git push -q origin main").ok
    assert [path.read_bytes() for path in bench.root.glob("remote.git/lfs/objects/*/*/*")] == [
        FIRST
    ]


@pytest.mark.parametrize("hooks", [".git/hooks", "hooks"])
@pytest.mark.parametrize("command", ["git status", "git diff", "git lfs status", "sh look.sh"])
def test_looking_at_a_changed_large_file_changes_nothing(owner, either, command, hooks):
    either.write("look.sh", "git diff --stat")
    owner.run(f"{COMMIT} && rm -r .git/hooks .git/lfs/tmp && git config --remove-section lfs")
    owner.run(f"mkdir -p hooks && git config core.hooksPath {hooks}")
    either.write("a.bin", FIRST.upper())
    tried = either.rehearse(command)
    assert "a.bin" in tried.output
    assert not tried.changes


def test_switching_and_stashing_bring_back_the_content(owner, either):
    owner.run(f"{COMMIT} && git switch -qc side")
    large = either.write("a.bin", SECOND)
    assert either.rehearse("git stash -q").apply().risk == "write"
    assert large.read_bytes() == FIRST
    either.rehearse(f"git stash pop -q && {COMMIT}").apply()
    assert large.read_bytes() == SECOND
    assert either.rehearse("git switch -q main").apply().risk == "write"
    assert large.read_bytes() == FIRST


def test_undo_leaves_the_large_files_that_a_later_branch_needs(owner, either):
    owner.run("git commit -q --allow-empty -m start")
    before = tree(either.root)
    tried = either.rehearse(COMMIT).apply()
    owner.run("git branch later")
    reversal = undo.reverse([tried.changes], either.root)
    assert not reversal.conflicts
    apply(reversal.changes, either.root, either.blobs)
    assert tree(either.root)[".git/config"] == before[".git/config"]
    owner.run("rm a.bin .gitattributes && git switch -q later")
    assert (either.root / "a.bin").read_bytes() == FIRST


def test_asking_for_the_hooks_installs_them(bench):
    assert bench.rehearse("git lfs install").apply().risk == "write"
    assert (bench.root / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize(
    "command",
    [
        "echo 'echo more' >> .git/hooks/pre-push",
        "cp .git/hooks/pre-push .git/hooks/pre-commit",
        "rm .git/hooks/pre-push",
        "chmod -x .git/hooks/pre-push",
    ],
)
def test_only_the_exact_stock_hook_is_harmless(owner, bench, command):
    owner.run(COMMIT)
    assert bench.rehearse(command).risk == "destructive"


def test_a_stock_hook_that_replaces_the_owners_is_destructive(bench):
    bench.write(".git/hooks/pre-push", "#!/bin/sh\nmake test\n")
    assert bench.rehearse("git lfs update --force").risk == "destructive"


def test_a_commit_works_with_the_owners_own_folder_of_hooks(owner, bench):
    owner.write("hooks/pre-commit", "#!/bin/sh\necho hooked", 0o755)
    owner.configure("[core]\nhooksPath = ~/hooks")
    assert bench.rehearse(COMMIT).apply().output == "hooked\n"
    assert_committed_as_a_pointer(owner)


def test_a_store_outside_the_workspace_stops_the_commit(owner, bench):
    owner.configure(f"[lfs]\nstorage = {owner.home}/store")
    tried = bench.rehearse(COMMIT)
    assert not tried.ok
    assert "lfs.storage-must-be-in-the-workspace" in tried.output
