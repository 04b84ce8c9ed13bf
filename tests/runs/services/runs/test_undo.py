import pytest

from tests.support.api import sh, step
from tests.support.bench import tree
from tests.support.model import plan, use

pytestmark = pytest.mark.usefixtures("sandbox")


def changed(answer):
    return {change["path"]: change["change"] for change in answer["changes"]}


def test_a_whole_run_is_previewed_undone_and_audited(ws):
    ws.write("a", "old\n")
    ws.write("gone/b", "b").chmod(0o600)
    first = tree(ws.root)
    edit = step("edit_file", path="a", old="old", new="new")
    run = ws.run(edit, sh("echo more >> a; mkdir -p x/y; ln -s a l; rm -r gone"), autonomy="full")
    run.approve().completes()
    after = tree(ws.root)
    overall = ws.api.get(f"runs/{run.id}/changes/")
    assert overall["changes"][0]["diff"].endswith("-old\n+new\n+more\n")

    preview = run.do("undo", {"preview": True})
    assert changed(preview) == {
        "a": "modified",
        "gone/b": "created",
        "l": "deleted",
        "x/y/": "deleted",
    }
    assert (preview["done"], tree(ws.root)) == (False, after)
    assert run.do("undo")["done"]
    assert tree(ws.root) == first
    assert [(e["type"], e["actor"]) for e in run.events[-2:]] == [
        ("undo.started", "ada"),
        ("undo", "ada"),
    ]
    assert run.do("undo")["changes"] == ws.api.get(f"runs/{run.id}/changes/")["changes"] == []


def test_one_call_is_undone_unless_a_later_one_built_on_it(ws):
    run = ws.run(sh("echo 1 > a"), sh("echo 2 >> a"), sh("echo 3 > b"), autonomy="full").completes()
    first, second, _ = (call["id"] for call in run.calls)
    assert "later edits to a" in run.do("undo", {"call": first}, 409)["detail"]
    run.do("undo", {"call": second})
    assert (ws.read("a"), ws.read("b")) == ("1\n", "3\n")
    run.do("undo")
    assert tree(ws.root) == {}
    assert "call" in run.do("undo", {"call": "nope"}, 400)


def test_a_later_edit_is_never_overwritten(ws):
    run = ws.run(sh("echo 1 > a; echo 1 > b"), autonomy="full").completes()
    ws.write("b", "theirs")
    before = tree(ws.root)
    assert run.do("undo", {"preview": True})["conflicts"] == ["b"]
    run.do("undo", expect=409)
    assert tree(ws.root) == before


def test_an_edit_between_two_calls_is_not_undone_with_them(ws):
    run = ws.run(sh("echo 1 > a"), sh("touch b"), sh("echo 2 >> a")).approve()
    run.card()
    ws.write("a", "1\ntheirs\n")
    run.approve().approve().completes().do("undo", expect=409)


def test_a_folder_that_someone_has_moved_into_stays(ws):
    run = ws.run(sh("mkdir d; touch d/ours"), autonomy="full").completes()
    ws.write("d/theirs", "1")
    assert run.do("undo")["cannot_undo"] == ["d/: holds files that were added since"]
    assert list(tree(ws.root)) == ["d", "d/theirs"]


def test_a_commit_is_undone_and_a_later_tag_on_it_stays_whole(ws, git):
    ws.write("a", "1\n")
    git("add", ".")
    git("commit", "-qm", "First")
    run = ws.run(sh("echo 2 >> a; git commit -qam Second"), autonomy="full").completes()
    git("status")
    git("tag", "kept")
    run.do("undo")
    assert (git("log", "--format=%s"), git("status", "--short")) == ("First\n", "")
    assert git("show", "kept:a") == "1\n2\n"


def test_what_an_unrehearsed_command_changed_is_recorded_and_undone(ws, counter):
    ws.write("package.json", "{}\n")
    ws.write(".gitignore", "vendor/\n")
    install = "echo '[]' > package.json; touch lock; mkdir -p vendor/x; touch vendor/x/{a,b}"
    run = ws.run(sh(f"{counter.command}; {install}")).approve().completes()
    overall = ws.api.get(f"runs/{run.id}/changes/")
    assert changed(overall) == {"lock": "created", "package.json": "modified"}
    assert overall["notes"] == ["2 files changed in vendor/"]
    unrecorded, outside = run.do("undo")["cannot_undo"]
    assert ("vendor/" in unrecorded, "curl" in outside) == (True, True)
    assert (ws.read("package.json"), (ws / "lock").exists()) == ("{}\n", False)


def test_undo_waits_for_the_run_and_the_model_is_told(ws, model):
    model.script(plan("work"), use("write_file", path="a", content="1"))
    model.script(use("helix_ask", question="?"), use("helix_ask", question="??"))
    run = ws.start(goal="Go", autonomy="full")
    run.card("question")
    run.do("undo")
    run.say("Start again").card("question")
    assert "I undid your changes to a." in model.requests[-1].last
    busy = ws.run(sh("touch b"), step("wait", seconds=600), autonomy="full").reaches("sleeping")
    assert "Pause it first" in busy.do("undo", expect=409)["detail"]


@pytest.mark.parametrize("then", ["the run", "the other call"])
def test_undoing_one_call_and_then_the_rest_leaves_no_folder_behind(ws, then):
    steps = (step("write_file", path=f"docs/deep/{name}.md", content=name) for name in "ab")
    run = ws.run(*steps, autonomy="full").completes()
    first, second = (call["id"] for call in run.calls)
    run.do("undo", {"call": first})
    assert (ws / "docs/deep/b.md").exists()
    run.do("undo", {"call": second} if then == "the other call" else {})
    assert list(ws.root.iterdir()) == []
