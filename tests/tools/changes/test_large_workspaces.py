"""A large workspace is not copied for each call, and nothing is lost by that."""

import errno
import json
import os
import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from tests.support.waiting import until
from tools.changes.apply import apply
from tools.changes.capture import git_originals, stand_in
from tools.changes.capture.recording import recorded_so_far, recording
from tools.changes.capture.scans import scan
from tools.changes.model import Change, ChangeSet
from tools.git import index
from tools.workspace.listing import list_tree

FILES = {f"src/{folder}/{name}.txt": f"{folder} {name}\n" for folder in "abc" for name in "xyz"}


@pytest.fixture(autouse=True)
def any_size_is_large(monkeypatch):
    monkeypatch.setattr(git_originals, "FEWEST_FILES", 1)


@pytest.fixture
def copied(monkeypatch, folder):
    """The workspace's files that were copied, without git's own."""
    names, copy = [], shutil.copy2

    def counting(source, target, **options):
        if (name := str(source).removeprefix(f"{folder}/"))[0] != "/" and ".git/" not in name:
            names.append(name)
        return copy(source, target, **options)

    monkeypatch.setattr(shutil, "copy2", counting)
    return names


def commit(owner, where="."):
    """Commit all, and date the index later than the files, as it would be after a moment."""
    owner.run(f"cd {where} && git add -A && git commit -qm Files")
    later = time.time() + 5
    os.utime(owner.project / where / ".git/index", (later, later))


@pytest.fixture
def project(bench, owner):
    for name, text in FILES.items():
        bench.write(name, text)
    return bench


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def undo(changes, bench):
    backwards = (Change(c.path, c.after, c.before, c.role) for c in changes.changes)
    apply(ChangeSet(tuple(backwards)), bench.root, bench.blobs)


def assert_can_be_undone(bench, command):
    before = contents(bench.root)
    tried = bench.directly(command)
    assert tried.ok, tried.output
    assert contents(bench.root) != before
    undo(tried.changes, bench)
    assert contents(bench.root) == before


@pytest.mark.parametrize("packing", ["true", "git gc -q", "git update-index --index-version 4"])
def test_only_the_files_that_git_lacks_are_copied(project, owner, copied, packing):
    commit(owner)
    written = (project.root / ".git/index").stat().st_mtime
    owner.run(packing)
    os.utime(project.root / ".git/index", (written, written))
    project.write("src/a/x.txt", "edited\n")
    project.write("untracked.txt")

    assert_can_be_undone(project, "rm -r src/a untracked.txt; echo new > src/b/x.txt")

    assert sorted(copied) == ["src/a/x.txt", "untracked.txt"]


def test_a_call_that_changes_nothing_records_nothing(project, owner):
    commit(owner)
    assert not project.directly("true").changes


@pytest.mark.parametrize("packing", ["true", "git gc -q"])
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git src",
        "git checkout -q --orphan new && git rm -qrf src && git branch -qD main"
        " && git reflog expire --expire=now --all && git gc -q --prune=now",
    ],
)
def test_undo_outlives_the_repositorys_objects(project, owner, copied, packing, command):
    commit(owner)
    owner.run(packing)
    assert_can_be_undone(project, command)
    assert not copied


@pytest.mark.parametrize(
    ("setup", "content"),
    [
        ("git config core.autocrlf true", b"one\r\ntwo\r\n"),
        ("echo '*.dat text eol=crlf' > .gitattributes", b"one\r\ntwo\r\n"),
        ("echo '*.dat ident' > .gitattributes", b"$Id: anything $\n"),
        ("echo '*.dat working-tree-encoding=IBM037' > .gitattributes", "one".encode("cp037")),
        ("git lfs install --local && git lfs track '*.dat'", b"large\n"),
        ("echo '*.dat filter=upper' > src/.gitattributes", b"same size\n"),
        ("echo '*.dat filter=upper' > .git/info/attributes", b"same size\n"),
        (
            "mkdir -p ~/.config/git; echo '*.dat filter=upper' > ~/.config/git/attributes",
            b"same size\n",
        ),
        (
            "echo '*.dat filter=upper' > ~/mine; git config core.attributesFile '~/mine'",
            b"same size\n",
        ),
    ],
)
def test_a_file_that_git_converts_comes_back_as_it_was(project, owner, copied, setup, content):
    owner.run(f"git config filter.upper.clean 'tr a-z A-Z' && {setup}")
    project.write("src/file.dat", content)
    commit(owner)

    assert_can_be_undone(project, "rm src/file.dat")

    assert copied == ["src/file.dat"]


def test_an_edit_that_keeps_the_size_and_time_is_not_taken_for_gits_version(project, owner):
    commit(owner)
    owner.run("cp -p src/a/x.txt ~/was; echo 'A X' > src/a/x.txt; touch -r ~/was src/a/x.txt")
    assert_can_be_undone(project, "rm src/a/x.txt")


def test_a_file_that_is_no_older_than_the_index_is_copied(project, owner, copied):
    commit(owner)
    changed_ns = (project.root / "src/a/x.txt").stat().st_ctime_ns
    os.utime(project.root / ".git/index", ns=(changed_ns, changed_ns))
    project.directly("true")
    assert "src/a/x.txt" in copied


def test_a_file_whose_object_is_missing_is_copied(project, owner, copied):
    commit(owner)
    owner.run("rm -f .git/objects/$(git rev-parse HEAD:src/a/x.txt | sed 's,..,&/,')")
    assert_can_be_undone(project, "rm -r src")
    assert copied == ["src/a/x.txt"]


def test_an_object_that_only_an_earlier_call_kept_is_not_relied_on(project, owner):
    commit(owner)
    owner.run("git gc -q")
    project.directly("rm -f .git/objects/pack/*")
    assert_can_be_undone(project, "rm -r src")


def test_a_damaged_index_leaves_all_files_to_be_copied(project, owner, copied):
    commit(owner)
    os.truncate(project.root / ".git/index", 100)
    assert_can_be_undone(project, "rm -r src")
    assert sorted(copied) == sorted(FILES)


def test_a_repository_within_the_workspace_keeps_its_own_files(project, owner, copied):
    owner.run("rm -rf .git && git init -q src")
    commit(owner, "src")
    assert_can_be_undone(project, "rm -r src/a")
    assert not copied


def test_a_workspace_that_is_a_subfolder_is_not_copied(project, owner, copied):
    commit(owner)
    inner = type(project)(project.root / "src", project.home, project.sandbox)
    assert_can_be_undone(inner, "rm -r a")
    assert not copied


def test_objects_are_kept_on_another_file_system_too(project, owner, copied, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    commit(owner)
    monkeypatch.setattr(os, "link", refuse)
    assert_can_be_undone(project, "rm -rf .git src")
    assert not copied


def test_what_a_call_did_before_a_crash_can_be_undone(project, owner):
    def cut_off():
        subprocess.run("rm -rf .git src/a; echo > src/b/x.txt", shell=True, cwd=project.root)
        raise KeyboardInterrupt

    commit(owner)
    before = contents(project.root)
    with pytest.raises(KeyboardInterrupt):
        recording(project.context(), cut_off)

    undo(recorded_so_far(project.context()), project)

    assert contents(project.root) == before


def test_a_call_that_the_release_began_is_still_recorded(project):
    context = project.context()
    shutil.copytree(project.root / "src", context.scratch / "before/src")
    note = {"call": "", "files": scan(project.root), "ignored": [".git"]}
    (context.scratch / "before.json").write_text(json.dumps(note))
    (project.root / "src/a/x.txt").unlink()

    (change,) = recorded_so_far(context).changes

    assert project.blobs.read(change.before.content) == b"a x\n"


@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_index_is_read_as_git_reads_it(project, owner, version):
    project.write("/".join(["long" * 40] * 3))
    commit(owner)
    owner.run(f"git update-index --index-version {version}")
    if version > 2:
        owner.run("git update-index --skip-worktree src/a/y.txt")
    path = project.root / ".git/index"

    found = [(name, index.object_in(each)) for name, each in index.entries(path.read_bytes())]

    listed = map(str.split, owner.run("git ls-files --stage").splitlines())
    assert found == [(name.encode(), object_id) for _, object_id, _, name in listed]


@pytest.fixture
def on_a_copy(project):
    project.sandbox = replace(project.sandbox, overlay=False)
    project.rehearse("true")
    project.rehearse("true")  # a file that was copied as soon as it was written is copied again
    return project


def listing(bench):
    command = "find src -printf '%p %y %m\\n' | sort; grep -r . src | sort"
    real = subprocess.check_output(["bash", "-c", command], cwd=bench.root, text=True)
    return bench.rehearse(command), real


def test_a_later_rehearsal_on_a_copy_visits_each_file_twice(on_a_copy, copied, monkeypatch):
    looked_at, lstat = [], os.lstat

    def counting(name, **options):
        looked_at.append(name)
        return lstat(name, **options)

    monkeypatch.setattr(os, "lstat", counting)

    on_a_copy.rehearse("true")

    assert looked_at.count("x.txt") == 2 * 3
    assert not copied


@pytest.mark.parametrize(
    "command",
    [
        "rm -r src/a; echo new > src/b/new.txt; echo more >> src/c/x.txt",
        "mv src/a src/d; ln -s d src/a",
        "rm -r src/a src/b/x.txt; echo > src/a; mkdir -p src/b/x.txt/deep",
        "chmod 500 src/a; chmod 600 src/b/x.txt",
        "cp -p src/a/x.txt was; echo 'A X' > src/a/x.txt; touch -r was src/a/x.txt",
    ],
)
@pytest.mark.parametrize("where", ["in a rehearsal that is dropped", "in the workspace"])
def test_the_copy_is_like_the_workspace_again(on_a_copy, owner, command, where):
    if where == "in the workspace":
        owner.run(command)
    else:
        assert on_a_copy.rehearse(command).changes

    tried, real = listing(on_a_copy)

    assert tried.output == real
    assert not tried.changes


def test_a_rehearsal_that_was_cut_off_leaves_nothing_in_the_copy(on_a_copy):
    cut_off = stand_in.StandIn.prepare(on_a_copy.context(), [])
    shutil.rmtree(cut_off.mirror.folder / "src/a")

    tried, real = listing(on_a_copy)

    assert tried.output == real
    assert not tried.changes


def test_a_worker_that_lost_its_run_leaves_no_note_of_the_copy(on_a_copy):
    late = stand_in.StandIn.prepare(on_a_copy.context(), [])
    current = stand_in.StandIn.prepare(on_a_copy.context(), [])
    late.touches()
    (current.mirror.folder / "src/a/x.txt").unlink()

    tried, real = listing(on_a_copy)

    assert tried.output == real


def test_the_copy_is_checked_in_full_after_the_host_restarts(on_a_copy, tmp_path, monkeypatch):
    os.truncate(on_a_copy.context().scratch / "copy/src/a/x.txt", 0)
    (tmp_path / "boot_id").write_text("another")
    monkeypatch.setattr(stand_in, "_BOOT_ID", tmp_path / "boot_id")

    tried, real = listing(on_a_copy)

    assert tried.output == real


def test_a_file_that_came_after_the_search_for_secrets_is_not_taken_for_the_commands(project):
    context = project.context()
    until(lambda: list_tree(context.workspace_paths, project.root)["src/a"].version)
    assert "src/a" in context.secret_files.tree
    project.write("src/a/late.txt")

    _, changes = recording(context, lambda: project.write("src/a/own.txt"))

    assert [change.path for change in changes.changes] == ["src/a/own.txt"]
