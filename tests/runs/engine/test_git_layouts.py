"""Whole runs in a workspace that is a subfolder of a repository."""

import pytest

from tests.support.api import sh
from tests.support.drafts import in_draft
from tests.support.model import done, finish, plan, use

pytestmark = pytest.mark.usefixtures("sandbox", "driver")


@pytest.fixture
def subfolder(api, folder, git):
    for name in ("api/app.py", "web/page.html"):
        (folder / name).parent.mkdir()
        (folder / name).write_text("first\n")
    git("add", "-A")
    git("commit", "-qm", "First")
    return api.workspace(folder / "api")


def test_the_card_the_critic_and_the_report_name_the_commit(subfolder, model, git):
    commit = "git switch -qc fix && echo 2 > app.py && git commit -qam 'Fix rounding'"
    model.script(plan("fix"), use("shell", command=commit), [done("fix"), finish()])
    run = subfolder.start(goal="Fix the rounding")

    card = run.choose("step_by_step", "plan").card()
    run.approve().completes()

    named = f"New commit {git('rev-parse', '--short=7', 'HEAD').strip()} on fix: Fix rounding"
    assert card["notes"] == ["Switched to fix", "New branch fix", named]
    assert named in run.data["result"]["other_changes"]
    assert named in model.critiques[-1].text
    assert git("status", "--short") == ""

    run.do("undo")
    assert git("log", "--all", "--format=%s %D") == "First HEAD -> main\n"
    assert git("status", "--short") == ""


def test_a_commit_is_pushed_through_a_connection(subfolder, git, tmp_path):
    remote = str(tmp_path / "remote.git")
    git("init", "-q", "--bare", remote)
    git("remote", "add", "origin", remote)
    subfolder.connect("origin", preset="git", folders=[remote])
    command = "echo 2 > app.py && git commit -qam Second && git push -q origin main"

    run = subfolder.run(sh(command, connections=["origin"]))
    run.approve_all()

    assert run.statuses == ["succeeded"]
    assert git("--git-dir", remote, "show", "--format=", "--name-only", "main") == "api/app.py\n"
    assert git("rev-parse", "origin/main") == git("rev-parse", "HEAD")


def test_the_card_of_a_pull_says_that_siblings_are_not_updated(subfolder):
    card = subfolder.run(sh("git pull origin main"), autonomy="full").card()

    assert "cannot update the files outside the workspace" in str(card)


def test_in_a_draft_git_adds_neither_a_masked_file_nor_a_deletion(subfolder):
    subfolder.write(".env", "TOKEN=abcdef123456\n")

    run = in_draft(subfolder, "touch new.py && git add -A && git status --short")
    run.review()

    assert run.output.split() == ["A", "new.py"]


def test_in_a_draft_a_tracked_secret_file_is_not_masked(subfolder, git):
    subfolder.write("secrets.json", "{}\n")
    git("add", "-A")
    git("commit", "-qm", "Settings")

    run = in_draft(subfolder, "git status --short && echo clean").completes()

    assert run.output == "clean\n"
