"""What a run sees in a draft, and which of its calls ask."""

import pytest

from tests.support.api import sh, step
from tests.support.bench import tree
from tests.support.drafts import changed, copies, in_draft, no_copy_is_left, work
from tests.support.model import done, finish, plan, task, use
from tools.core.tree import remove


def test_at_semi_only_the_plan_and_the_review_ask_and_the_folder_waits_for_them(project):
    before = tree(project.root)
    run = in_draft(project, "echo new > c.txt", "rm -r src", "echo x >> a.txt", autonomy="semi")
    card = run.review()
    assert [each["kind"] for each in run.cards] == ["plan", "review"]
    assert changed(card) == {"a.txt": "modified", "c.txt": "created", "src/b.txt": "deleted"}
    assert tree(project.root) == before
    run.end_review("approve").completes()
    assert project.read("c.txt") == "new\n"
    assert not (project / "src").exists()
    no_copy_is_left()


def test_commands_see_uncommitted_and_ignored_files_at_the_workspaces_own_path(project):
    project.write("build.log", "ignored\n")
    project.write("new.txt", "uncommitted\n")
    run = in_draft(project, f"pwd; cat {project.root}/build.log new.txt").completes()
    assert run.output.split() == [str(project.root), "ignored", "uncommitted"]


def test_file_tools_take_the_workspaces_own_absolute_paths(project):
    run = project.run(
        step("write_file", path=str(project / "c.txt"), content="in the draft"),
        step("read_file", path=str(project / "c.txt")),
        draft=True,
        autonomy="full",
    )
    assert changed(run.review()) == {"c.txt": "created"}
    assert "in the draft" in run.output
    assert not (project / "c.txt").exists()


def test_a_link_with_an_absolute_target_does_not_lead_back_to_the_folder(project):
    (project / "link").symlink_to(project / "src")
    write = step("write_file", path="link/c.txt", content="x")
    run = project.run(write, sh("echo y > link/d.txt"), draft=True, autonomy="full")
    assert changed(run.review()) == {"src/c.txt": "created", "src/d.txt": "created"}
    assert [path.name for path in (project / "src").iterdir()] == ["b.txt"]


def test_later_edits_to_the_folder_do_not_show(project):
    project.rule("ask", prefix="cat")
    run = in_draft(project, "cat src/b.txt")
    card = run.card()
    project.write("src/b.txt", "later\n")
    run.decide(card, "approve")
    assert run.completes().output == "b\n"


def test_a_run_that_changes_nothing_opens_no_review_and_leaves_no_copy(project):
    run = in_draft(project, "touch scratch", "rm scratch").completes()
    assert run.cards == []
    run.draft(expect=404)
    no_copy_is_left()


def test_a_cancelled_run_that_changed_nothing_leaves_no_copy(project):
    run = in_draft(project, "echo x > c", autonomy="semi")
    run.card("plan")
    run.do("cancel")
    no_copy_is_left()


@pytest.mark.parametrize("autonomy", ["advisory", "semi"])
def test_step_by_step_each_change_asks(project, autonomy):
    run = project.run(step("write_file", path="c", content="x"), draft=True, autonomy=autonomy)
    assert run.card()["tool"] == "write_file"
    run.approve().end_review("approve").completes()


def test_ask_and_deny_rules_hold(project):
    project.rule("ask", path="a.txt")
    project.rule("deny", path="src/")
    run = in_draft(project, "echo x > a.txt", "echo x > src/b.txt").approve().rests("failed")
    assert run.statuses == ["succeeded", "denied"]


def test_an_untracked_secret_is_not_copied_and_an_approved_call_gets_the_original(project):
    project.write(".env", "TOKEN=abcdefgh12345678\n")
    run = in_draft(project, "wc -c < .env")
    card = run.card()
    assert card["risk"] == "secret"
    assert (copies()[0] / "tree/.env").read_text() == ""
    run.decide(card, "approve")
    assert run.completes().output.strip() == "23"


def test_a_call_that_leaves_the_draft_shows_its_changes_and_goes_stale_with_them(project):
    leaving = step("shell", command="sh deploy.sh", network=True)
    run = project.run(sh("echo 'echo hi' > deploy.sh"), leaving, draft=True, autonomy="full")
    card = run.card()
    assert card["detail"]["draft"]["changes"]["files"] == 1
    (copies()[0] / "tree/other.txt").write_text("unseen")
    run.decide(card, "approve")
    assert run.card()["detail"]["draft"]["changes"]["files"] == 2
    assert [each["status"] for each in run.cards][-2:] == ["stale", "pending"]


def test_no_rule_lets_a_call_leave_a_draft_with_hooks_that_nobody_saw(project):
    project.rule("allow", prefix="true", risk="external")
    hook = sh("echo 'exit 0' > .git/hooks/pre-push")
    run = project.run(hook, step("shell", command="true", network=True), draft=True)
    run.choose("approve", "plan")
    assert any("hooks" in reason for reason in run.card()["reasons"])


def test_a_child_works_in_its_parents_draft(project, model):
    project.api.post(f"workspaces/{project.id}/agents/", {"name": "aide", "tools": ["shell"]}, 201)
    model.script(
        [plan(task("all")), use("helix_delegate", jobs=[{"goal": "Write c", "agent": "aide"}])],
        work("echo c > c.txt"),
        [done("all"), finish()],
    )
    run = project.start(goal="Delegate", draft=True, autonomy="full")
    assert changed(run.review()) == {"c.txt": "created"}


def test_a_planner_cannot_call_merge(project, model):
    model.script([plan(task("t")), use("merge")], work("true"))
    run = project.start(goal="Merge", draft=True, autonomy="full").completes()
    assert run.calls[0]["status"] == "failed"
    assert "merge" not in model.requests[0].tools


def test_without_the_sandbox_a_draft_is_refused_with_the_reason(project, settings):
    settings.HELIX_SANDBOX = "off"
    refusal = project.api.post("conversations/", {"workspace": project.id, "draft": True}, 400)
    assert "needs the sandbox" in str(refusal)


def test_a_workspace_that_is_too_large_is_refused_until_a_folder_is_left_out(project, settings):
    settings.HELIX_DRAFT_LIMIT_MB = 1
    project.write("data/big", b"x" * 2_000_000)
    refusal = project.api.post("conversations/", {"workspace": project.id, "draft": True}, 400)
    assert "draft_excludes" in str(refusal)
    assert copies() == []
    project.set(draft_excludes=["data/"])
    run = in_draft(project, "wc -c < data/big; echo x > data/big || echo kept")
    run.choose("approve", "plan").completes()
    assert run.output.split()[0] == "2000000"
    assert (project / "data/big").stat().st_size == 2_000_000


def test_a_copy_that_is_lost_is_made_again_with_its_changes_and_commits(project, git):
    run = in_draft(project, "echo c > c.txt; git add c.txt; git commit -m Add", "echo d > d.txt")
    card = run.review()
    remove(copies()[0])
    run.decide(card, "branch", branch="work")
    run.completes()
    assert git("log", "--format=%s", "work~1").split() == ["Add", "First"]
    assert git("show", "work:d.txt") == "d\n"


def test_undo_takes_a_step_back_in_the_draft_and_the_review_is_made_anew(project):
    run = in_draft(project, "echo c > c.txt", "echo d > d.txt")
    run.review()
    run.do("undo", {"call": run.calls[1]["id"]})
    assert changed(run.review()) == {"c.txt": "created"}


def test_staging_a_secret_files_stand_in_does_not_unmask_it(project):
    project.write(".env", "TOKEN=abcdef123456\n")
    project.write("measure.sh", "wc -c .env")
    run = in_draft(project, "git add -f .", "sh measure.sh")
    run.stands_still()
    assert run.output == "0 .env\n"


def test_an_approved_write_outside_is_no_part_of_the_draft(project, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("old")
    write = step("write_file", path=str(outside), content="new")
    run = project.run(write, sh("echo c > c.txt"), draft=True, autonomy="full").approve()
    assert changed(run.review()) == {"c.txt": "created"}
    outside.write_text("the person's")
    remove(copies()[0])
    run.end_review("approve").completes()
    assert outside.read_text() == "the person's"


@pytest.mark.parametrize("path", ["data/big", ".env"])
def test_no_approval_lets_a_draft_change_what_was_not_copied(project, path):
    project.write(path, "original\n")
    project.set(draft_excludes=["data/"])
    writes = [step("write_file", path=path, content="x"), sh(f"echo x > {path}")]
    for write in writes:
        run = project.run(write, draft=True, autonomy="full")
        while run.stands_still() == "waiting":
            run.decide(run.cards[-1], "approve")
        assert project.read(path) == "original\n"
