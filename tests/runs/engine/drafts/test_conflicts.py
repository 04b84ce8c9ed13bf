"""The person changes, in the folder, a file that the agent has changed in the draft."""

import pytest

from tests.support.drafts import LINES, changed, in_draft, work
from tests.support.model import finish, use

EDIT_THE_TOP = "sed -i 's/^line 1$/agent/' a.txt"
EDITED_AT_THE_END = LINES.replace("line 20", "person")


def reviewed(project, model, command):
    model.script(work(command))
    run = project.start(goal="Edit", draft=True, autonomy="full")
    run.review()
    return run


def test_the_persons_edit_follows_a_file_that_the_agent_moved(project):
    run = in_draft(project, "mkdir d; mv a.txt d/moved.txt")
    run.review()
    project.write("a.txt", EDITED_AT_THE_END)
    assert changed(run.ask_for_review().review()) == {"d/moved.txt": "renamed"}
    run.end_review("approve").completes()
    assert project.read("d/moved.txt") == EDITED_AT_THE_END
    assert not (project / "a.txt").exists()


def test_the_agents_edit_follows_a_file_that_the_person_moved(project, git):
    run = in_draft(project, f"{EDIT_THE_TOP}; echo c > c.txt")
    run.review()
    git("mv", "a.txt", "src/moved.txt")
    assert run.draft()["conflicts"] == []
    run.ask_for_review().end_review("approve", paths=["src/moved.txt"]).completes()
    assert project.read("src/moved.txt") == LINES.replace("line 1\n", "agent\n")
    assert changed(run.draft()) == {"c.txt": "created"}


def test_a_file_that_the_person_deleted_is_not_mistaken_for_an_old_copy(project, model):
    project.write("copy.txt", LINES)
    run = reviewed(project, model, EDIT_THE_TOP)
    (project / "a.txt").unlink()
    model.script(finish())
    run.ask_for_review().end_review("revise", comment="Resolve it.")
    assert changed(run.review()) == {"a.txt": "created"}
    assert "The folder no longer has a.txt" in model.requests[1].last


@pytest.mark.parametrize("command", ["rm a.txt", "printf 'a\\0b' > a.txt", "ln -sf src a.txt"])
def test_where_there_can_be_no_markers_the_agent_gets_the_persons_version(project, model, command):
    run = reviewed(project, model, command)
    project.write("a.txt", EDITED_AT_THE_END)
    model.script([use("shell", command="echo again >> a.txt"), finish()])
    run.ask_for_review().end_review("revise", comment="Resolve it.")
    run.end_review("approve").completes()
    assert "the folder's newer version of a.txt" in model.requests[1].last
    assert project.read("a.txt") == f"{EDITED_AT_THE_END}again\n"


def test_an_edit_that_is_made_while_markers_are_unresolved_is_kept(project, model):
    run = reviewed(project, model, EDIT_THE_TOP)
    model.script(finish(), [use("shell", command="sed -i '/^[<=>]\\{7\\}/d' a.txt"), finish()])
    for text in (LINES, EDITED_AT_THE_END):
        project.write("a.txt", text.replace("line 1\n", "mine\n"))
        run.ask_for_review().end_review("revise", comment="Resolve it.").review()
    run.end_review("approve").completes()
    assert project.read("a.txt") == EDITED_AT_THE_END.replace("line 1\n", "agent\nmine\n")
