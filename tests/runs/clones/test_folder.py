"""Cloning into a workspace's folder, and bringing it up to date without losing anything."""

import hashlib

import pytest

from runs.cluster import cloner
from runs.models import Clone, clones_folder
from tests.support.bench import tree
from tests.support.clones import Cloned, Remote, git_in
from tests.support.drafts import LINES
from tests.support.git import need
from tools.changes import writing
from tools.clones import advancing
from tools.core.tree import remove


def test_a_clone_is_an_ordinary_repository_on_the_default_branch(clone, remote):
    assert clone.git("status", "-sb") == "## trunk...origin/trunk"
    assert clone.git("remote", "get-url", "origin") == remote.url
    assert clone.state["commit"] == remote.git("rev-parse", "HEAD")
    assert not clone.state["fetching"]


def test_the_folder_follows_with_its_edited_staged_and_untracked_files(clone, remote):
    clone.write("a.txt", "mine\n" + LINES)
    clone.write("staged.txt", "staged\n")
    clone.git("add", "staged.txt")
    clone.write("src/untracked.txt", "u\n")
    tip = remote.commit({"a.txt": LINES + "theirs\n", "src": None, "new/deep/c.txt": "c\n"})
    assert clone.fetch()["commit"] == tip
    assert clone.read("a.txt") == f"mine\n{LINES}theirs\n"
    assert clone.git("status", "-sb").split("\n") == [
        "## trunk...origin/trunk",
        " M a.txt",
        "A  staged.txt",
        "?? src/",
    ]
    assert clone.git("rev-parse", "HEAD") == tip
    clone.git("fsck", "--strict")


def test_files_folders_links_modes_and_line_endings_arrive_as_in_a_new_clone(api, clone, remote):
    remote.commit({"a.txt": None, "src": None, ".gitattributes": "*.bat eol=crlf\n"})
    (remote.root / "link").symlink_to("src")
    (remote.root / "run").touch(0o755)
    remote.git("add", ".")
    remote.commit({"a.txt/inner": "1\n", "src": "now a file\n", "ü [1]*.bat": "a\nb\n"})
    assert clone.fetch()["why_behind"] is None
    assert clone.git("status", "--porcelain") == ""
    files = lambda ws: {k: v for k, v in tree(ws.root).items() if ".git/" not in k}  # noqa: E731
    assert files(clone) == files(Cloned.of(api, remote.url))


def test_an_approved_edit_that_has_since_been_merged_is_no_longer_an_edit(clone, remote):
    clone.write("src/b.txt", "fixed\n")
    remote.commit({"src/b.txt": "fixed\n"})
    clone.fetch()
    assert clone.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (["commit", "-qam", "Mine"], "It has commits that trunk lacks."),
        (["switch", "-qc", "mine"], "The branch trunk is no longer checked out there."),
        (["status"], "Its edits conflict with the new commits, in src/b.txt."),
    ],
)
def test_a_folder_with_work_in_the_way_is_left_exactly_as_it_is(clone, remote, command, why):
    clone.write("src/b.txt", "mine\n")
    clone.git(*command)
    remote.commit({"src/b.txt": "theirs\n", "c.txt": "c\n"})
    before = tree(clone.root)
    assert clone.fetch()["why_behind"] == why
    assert tree(clone.root) == before


def test_the_folder_follows_a_forced_push_a_new_default_and_a_chosen_branch(clone, remote):
    remote.git("commit", "--amend", "-qm", "Reworded")
    assert clone.fetch()["commit"] == remote.git("rev-parse", "HEAD")
    remote.git("switch", "-qc", "main")
    remote.commit({"src/b.txt": "main\n"})
    assert clone.fetch()["branch"] == "main"
    assert clone.read("src/b.txt") == "main\n"
    clone.set(branch="trunk")
    assert clone.let_the_worker_fetch()["branch"] == "trunk"
    assert clone.read("src/b.txt") == "b\n"
    assert clone.git("status", "--porcelain") == ""


def test_the_folder_follows_after_someone_has_pulled_in_it(clone, remote):
    remote.commit({"c.txt": "1\n"})
    clone.git("pull", "-q")
    tip = remote.commit({"c.txt": "2\n"})
    assert clone.fetch()["commit"] == tip


def test_an_empty_repository_is_cloned_and_gets_its_first_commit_later(api, tmp_path):
    remote = Remote(tmp_path / "empty")
    clone = Cloned.of(api, remote.url)
    assert (clone.state["branch"], clone.state["commit"]) == ("trunk", None)
    remote.commit({"a.txt": "1\n"})
    clone.fetch()
    assert clone.read("a.txt") == "1\n"
    assert clone.git("status", "-sb") == "## trunk...origin/trunk"


def test_nothing_in_the_folders_git_config_is_run_or_followed(clone, remote, tmp_path):
    canary = tmp_path / "ran"
    for key in ("core.fsmonitor", "filter.x.smudge", "filter.x.clean", "remote.origin.uploadpack"):
        clone.git("config", key, f"touch {canary}")
    clone.git("config", "remote.origin.url", Remote(tmp_path / "other", {"x": "x"}).url)
    clone.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {canary}").chmod(0o755)
    tip = remote.commit({".gitattributes": "* filter=x\n", "src/b.txt": "new\n"})
    assert clone.fetch()["commit"] == tip
    assert not canary.exists()


def test_an_update_that_a_crash_cut_off_is_finished(clone, remote, monkeypatch):
    tip = remote.commit({"a.txt": "1\n", "src/b.txt": "2\n"})
    put = writing._put

    def die_at_the_last_file(change, *more):
        if change.path == "src/b.txt":
            raise SystemExit
        put(change, *more)

    monkeypatch.setattr(writing, "_put", die_at_the_last_file)
    with pytest.raises(SystemExit):
        clone.fetch()
    monkeypatch.undo()
    assert (advancing.position_of(clone.root).commit, clone.read("src/b.txt")) == (tip, "b\n")
    clone.let_the_worker_fetch()
    assert clone.git("status", "--porcelain") == ""


def test_a_clone_whose_record_was_lost_in_a_crash_is_not_made_twice(clone):
    clone.write("c.txt", "kept\n")
    Clone.objects.update(status="cloning", commit="", branch="")
    assert clone.fetch()["status"] == "ready"
    assert clone.read("c.txt") == "kept\n"


def test_a_clone_that_is_cut_off_again_and_again_fails(api, remote):
    clone = Cloned.asked_for(api, remote.url)
    Clone.objects.update(attempts=5)
    assert "cut off 5 times" in clone.let_the_worker_fetch()["error"]
    assert clone.fetch()["status"] == "ready"


def test_a_lost_folder_is_cloned_again_and_a_removed_workspace_keeps_only_its_folder(clone):
    remove(clone.root)
    clone.fetch()
    clone.api.delete(f"workspaces/{clone.id}/")
    cloner.remove_unused_mirrors()
    assert not (clones_folder() / clone.id).exists()
    assert clone.read("src/b.txt") == "b\n"


def test_a_small_pack_of_files_beyond_the_limit_is_refused(api, remote, settings):
    settings.HELIX_CLONE_LIMIT_MB = 1
    remote.commit({"zeros": "0" * 2_000_000})
    clone = Cloned.asked_for(api, remote.url)
    state = clone.let_the_worker_fetch()
    assert state["status"] == "failed"
    assert "HELIX_CLONE_LIMIT_MB" in state["error"]
    assert not list(clone.root.iterdir())


def test_submodules_are_cloned_follow_and_can_be_added(clone, remote):
    library = Remote(remote.root.with_name("library"), {"lib.txt": "1\n"})
    remote.git("submodule", "add", "-q", "../library", "vendor/library")
    remote.commit({})
    assert clone.fetch()["why_behind"] is None
    assert clone.read("vendor/library/lib.txt") == "1\n"
    library.commit({"lib.txt": "2\n"})
    git_in(remote.root / "vendor/library", "pull", "-q")
    remote.git("commit", "-qam", "Update")
    clone.fetch()
    for each in (clone, Cloned.of(clone.api, remote.url)):
        assert each.read("vendor/library/lib.txt") == "2\n"
        assert each.git("status", "--porcelain") == ""


def test_a_submodule_with_an_odd_transport_is_left_empty_and_named(api, remote, tmp_path):
    canary = tmp_path / "ran"
    remote.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},odd")
    remote.commit({".gitmodules": f'[submodule "odd"]\npath = odd\nurl = ext::touch {canary}\n'})
    [note] = Cloned.of(api, remote.url).state["notes"]
    assert note.startswith("The submodule odd is left empty.")
    assert not canary.exists()


def add_large_file(remote, name, content, *, stored=True):
    oid = hashlib.sha256(content.encode()).hexdigest()
    if stored:
        path = remote.root / f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
        path.parent.mkdir(parents=True)
        path.write_text(content)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    remote.commit({".gitattributes": "*.bin filter=lfs -text\n", name: pointer})


def test_large_files_have_their_content_and_a_missing_one_is_said(api, remote):
    need("git-lfs")
    add_large_file(remote, "a.bin", "first")
    clone = Cloned.of(api, remote.url)
    assert clone.read("a.bin") == "first"
    assert clone.git("status", "--porcelain") == ""
    add_large_file(remote, "a.bin", "second")
    add_large_file(remote, "b.bin", "lost", stored=False)
    assert "1 file left as a pointer" in clone.fetch()["notes"][0]
    assert clone.read("a.bin") == "second"
    assert clone.git("status", "--porcelain") == ""
