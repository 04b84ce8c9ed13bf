import subprocess

import pytest

from tools.git import repository
from tools.git.location import Repository, find_repository


def git(folder, *args):
    settings = ("-c", "user.name=Ada", "-c", "user.email=a@b.c", "-c", "protocol.file.allow=always")
    done = subprocess.run(["git", *settings, *args], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode().strip()


def make_repository(top):
    (top / "api/src").mkdir(parents=True)
    (top / "api/src/app.py").write_text("x = 1\n")
    (top / ".gitignore").write_text("output/\n")
    git(top, "init", "-b", "main")
    git(top, "add", "-A")
    git(top, "commit", "-m", "First")
    return top


@pytest.fixture
def main(tmp_path):
    return make_repository(tmp_path / "main")


@pytest.fixture(params=["plain", "linked worktree", "submodule"])
def top(request, main, tmp_path):
    if request.param == "linked worktree":
        git(main, "worktree", "add", "../linked")
        return tmp_path / "linked"
    if request.param == "submodule":
        git(main, "submodule", "add", str(make_repository(tmp_path / "library")), "library")
        return main / "library"
    return main


@pytest.mark.parametrize("prefix", ["", "api/src"])
def test_the_repository_is_found_where_git_finds_it(top, prefix):
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir")
    answers = git(top / prefix, "rev-parse", "--path-format=absolute", *questions).splitlines()

    assert find_repository(top / prefix) == Repository(*(top / path for path in answers), prefix)


def test_a_subfolder_knows_what_its_repository_knows(top):
    assert repository.is_tracked(top / "api", "src/app.py")
    assert not repository.is_tracked(top / "api", "api/src/app.py")
    assert repository.tracks_files_in(top / "api", "src")
    assert repository.head_of(top / "api") == git(top, "rev-parse", "HEAD")
    assert repository.folder_ignorer(top / "api")("output")


def test_a_git_folder_may_belong_to_a_work_tree_above_it(main):
    git_dir = (main / ".git").rename(main / "api/.git")
    git(main / "api", "config", "core.worktree", "../..")

    assert find_repository(main / "api") == Repository(main, git_dir, git_dir, "api")
    assert repository.is_tracked(main / "api", "src/app.py")


@pytest.mark.parametrize("target", [".git", ".git/worktrees/linked", "\0"])
def test_a_git_file_that_nothing_points_back_to_finds_nothing(main, folder, target):
    git(main, "worktree", "add", "../linked")
    (folder / ".git").write_text(f"gitdir: {main}/{target}\n")

    assert find_repository(folder) is None


def test_a_link_named_git_finds_nothing(main, folder):
    (folder / ".git").symlink_to(main / ".git")

    assert find_repository(folder) is None


def test_a_commondir_file_in_the_workspace_is_not_followed(main, folder):
    git(folder, "init")
    (folder / ".git/commondir").write_text(str(main / ".git"))
    (folder / ".git/gitdir").write_text(str(folder / ".git"))

    assert find_repository(folder).common_dir == folder / ".git"


def test_a_repository_above_counts_only_if_it_tracks_files_in_the_folder(main):
    (main / "notes").mkdir()

    assert find_repository(main / "notes") is None


def test_a_repository_in_the_home_folder_does_not_count(main, monkeypatch):
    monkeypatch.setenv("HOME", str(main))

    assert find_repository(main / "api") is None


@pytest.mark.parametrize(("place", "found"), [("workspaces/shop", True), ("plugins/shop", False)])
def test_of_helix_data_only_a_managed_workspace_counts(tmp_path, place, found):
    top = make_repository(tmp_path / place)

    assert (find_repository(top / "api", tmp_path) is not None) is found
