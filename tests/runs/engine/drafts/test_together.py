"""Several drafts on one repository, while a person works in it."""

from tests.support.api import sh
from tests.support.drafts import LINES, changed, copies, in_draft, no_copy_is_left, work
from tests.support.model import finish, use


def replace_line(number, text):
    return f"sed -i 's/^line {number}$/{text}/' a.txt"


def test_five_drafts_end_in_five_ways_and_nothing_of_the_persons_is_lost(project, git, model):
    def edit_as_the_person(old, new):
        project.write("a.txt", project.read("a.txt").replace(f"{old}\n", f"{new}\n"))

    edit_as_the_person("line 20", "before the drafts")
    keep_both = use("shell", command="sed -i '/^[<=>]\\{7\\}/d' a.txt")
    model.script(work(replace_line(10, "revised")), [keep_both, finish()])
    revised = project.start(goal="Edit line 10", draft=True, autonomy="full")
    applied = in_draft(project, replace_line(1, "applied"))
    in_part = in_draft(project, replace_line(4, "in part"), "echo left > left.txt")
    commit = "echo c > c.txt; git add c.txt; git commit -qm 'Add c'"
    branched = in_draft(project, commit, replace_line(7, "branched"))
    discarded = project.run(
        sh("rm -r a.txt src; git commit -qam Gone"), draft=True, autonomy="full"
    )
    project.write("notes.txt", "written meanwhile\n")
    for run in (revised, applied, in_part, branched, discarded):
        run.review()
    assert len(copies()) == 5

    edit_as_the_person("line 10", "the person's ten")
    project.write("src/b.txt", "committed meanwhile\n")
    git("commit", "-m", "Own", "src/b.txt")
    project.write("staged.txt", "staged\n")
    git("add", "staged.txt")
    branched.end_review("branch", branch="seven").completes()
    applied.end_review("approve").end_review("approve").completes()  # the first card was stale
    edit_as_the_person("line 15", "between the merges")
    in_part.ask_for_review().end_review("approve", paths=["a.txt"]).completes()
    discarded.end_review("discard").rests("cancelled")
    assert revised.end_review("approve").review()["conflicts"] == ["a.txt"]
    revised.end_review("revise", notes=[{"path": "a.txt", "line": 10, "text": "Keep both."}])
    revised.end_review("approve").completes()

    lines = dict(enumerate(LINES.splitlines(), 1))
    lines |= {1: "applied", 4: "in part", 10: "revised\nthe person's ten"}
    lines |= {15: "between the merges", 20: "before the drafts"}
    assert project.read("a.txt") == "".join(f"{line}\n" for line in lines.values())
    assert project.read("notes.txt") == "written meanwhile\n"
    assert git("status", "--short") == " M a.txt\nA  staged.txt\n?? notes.txt\n"
    assert git("log", "--format=%s") == "Own\nFirst\n"
    assert git("show", "seven:a.txt") == LINES.replace("line 7\n", "branched\n")
    assert git("diff", "--name-only", "main~1", "seven") == "a.txt\nc.txt\n"
    assert git("fsck", "--strict", "--no-dangling") == ""
    assert changed(in_part.draft()) == {"left.txt": "created"}
    in_part.api.delete(f"conversations/{in_part.conversation}/draft/")
    no_copy_is_left()
