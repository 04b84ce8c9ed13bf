"""Git in a workspace whose git folder lies outside it."""

from dataclasses import replace

import pytest

from tests.support.bench import tree
from tests.support.git import need
from tools.builtin.shell.command import Command
from tools.builtin.shell.unrehearsed import run_on_workspace
from tools.changes.apply import apply
from tools.changes.capture import git_in_place
from tools.changes.capture.recording import recorded_so_far
from tools.changes.model import ChangeSet
from tools.changes.undo import reverse
from tools.core.errors import Stale
from tools.core.risk import Risk
from tools.survey import survey

FIRST = """
mkdir -p services/api web && echo 'x = 1' > services/api/app.py && echo sibling > web/page.html
echo '*.log' > .gitignore && git add -A && git commit -qm First
"""
# How the owner makes each layout, and the workspace's folder in it.
LAYOUTS = {
    "worktree": ("git worktree add -q -b work ../linked", "../linked", "services/api/app.py"),
    "subfolder": ("git switch -qc work", "services/api", "app.py"),
    "subfolder of a worktree": (
        "git worktree add -q -b work ../linked",
        "../linked/services/api",
        "app.py",
    ),
    "worktree of a bare repository": (
        "git clone -q --bare . ../shop.git && git -C ../shop.git worktree add -q -b work ../linked",
        "../linked",
        "services/api/app.py",
    ),
    "submodule": (
        "git init -q ../outer && cd ../outer && git -c protocol.file.allow=always submodule -q add"
        " ../project lib && git -C lib switch -qc work",
        "../outer/lib",
        "services/api/app.py",
    ),
}
COMMIT = "echo 'y = 2' > new.py && git add -A && git commit -qam 'Add y'"
SIBLING_CHANGES_ON_MAIN = """
git switch -q main && echo new > ../../web/page.html && git commit -qam Page && git switch -q work
"""
every_layout = pytest.mark.parametrize("layout", LAYOUTS)
both_kinds = pytest.mark.parametrize("layout", ["worktree", "subfolder"])
in_a_subfolder = pytest.mark.parametrize("layout", ["subfolder"])


@pytest.fixture
def place(either, owner, layout):
    """The bench and the owner's terminal are both in the layout's workspace."""
    making, folder, either.app = LAYOUTS[layout]
    owner.run(FIRST)
    owner.run(making)
    owner.main = owner.project
    either.root = owner.project = (owner.project / folder).resolve()
    either.workspace_paths = replace(either.workspace_paths, root=either.root)
    return either


def undo(bench, *tried):
    reversal = reverse([each.changes for each in tried], bench.root)
    assert reversal.conflicts == ()
    apply(reversal.changes, bench.root, bench.blobs)


@every_layout
def test_looking_changes_nothing_and_shows_only_real_changes(place):
    place.write(place.app, "x = 2\n")

    tried = place.rehearse(
        "git status --short && git diff --stat >/dev/null && git log --format=%s"
    )

    assert tried.output.splitlines() == [f" M {place.app}", "First"]
    assert not tried.changes


@every_layout
def test_a_commit_is_previewed_then_applied_then_undone(place, owner):
    before = tree(owner.main)
    tried = place.rehearse(COMMIT)
    assert tree(owner.main) == before
    assert tried.risk is Risk.WRITE

    tried.apply()
    sha = owner.run("git rev-parse --short=7 HEAD").strip()
    assert tried.preview.notes == (f"New commit {sha} on work: Add y",)
    assert owner.run("git show --format= --name-status --relative") == "A\tnew.py\n"
    assert owner.run("git diff --name-only --diff-filter=D HEAD~") == ""
    assert owner.run("git status --short") == ""
    assert "S " not in owner.run("git ls-files -t :/")

    undo(place, tried)
    assert owner.run("git log --format=%s") == "First\n"
    assert owner.run("git status --short && git fsck --no-dangling") == ""


@both_kinds
def test_switching_and_stashing_lose_nothing(place, owner):
    place.rehearse(f"git switch -c fix && {COMMIT}").apply()
    place.write(place.app, "x = 2\n")

    stashed = place.rehearse("git stash && git switch work").apply()
    assert stashed.risk is Risk.WRITE
    assert owner.run("git status --short --branch") == "## work\n"

    place.rehearse("git stash pop").apply()
    assert owner.run("git status --short") == f" M {place.app}\n"


@both_kinds
def test_a_commit_of_the_owners_makes_a_rehearsed_one_stale(place, owner):
    tried = place.rehearse(COMMIT)
    owner.run("git commit -q --allow-empty -m Mine")

    with pytest.raises(Stale):
        tried.apply()


@both_kinds
def test_an_apply_that_was_cut_off_is_finished(place, owner):
    tried = place.rehearse(COMMIT)
    apply(ChangeSet(tried.changes.changes[:5]), place.root, place.blobs)

    tried.apply(resuming=True)

    assert owner.run("git log -1 --format=%s && git status --short") == "Add y\n"


@pytest.mark.parametrize("layout", ["worktree of a bare repository", "subfolder"])
@pytest.mark.parametrize(
    "command",
    [
        "git config core.fsmonitor ./watch",
        "touch $(git rev-parse --git-path hooks/pre-commit)",
    ],
)
def test_hooks_and_config_outside_the_workspace_are_destructive(place, command):
    assert place.rehearse(command).risk is Risk.DESTRUCTIVE


@pytest.mark.parametrize("layout", ["subfolder"])
def test_pruning_a_worktree_that_the_sandbox_does_not_show_is_destructive(place, owner):
    owner.run("git worktree add -q ../../../other")

    assert place.rehearse("git worktree prune").risk is Risk.DESTRUCTIVE


@both_kinds
def test_a_command_that_is_not_rehearsed_commits_and_pushes(place, owner):
    owner.run("git init -q --bare remote.git && echo '*' > remote.git/.gitignore")
    owner.run(f"git remote add origin {place.root}/remote.git")

    tried = place.directly(f"{COMMIT} && git push -qu origin work", network=True)

    assert tried.ok, tried.output
    assert owner.run("git status --short --branch") == "## work...origin/work\n"
    assert owner.run("git -C remote.git log --format=%s work") == "Add y\nFirst\n"
    assert "S " not in owner.run("git ls-files -t :/")
    assert "Updated origin/work" in tried.preview.notes


@both_kinds
@pytest.mark.parametrize("cut_off_in", ["collect", "apply"])
def test_a_commit_survives_a_crash_before_it_was_applied(place, owner, monkeypatch, cut_off_in):
    with monkeypatch.context() as patch:
        patch.setattr(git_in_place, cut_off_in, lambda *_, **__: 1 / 0)
        place.directly(COMMIT, network=True)
    assert owner.run("git log --format=%s") == "First\n"

    changes = recorded_so_far(place.context())

    assert owner.run("git log --format=%s && git status --short") == "Add y\nFirst\n"
    assert recorded_so_far(place.context()) == changes
    apply(reverse([changes], place.root).changes, place.root, place.blobs)
    assert owner.run("git log --format=%s && git status --short") == "First\n"


@both_kinds
def test_a_commit_that_the_owner_makes_meanwhile_is_never_overwritten(place, owner, monkeypatch):
    finish = git_in_place.finish

    def after_the_owner(context):
        monkeypatch.setattr(git_in_place, "finish", finish)
        owner.run("git commit -q --allow-empty -m Mine")
        return finish(context)

    monkeypatch.setattr(git_in_place, "finish", after_the_owner)
    tried = place.directly(COMMIT, network=True)

    assert owner.run("git log --format=%s") == "Mine\nFirst\n"
    assert "Git's records were not updated" in tried.output
    sha = tried.output.partition("New commit ")[2][:7]
    assert owner.run(f"git log -1 --format=%s {sha}") == "Add y\n"


@both_kinds
def test_an_unsigned_commit_is_named(place, owner):
    owner.run("git config commit.gpgsign true")

    assert place.rehearse(COMMIT).preview.notes[0].startswith("Not signed: commit ")
    assert place.directly(COMMIT, network=True).preview.notes[0].startswith("Not signed: commit ")


@both_kinds
def test_large_files_go_to_lfs(place, owner):
    need("git-lfs")
    owner.run("git lfs install --skip-repo")
    owner.run("echo '*.bin filter=lfs -text' > $(git rev-parse --show-toplevel)/.gitattributes")
    place.write("model.bin", "large")

    assert not place.rehearse("git status").changes
    tried = place.rehearse("git add model.bin && git commit -qm Model").apply()

    assert tried.risk is Risk.WRITE
    assert owner.run("git show HEAD:./model.bin").startswith("version https://git-lfs")
    assert owner.run("rm model.bin && git checkout -q model.bin && cat model.bin") == "large"


@pytest.mark.parametrize("layout", ["worktree", "subfolder"])
def test_a_commit_in_a_submodule_is_named_with_its_place(place, owner):
    owner.run(f"git -c protocol.file.allow=always submodule -q add --name lib {owner.main} lib")

    tried = place.rehearse(f"cd lib && git switch -qc fix && {COMMIT}").apply()

    assert "In lib: New branch fix" in tried.preview.notes
    assert owner.run("git -C lib log -1 --format=%s") == "Add y\n"


@both_kinds
@pytest.mark.parametrize("may_run_git", [True, False])
def test_the_survey_names_the_branch(place, may_run_git):
    assert " work" in survey(place.context(), may_run_git=may_run_git)["Git"]


@both_kinds
def test_ignored_and_masked_files_are_not_committed(place, owner):
    place.write(".env", "TOKEN=abcdef123456\n")
    place.write("debug.log")

    place.rehearse(COMMIT).apply()

    assert owner.run("git show --format= --name-only --relative") == "new.py\n"


@in_a_subfolder
def test_siblings_can_be_neither_read_nor_written(place):
    place.write("look.py", "import os; print(os.listdir('../..')); open('../../x', 'w')")

    tried = place.rehearse("python3 look.py")

    assert "'web'" not in tried.output
    assert "Read-only file system" in tried.output


@in_a_subfolder
def test_the_owners_work_on_siblings_stays_as_it_is(place, owner):
    owner.run("cd ../.. && echo edit >> web/page.html && touch web/new")
    owner.run("cd ../.. && git update-index --skip-worktree .gitignore")

    place.rehearse(f"{COMMIT} && echo 3 > app.py && git stash").apply()

    assert owner.run("git status --porcelain") == " M web/page.html\n?? web/new\n"
    assert owner.run("cd ../.. && git ls-files -t | grep ^S") == "S .gitignore\n"


@in_a_subfolder
@pytest.mark.parametrize(
    "command",
    ["git switch main", "git merge main", "git read-tree --empty && git add . && git commit -m x"],
)
def test_a_rehearsal_that_would_change_siblings_is_refused(place, owner, command):
    owner.run(SIBLING_CHANGES_ON_MAIN)

    tried = place.rehearse(command)

    assert "files outside the workspace" in tried.output
    assert "web/page.html" in tried.output
    assert not tried.changes


@in_a_subfolder
def test_a_pull_that_changes_siblings_says_so_and_can_be_undone(place, owner):
    owner.run(SIBLING_CHANGES_ON_MAIN)

    tried = place.directly("git pull -q --ff-only . main", network=True)

    assert "which Helix does not write: web/page.html" in tried.output
    assert any("web/page.html" in note for note in tried.preview.notes)
    undo(place, tried)
    assert owner.run("git status --short") == ""


@in_a_subfolder
def test_a_program_that_may_only_read_sees_no_deletions(place):
    context = place.context()
    command = Command.read(context, "git status --short && git log --format=%s", False, (), ())
    context.start_clock(60)

    assert run_on_workspace(command, context, read_only=True).output == "First\n"


@in_a_subfolder
def test_hooks_that_the_project_keeps_above_the_workspace_run(place, owner):
    owner.write("../project/.githooks/pre-commit", "#!/bin/sh\necho hooked\n", 0o755)
    owner.run("git config core.hooksPath .githooks")

    assert "hooked" in place.rehearse(COMMIT).output


@in_a_subfolder
def test_a_repository_that_is_also_a_mount_can_be_committed_to(place, owner):
    owner.run("touch ../../web/untracked")
    place.workspace_paths = replace(place.workspace_paths, mounts=(owner.main,))

    place.rehearse(COMMIT).apply()

    assert owner.run("git status --porcelain") == "?? web/untracked\n"


@in_a_subfolder
def test_a_rebase_may_pass_through_other_versions_of_siblings(place, owner):
    owner.run("echo new > ../../web/page.html && touch ../../web/added && git add -A :/")
    owner.run("git commit -qm Page")

    place.rehearse(f"{COMMIT} && git rebase -q --force-rebase HEAD~2 && git status -s").apply()

    assert owner.run("git status --short && git log --format=%s") == "Add y\nPage\nFirst\n"


@in_a_subfolder
def test_a_sparse_checkout_stays_sparse(place, owner):
    owner.run("cd ../.. && git sparse-checkout set --sparse-index services")

    place.rehearse(f"git switch -c fix && {COMMIT}").apply()

    assert (
        owner.run("git status --short && git show --format= --name-only --relative") == "new.py\n"
    )
    assert owner.run("cd ../.. && git ls-files -t | grep ^S") == "S web/page.html\n"
