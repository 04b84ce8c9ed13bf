"""The review, and what each of its choices does."""

import subprocess

import pytest

from tests.support.api import sh
from tests.support.bench import tree
from tests.support.drafts import LINES, changed, in_draft, no_copy_is_left, work
from tests.support.model import finish, use

EDIT_THE_TOP = "sed -i 's/^line 1$/agent/' a.txt"


def facts(card):
    return card["detail"]["review"]


def test_a_merge_is_one_change_set_that_undo_takes_back(project):
    before = tree(project.root)
    run = in_draft(project, EDIT_THE_TOP, "mkdir d; echo e > d/e", "rm src/b.txt")
    run.end_review("approve").completes()
    assert (run.calls[-1]["tool"], run.calls[-1]["status"]) == ("merge", "succeeded")
    run.do("undo", {"call": run.calls[0]["id"]}, 409)
    run.do("undo")
    assert tree(project.root) == before


def test_paths_applies_some_files_and_the_rest_stay_in_the_draft(project):
    run = in_draft(project, "echo c > c.txt; mkdir d; echo d > d/d.txt")
    run.end_review("approve", paths=["c.txt"]).completes()
    assert (project / "c.txt").exists()
    assert not (project / "d").exists()
    assert changed(run.draft()) == {"d/d.txt": "created"}
    run.ask_for_review().end_review("approve").completes()
    assert project.read("d/d.txt") == "d\n"
    no_copy_is_left()


@pytest.mark.parametrize(
    ("choice", "fields"),
    [
        ("approve", {"paths": []}),
        ("approve", {"paths": ["../elsewhere"]}),
        ("approve", {"branch": "x"}),
        ("branch", {"branch": "two..dots"}),
        ("branch", {"branch": "taken"}),
        ("revise", {}),
        ("revise", {"notes": [{"path": "c.txt", "line": 0, "text": "x"}]}),
        ("reject", {}),
    ],
)
def test_bad_input_leaves_the_review_open(project, git, choice, fields):
    git("branch", "taken")
    run = in_draft(project, "echo c > c.txt")
    card = run.review()
    run.decide(card, choice, 400, **fields)
    assert run.review()["id"] == card["id"]


def test_discard_cancels_the_run_and_leaves_no_trace(project):
    before = tree(project.root)
    run = in_draft(project, "echo c > c.txt; git add -A; git commit -m Add")
    run.end_review("discard").rests("cancelled")
    assert tree(project.root) == before
    assert run.statuses == ["succeeded", "cancelled"]
    assert "discarded" in run.do("undo", expect=409)["detail"]
    no_copy_is_left()


def test_a_branch_has_the_commits_and_the_rest_and_changes_nothing_else(project, git):
    project.write("src/b.txt", "the person's own\n")
    project.write("staged.txt", "staged\n")
    git("add", "staged.txt")
    status, index = git("status", "--porcelain"), (project / ".git/index").read_bytes()
    commit = "echo c > c.txt; git add c.txt; git commit -m 'Add c' c.txt"
    run = in_draft(project, commit, EDIT_THE_TOP)
    card = run.review()
    assert [each["subject"] for each in facts(card)["commits"]] == ["Add c"]
    run.end_review("branch", branch="fix/it").completes()
    assert (project / ".git/index").read_bytes() == index
    assert git("status", "--porcelain") == status
    assert git("diff", "--name-only", "HEAD", "fix/it").split() == ["a.txt", "c.txt"]
    assert git("log", "--format=%s", "HEAD..fix/it~1") == "Add c\n"
    git("fsck", "--strict")
    run.do("undo")
    assert "fix/it" not in git("branch")


def test_the_card_says_when_the_run_committed_the_persons_own_work(project):
    project.write("src/b.txt", "the person's own\n")
    run = in_draft(project, f"{EDIT_THE_TOP}; git commit -am All")
    assert facts(run.review())["own_work"] == ["src/b.txt"]


def test_a_branch_has_only_the_runs_edits_of_a_file_that_the_person_had_edited(project, git):
    project.write("a.txt", LINES.replace("line 20", "person"))
    in_draft(project, EDIT_THE_TOP).end_review("branch", branch="b").completes()
    assert git("show", "b:a.txt") == LINES.replace("line 1\n", "agent\n")


def test_without_git_there_is_a_review_but_no_branch(ws):
    run = in_draft(ws, "echo c > c.txt")
    assert run.review()["choices"] == ["approve", "revise", "discard"]
    run.end_review("approve").completes()
    assert ws.read("c.txt") == "c\n"


def test_a_folder_that_moves_makes_the_card_stale_and_is_then_merged_three_ways(project):
    run = in_draft(project, EDIT_THE_TOP)
    first = run.review()
    project.write("a.txt", LINES.replace("line 20", "person"))
    run.decide(first, "approve")
    assert facts(run.review())["combined"] == ["a.txt"]
    assert run.cards[0]["status"] == "stale"
    run.end_review("approve").completes()
    assert project.read("a.txt") == LINES.replace("line 20", "person").replace(
        "line 1\n", "agent\n"
    )


def test_a_conflict_is_never_written_to_the_folder_and_revise_resolves_it(project, model):
    resolve = "grep -c '^<<<<<<<' a.txt; sed -i '/^[<=>]\\{7\\}/d' a.txt"
    model.script(work(EDIT_THE_TOP), [use("shell", command=resolve), finish()])
    run = project.start(goal="Edit", draft=True, autonomy="full")
    run.review()
    theirs = project.write("a.txt", LINES.replace("line 1\n", "person\n")).read_text()
    assert run.draft()["conflicts"] == ["a.txt"]
    card = run.ask_for_review().review()
    assert card["conflicts"] == ["a.txt"]
    assert "approve" not in card["choices"]
    run.decide(card, "revise", notes=[{"path": "a.txt", "line": 1, "text": "Keep both."}])
    assert run.review()["conflicts"] == []
    assert "a.txt, line 1: Keep both." in model.requests[1].last
    assert project.read("a.txt") == theirs
    run.end_review("approve").completes()
    assert project.read("a.txt") == LINES.replace("line 1\n", "agent\nperson\n")


def test_markers_that_the_agent_left_are_still_a_conflict(project, model):
    model.script(work(EDIT_THE_TOP), finish())
    run = project.start(goal="Edit", draft=True, autonomy="full")
    run.review()
    project.write("a.txt", LINES.replace("line 1\n", "person\n"))
    run.ask_for_review().end_review("revise", comment="Resolve it.")
    assert run.review()["conflicts"] == ["a.txt"]


def test_a_message_is_a_revise_and_the_next_review_knows_what_is_new(project, model):
    model.script(work("echo c > c.txt"), [use("shell", command="echo d > d.txt"), finish()])
    run = project.start(goal="Write", draft=True, autonomy="full")
    run.review()
    card = run.say("Add d too.").review()
    assert "Add d too." in model.requests[1].last
    assert changed(card) == {"c.txt": "created", "d.txt": "created"}
    assert facts(card)["since_last_review"]["files"] == 1


def test_revising_a_runbooks_draft_gives_it_to_the_model(project, model):
    model.script(work("echo d > d.txt"))
    run = in_draft(project, "echo c > c.txt").end_review("revise", comment="Add d.").completes()
    following = type(run)(run.api, run.api.all(f"runs/?conversation={run.conversation}")[0])
    assert changed(following.review()) == {"c.txt": "created", "d.txt": "created"}
    assert "Add d." in model.requests[0].text


def test_after_a_merge_the_next_run_starts_from_the_folder_as_it_then_is(project, model):
    model.script(work("echo c > c.txt"), work("cat c.txt later.txt"))
    run = project.start(goal="Write", draft=True, autonomy="full").end_review("approve").completes()
    project.write("later.txt", "later\n")
    assert run.say("Read").completes().output == "c\nlater\n"


def test_after_a_failed_run_a_person_can_ask_for_the_review(project):
    run = in_draft(project, "echo c > c.txt", "false").rests("failed")
    assert changed(run.draft()) == {"c.txt": "created"}
    assert [each["conversation"] for each in run.api.all("drafts/")] == [run.conversation]
    asked = run.ask_for_review()
    assert run.ask_for_review().id == asked.id
    asked.end_review("approve").completes()
    assert project.read("c.txt") == "c\n"


def test_a_draft_that_no_run_uses_can_be_discarded(project):
    run = in_draft(project, "echo c > c.txt", "false").rests("failed")
    run.api.delete(f"conversations/{run.conversation}/draft/")
    run.api.delete(f"conversations/{run.conversation}/draft/", 404)
    no_copy_is_left()


def test_the_patch_applies_with_git(project):
    run = in_draft(project, EDIT_THE_TOP, "printf 'a\\0b' > binary; rm src/b.txt")
    run.review()
    patch = run.api.http.get(f"/api/v1/conversations/{run.conversation}/draft/patch/").content
    subprocess.run(["git", "apply"], input=patch, cwd=project.root, check=True)
    assert (project / "binary").read_bytes() == b"a\0b"
    assert project.read("a.txt").startswith("agent\n")


def test_hooks_config_and_packages_stay_and_ignored_files_go_only_if_picked(project):
    config = project.read(".git/config")
    run = in_draft(
        project,
        "echo 'exit 0' > .git/hooks/pre-commit; git config core.fsmonitor false",
        "mkdir -p node_modules/x; echo x > node_modules/x/i.js",
        "echo 1 > one.log; echo 2 > two.log; echo c > c.txt",
    )
    card = run.review()
    assert changed(card) == {"c.txt": "created"}
    assert "Dependencies changed in node_modules" in " ".join(facts(card)["left_out"])
    run.end_review("approve", paths=["c.txt", "one.log"]).completes()
    assert {path.name for path in project.root.glob("*.log")} == {"one.log"}
    assert not (project / "node_modules").exists()
    assert not (project / ".git/hooks/pre-commit").exists()
    assert project.read(".git/config") == config


def test_the_review_says_whether_each_check_ran_on_this_state(project):
    run = project.run(
        sh("echo c > c.txt", check="test -f c.txt"),
        sh("echo d > d.txt", check="test -f d.txt"),
        draft=True,
        autonomy="full",
    )
    checks = {each["command"]: each["is_current"] for each in facts(run.review())["checks"]}
    assert checks == {"test -f c.txt": False, "test -f d.txt": True}


def test_only_an_allow_rule_that_names_merge_spares_the_review_and_only_up_to_write(project):
    project.rule("allow", tool="*", risk="external")
    in_draft(project, "echo c > c.txt").end_review("discard")
    project.rule("allow", tool="merge")
    assert in_draft(project, "echo c > c.txt").completes().cards == []
    assert in_draft(project, "rm c.txt").review()["risk"] == "destructive"


def test_a_deny_rule_on_merge_keeps_the_changes_in_the_draft(project):
    project.rule("deny", tool="merge", path="src/")
    run = in_draft(project, "echo c > src/c.txt").rests("failed")
    assert changed(run.draft()) == {"src/c.txt": "created"}


def test_two_approvers_have_to_approve_the_same(project, member):
    project.rule("ask", tool="merge", demands={"approvers": 2})
    run = in_draft(project, "echo c > c.txt; echo d > d.txt")
    card, other = run.review(), run.seen_by(member("bo"))
    assert run.decide(card, "approve", paths=["c.txt"])["status"] == "pending"
    other.decide(card, "approve", 409)
    other.decide(card, "branch", 409)
    other.decide(card, "approve", paths=["c.txt"])
    run.completes()
    assert [path.name for path in project.root.glob("[cd].txt")] == ["c.txt"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git switch -c fix; echo x >> a.txt; git commit -am Fix; git switch main", "fix"),
        ("echo x >> a.txt; git stash", "stash"),
    ],
)
def test_work_that_the_run_put_aside_in_git_is_not_dropped_unseen(project, command, named):
    card = in_draft(project, command).review()
    assert changed(card) == {}
    assert named in " ".join(facts(card)["left_out"])


def test_a_branch_that_the_run_has_merged_is_not_said_to_be_left_out(project):
    command = "git switch -c fix; echo x >> a.txt; git commit -am Fix; git switch -; git merge fix"
    card = in_draft(project, f"{command}; git commit --allow-empty -m More").review()
    assert "fix" not in " ".join(facts(card)["left_out"])


def test_an_edit_of_a_committed_file_among_packages_can_be_merged(project, git):
    project.write("fixtures/node_modules/x/index.js", "old\n")
    git("add", "--force", "fixtures")
    git("commit", "-m", "Add a fixture")
    run = in_draft(project, "echo new > fixtures/node_modules/x/index.js")
    assert changed(run.review()) == {"fixtures/node_modules/x/index.js": "modified"}
    run.end_review("branch", branch="b").completes()
    assert git("show", "b:fixtures/node_modules/x/index.js") == "new\n"


@pytest.mark.parametrize("since", ["switch fix", "worktree add inner fix", "pack-refs --all"])
def test_undo_refuses_a_branch_that_is_checked_out_or_that_it_would_not_remove(project, git, since):
    run = in_draft(project, EDIT_THE_TOP).end_review("branch", branch="fix").completes()
    git(*since.split())
    assert "branch fix" in run.do("undo", expect=409)["detail"]
    assert "agent" in git("show", "fix:a.txt")


def test_the_review_says_that_a_secret_file_does_not_move_with_its_folder(project):
    project.write("src/.env", "TOKEN=a-long-secret-value\n")
    card = in_draft(project, "mv src lib").review()
    assert "stay where they are: src/.env" in " ".join(facts(card)["left_out"])
