"""A fork has exactly one step's files and history."""

import pytest

from tests.support.api import Run
from tests.support.bench import tree
from tests.support.drafts import changed, work

STEPS = (
    "echo first > one.txt; git add one.txt; git commit -qm One",
    "echo second > two.txt",
    "echo third > two.txt; rm one.txt; echo 3 > three.txt; git add -A; git commit -qm Three",
)
LOOK = "ls *.txt; cat two.txt; git log --format=%s; git status --porcelain"
AT_THE_SECOND_STEP = ["a.txt", "one.txt", "two.txt", "second", "One", "First", "??", "two.txt"]


def fork(run, expect=201, **body):
    return run.api.post(f"conversations/{run.conversation}/fork/", body, expect)


def go_on(api, forked, text):
    return Run(api, api.post(f"conversations/{forked['id']}/messages/", {"text": text}, 202))


@pytest.mark.parametrize("ending", ["open", "approve", "branch", "discard", "in place"])
def test_a_fork_from_a_middle_step_has_that_steps_files_and_history(project, model, ending):
    model.script(work(*STEPS), work(LOOK))
    run = project.start(goal="Count to three", draft=ending != "in place", autonomy="full")
    if ending == "in place":
        run.approve_all()
    elif ending == "open":
        run.review()
    else:
        run.end_review(ending).stands_still()
    before = tree(project.root)
    following = go_on(run.api, fork(run, call=run.calls[1]["id"]), "Look")
    following.stands_still()
    assert following.calls[0]["observations"][0]["output"].split() == AT_THE_SECOND_STEP
    told = model.requests[1].text
    assert "Count to three" in told
    assert "echo second" in told
    assert "echo third" not in told
    assert tree(project.root) == before


def test_the_first_draft_is_untouched_by_its_fork(project, model):
    model.script(work(*STEPS), work("echo fork > two.txt"))
    run = project.start(goal="Count", draft=True, autonomy="full")
    card, shown = run.review(), run.draft()
    following = go_on(run.api, fork(run, call=run.calls[1]["id"]), "Go on")
    assert changed(following.review()) == {"one.txt": "created", "two.txt": "created"}
    assert run.draft() == shown
    run.decide(card, "approve")
    run.completes()
    assert project.read("two.txt") == "third\n"


def test_a_call_of_another_conversation_is_refused(project, model):
    model.script(work("true"), work("true"))
    first = project.start(goal="One", autonomy="full").completes()
    second = project.start(goal="Two", autonomy="full").completes()
    assert "call" in fork(second, 400, call=first.calls[0]["id"])
