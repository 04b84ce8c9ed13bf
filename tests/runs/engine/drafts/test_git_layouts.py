"""Drafts of repositories as people have them."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.bench import tree
from tests.support.drafts import LINES, changed, copies, in_draft, no_copy_is_left
from tests.support.git import need
from tests.support.skipping import skip_or_fail
from tools.drafts.plumbing import Plumbing

pytestmark = pytest.mark.usefixtures("driver")

FILES = """
mkdir -p services/api web && echo sibling > web/page.html && echo '*.log' > .gitignore
for folder in . services/api; do echo one > $folder/app.txt; echo old > $folder/old.txt; done
"""
FIRST = f"{FILES} git add -A && git commit -qm First\n"
LINKED = "git worktree add -q -b work ../linked"
ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add"
AS_SUBMODULE = f"git init -q ../outer && cd ../outer && {ADD_SUBMODULE} ../project lib"
# How the owner makes each layout after the first commit, and the workspace's folder in it.
LAYOUTS = {
    "worktree": (LINKED, "../linked"),
    "subfolder": ("", "services/api"),
    "subfolder of a worktree": (LINKED, "../linked/services/api"),
    "worktree of a bare repository": (
        f"git clone -q --bare . ../shop.git && cd ../shop.git && {LINKED}",
        "../linked",
    ),
    "submodule": (AS_SUBMODULE, "../outer/lib"),
    "subfolder of a submodule": (AS_SUBMODULE, "../outer/lib/services/api"),
    "detached": ("git switch -q --detach", "."),
    "packed": ("git branch other && git gc -q", "."),
}
WORK = (
    "echo two >> app.txt; echo x > run.log; git status --short; git diff --name-only --relative",
    "git commit -qam Second && git rm -q old.txt && echo new > new.txt && git status --short",
)
STATE = "git status --short; git ls-files --stage -t :/; git for-each-ref; git rev-parse HEAD"
FSCK = "git fsck --strict --no-dangling"
CHANGES = {"app.txt": "modified", "new.txt": "created", "old.txt": "deleted"}
top_and_subfolder = pytest.mark.parametrize("place", [".", "services/api"])


@pytest.fixture
def workspace_at(api, owner):
    """The owner's terminal goes there too."""

    def make(place):
        owner.project = (owner.project / place).resolve()
        return api.workspace(owner.project)

    return make


@pytest.fixture
def everything(tmp_path):
    return lambda: {k: v for k, v in tree(tmp_path).items() if not k.startswith("home")}


def outputs(run):
    return [seen["output"] for call in run.calls for seen in call["observations"]]


def files_in(owner, commit):
    return owner.run(f"git diff --name-status --no-renames --relative HEAD {commit}").split()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_git_works_in_the_draft_and_each_choice_can_be_undone(
    owner, workspace_at, everything, layout
):
    making, place = LAYOUTS[layout]
    owner.run(FIRST + making)
    ws = workspace_at(place)
    state, before = owner.run(STATE), everything()

    branched, applied = in_draft(ws, *WORK), in_draft(ws, *WORK)
    card = branched.review()
    applied.review()
    assert outputs(branched) == [" M app.txt\napp.txt\n", "D  old.txt\n?? new.txt\n"]
    assert changed(card) == CHANGES
    assert [each["subject"] for each in card["detail"]["review"]["commits"]] == ["Second"]
    assert everything() == before

    branched.end_review("branch", branch="fix/it").completes()
    assert {name: what for name, what in everything().items() if name in before} == before
    assert files_in(owner, "fix/it") == ["M", "app.txt", "A", "new.txt", "D", "old.txt"]
    assert len(owner.run("git diff --name-only HEAD fix/it").split()) == len(CHANGES)
    assert owner.run("git log --format=%s fix/it~1") == "Second\nFirst\n"
    assert owner.run(FSCK) == ""
    branched.do("undo")
    assert owner.run(STATE) == state

    files = tree(ws.root)
    applied.end_review("approve").completes()
    assert owner.run("git --no-optional-locks status -s") == " M app.txt\n D old.txt\n?? new.txt\n"
    applied.do("undo")
    assert tree(ws.root) == files


def test_a_subfolders_draft_knows_which_files_are_tracked(owner, workspace_at):
    owner.run(f"echo fixture > test.key; mkdir -p services/api; mv test.key services/api; {FIRST}")
    ws = workspace_at("services/api")
    run = in_draft(ws, "echo two >> app.txt; git commit -qam Second; git show --format= --stat")
    run.review()
    assert "1 file changed" in run.output


def test_a_subfolders_draft_keeps_the_rules_above_it_as_they_were(owner, workspace_at):
    owner.run(FIRST)
    ws = workspace_at("services/api")
    ws.rule("ask", prefix="git")
    run = in_draft(ws, "touch a.log b.tmp", "git status --short")
    card = run.card()
    owner.run("echo '*.tmp' > ../../.gitignore")
    run.decide(card, "approve")
    run.approve_all()
    assert outputs(run)[1] == "?? b.tmp\n"


def test_a_subfolders_draft_can_be_forked_and_made_again(owner, workspace_at):
    owner.run(FIRST)
    no_copy_is_left()  # of an earlier test
    run = in_draft(workspace_at("services/api"), *WORK)
    run.review()
    owner.run(f"rm -rf {copies()[0]}")
    body = {"call": run.calls[0]["id"]}
    fork = run.api.post(f"conversations/{run.conversation}/fork/", body, 201)
    assert changed(run.api.get(f"conversations/{fork['id']}/draft/")) == {"app.txt": "modified"}
    run.end_review("branch", branch="b").completes()
    assert owner.run("git log --format=%s b~1") == "Second\nFirst\n"


@top_and_subfolder
def test_a_branch_leaves_out_the_persons_own_edits_of_the_same_file(owner, workspace_at, place):
    owner.run(f"{FILES} printf '{LINES}' > {place}/app.txt; git add -A; git commit -qm First")
    ws = workspace_at(place)
    ws.write("app.txt", LINES + "person\n")
    in_draft(ws, "sed -i 1d app.txt").end_review("branch", branch="b").completes()
    assert owner.run("git show b:./app.txt") == LINES.removeprefix("line 1\n")


def test_a_repository_without_commits_gets_its_first_on_the_branch(owner, workspace_at):
    ws = workspace_at(".")
    ws.write("own.txt", "the person's\n")
    run = in_draft(ws, "echo a > a.txt; git add a.txt; git commit -qm First; echo b > b.txt")
    run.end_review("branch", branch="b").completes()
    assert owner.run("git ls-tree --name-only b") == "a.txt\nb.txt\n"
    assert owner.run("git status --short --branch") == "## No commits yet on main\n?? own.txt\n"
    assert owner.run(FSCK) == ""
    run.do("undo")
    assert owner.run("git for-each-ref") == ""


@pytest.fixture
def with_a_submodule(owner, workspace_at):
    owner.run(f"{FIRST} {AS_SUBMODULE} && git commit -qm Outer")
    return workspace_at("../outer")


IN_THE_SUBMODULE = (
    "cd lib; echo two >> app.txt; git commit -qam Second; echo new > new.txt; git status -s",
    "git status --short; git submodule status | cut -c1",
)


def test_a_submodule_with_changes_gets_a_branch_that_the_outer_one_points_to(
    owner, with_a_submodule, everything
):
    states = f"{STATE}; cd lib; {STATE}"
    state, before = owner.run(states), everything()
    run = in_draft(with_a_submodule, *IN_THE_SUBMODULE)
    assert changed(run.review()) == {"lib/app.txt": "modified", "lib/new.txt": "created"}
    assert outputs(run) == ["?? new.txt\n", " M lib\n+\n"]
    assert everything() == before
    run.end_review("branch", branch="b").completes()
    assert owner.run("git rev-parse b:lib") == owner.run("git -C lib rev-parse b")
    assert owner.run("git -C lib diff --name-only HEAD b") == "app.txt\nnew.txt\n"
    assert owner.run(f"{FSCK} && cd lib && {FSCK}") == ""
    run.do("undo")
    assert owner.run(states) == state


def test_changes_in_a_submodule_are_applied_as_files(owner, with_a_submodule):
    in_draft(with_a_submodule, *IN_THE_SUBMODULE).end_review("approve").completes()
    assert owner.run("git -C lib status --short") == " M app.txt\n?? new.txt\n"


def test_work_in_a_worktree_inside_the_workspace_is_what_the_branch_holds(owner, workspace_at):
    owner.run(f"{FIRST} echo trees >> .git/info/exclude; git worktree add -q trees/one")
    ws = workspace_at(".")
    in_draft(ws, "echo two >> trees/one/app.txt").end_review("branch", branch="b").completes()
    assert files_in(owner, "b") == ["M", "app.txt"]
    both = in_draft(ws, "echo two | tee app.txt trees/one/app.txt").review()
    assert "branch" not in both["choices"]


@top_and_subfolder
def test_large_files_are_pointers_on_the_branch_and_whole_in_the_folder(
    owner, workspace_at, everything, place
):
    need("git-lfs")
    owner.run("git lfs install && git lfs track '*.bin'")
    owner.run(f"mkdir -p {place}; printf 'first\\0' > {place}/a.bin; {FIRST}")
    ws, before = workspace_at(place), everything()
    commands = (
        "git status -s; printf 'second\\0' > a.bin; git commit -qam Second",
        "echo 3 >b.bin",
    )
    branched, applied = in_draft(ws, *commands), in_draft(ws, *commands)
    assert changed(branched.review()) == {"a.bin": "modified", "b.bin": "created"}
    applied.review()
    assert everything() == before
    branched.end_review("branch", branch="b").completes()
    for name, content in {"a.bin": "second\0", "b.bin": "3\n"}.items():
        assert owner.run(f"git show b:./{name}").startswith("version https://git-lfs")
        assert owner.run(f"git show b:./{name} | git lfs smudge") == content
    assert owner.run(FSCK) == ""
    branched.do("undo")
    assert owner.run("git branch --format='%(refname)'; git lfs fsck").split()[0].endswith("/main")
    applied.end_review("approve").completes()
    assert ws.read("a.bin") == "second\0"


@top_and_subfolder
@pytest.mark.parametrize(
    "converting", ["git config core.autocrlf true", "echo '*.txt text eol=crlf' > .gitattributes"]
)
def test_line_endings_are_converted_for_a_branch_and_kept_in_the_folder(
    owner, workspace_at, place, converting
):
    owner.run(f"{converting}; {FIRST} rm {place}/app.txt; git checkout -q .")
    ws = workspace_at(place)
    command = "git status --short; printf 'two\\r\\n' >> app.txt"
    branched = in_draft(ws, command).end_review("branch", branch="b").completes()
    assert "app.txt" not in outputs(branched)[0]
    assert owner.run("git show b:./app.txt | tr '\\r' R") == "one\ntwo\n"
    in_draft(ws, command).end_review("approve").completes()
    assert (ws / "app.txt").read_bytes() == b"one\r\ntwo\r\n"


def test_a_file_that_was_committed_with_crlf_keeps_it_on_a_branch(owner, workspace_at):
    owner.run(f"printf 'one\\r\\n' > dos.txt; {FIRST} git config core.autocrlf input")
    run = in_draft(workspace_at("."), "printf 'two\\r\\n' >> dos.txt")
    run.end_review("branch", branch="b").completes()
    assert owner.run("git show b:dos.txt | tr '\\r' R") == "oneR\ntwoR\n"


@pytest.mark.parametrize("place", [".", "services/api", "../linked"])
def test_installed_pre_commit_hooks_run_in_a_draft(owner, workspace_at, monkeypatch, place):
    if not find_spec("pre_commit"):
        skip_or_fail("pre-commit is not installed.")
    monkeypatch.delenv("PRE_COMMIT_HOME", raising=False)
    hook = "- {id: no-todo, name: No TODO, entry: check, language: script, files: txt$}"
    owner.write("hooks/.pre-commit-hooks.yaml", hook)
    hooks = owner.write("hooks/check", '#!/bin/sh\n! grep TODO "$@"\n', 0o755).parent
    owner.run("git init -q && git add -A && git commit -qm Hooks && git tag v1", cwd=hooks)
    config = f"repos:\n- repo: {hooks}\n  rev: v1\n  hooks:\n  - id: no-todo\n"
    owner.write("../project/.pre-commit-config.yaml", config)
    python = Path(sys.executable).parent.resolve() / "python"
    owner.run(f"{FIRST} {LINKED}; {python} -m pre_commit install --install-hooks")
    commit = "echo {0} > app.txt; git commit -qam {0}; true"
    run = in_draft(workspace_at(place), commit.format("TODO"), commit.format("Done"))
    run.end_review("branch", branch="b").completes()
    assert "Failed" in outputs(run)[0]
    assert owner.run("git log --format=%s b") == "Done\nFirst\n"


def test_a_projects_own_hooks_above_a_subfolder_run_in_its_draft(owner, workspace_at):
    owner.write("../project/.hooks/commit-msg", '#!/bin/sh\necho Checked > "$1"\n', 0o755)
    owner.run(f"{FIRST} git config core.hooksPath .hooks")
    run = in_draft(workspace_at("services/api"), "echo two >> app.txt; git commit -qam Second")
    assert run.review()["detail"]["review"]["commits"][0]["subject"] == "Checked"


def test_a_lock_of_the_persons_git_is_not_copied(owner, workspace_at):
    owner.run(f"{FIRST} touch .git/index.lock .git/HEAD.lock .git/refs/heads/main.lock")
    run = in_draft(workspace_at("."), "echo two >> app.txt; git commit -qam Second")
    assert run.review()["detail"]["review"]["commit_count"] == 1


def test_a_branch_brings_only_new_objects_after_the_person_has_committed(owner, workspace_at):
    owner.run(FIRST)
    run = in_draft(workspace_at("."), "echo two >> app.txt")
    run.review()
    owner.run("git commit -q --allow-empty -m Later")
    run.end_review("branch", branch="b").completes()
    assert "in-pack: 3\n" in owner.run("git count-objects -v")  # a commit, a tree and a file


def test_one_of_two_branches_can_be_undone(owner, workspace_at):
    owner.run(FIRST)
    ws = workspace_at(".")
    first = in_draft(ws, "echo 1 > new.txt").end_review("branch", branch="helix/1").completes()
    in_draft(ws, "echo 2 > new.txt").end_review("branch", branch="helix/2").completes()
    first.do("undo")
    assert owner.run("git branch --format='%(refname:short)'") == "helix/2\nmain\n"
    assert owner.run(FSCK) == ""


def test_git_is_not_started_for_each_converted_file(owner, workspace_at, monkeypatch):
    files = "for n in $(seq 40); do printf 'one\\r\\n' > $n.md; done"
    owner.run(f"git config core.autocrlf true; {files}; {FIRST}")
    started, start = [], Plumbing.__call__
    monkeypatch.setattr(Plumbing, "__call__", lambda *a, **k: started.append(a) or start(*a, **k))
    card = in_draft(workspace_at("."), "sed -i s/one/two/ *.md").review()
    assert "branch" in card["choices"]
    assert len(started) < 20
