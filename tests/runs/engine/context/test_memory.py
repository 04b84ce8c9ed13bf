"""Recon, follow-ups and long-term memory."""

import pytest

from runs.engine.context.memories import ranked
from runs.models import Memory
from tests.support.api import Workspace
from tests.support.model import done, finish, plan, use
from tools.registry import DEFAULT_GRANTS

pytestmark = pytest.mark.usefixtures("sandbox")


def opening(ws, model, goal="Look", **options):
    model.script(finish())
    ws.start(goal=goal, **options).completes()
    return model.requests[-1].last


def test_recon_shows_tree_git_manifests_tests_and_instructions(ws, model, git):
    ws.write("package.json", '{"name": "shop", "scripts": {"test": "node t.js"}}')
    ws.write("AGENTS.md", "Never use tabs.")
    ws.write("node_modules/dep/index.js", "")
    git("add", "AGENTS.md")
    git("commit", "-qm", "Add the rules")
    seen = opening(ws, model)
    for part in (
        "Never use tabs.",
        "npm test",
        '"name": "shop"',
        "## main",
        "Add the rules",
        "?? package.json",
    ):
        assert part in seen
    assert "index.js" not in seen
    assert "Add the rules" not in opening(ws, model, autonomy="advisory")


def test_recon_reads_nothing_that_would_need_a_card(ws, model, tmp_path, git):
    (tmp_path / "canary").write_text("private words")
    (ws / "AGENTS.md").symlink_to(tmp_path / "canary")
    git("config", "core.fsmonitor", f"touch {tmp_path}/ran {ws.root}/ran")
    assert "private words" not in opening(ws, model)
    assert not list(tmp_path.glob("**/ran"))


def test_a_follow_up_knows_the_earlier_runs_of_its_conversation(ws, model):
    model.script(finish("The port is 8123."), finish())
    ws.start(goal="Find the port").completes().say("Now change it").completes()
    assert all(part in model.requests[1].last for part in ("Find the port", "The port is 8123."))
    assert "8123" not in opening(ws, model)


def test_remembering_is_a_write_and_later_conversations_recall_it(ws, model):
    ws.set(grants=[*DEFAULT_GRANTS, "remember", "recall"])
    keep = use("remember", text="Deploying needs the staging flag.", kind="procedure")
    model.script(plan("learn"), [keep, done("learn"), finish()])
    run, route = ws.start(goal="Learn"), f"workspaces/{ws.id}/memories/"
    assert (run.card()["risk"], ws.api.all(route)) == ("write", [])
    run.approve().completes()
    (memory,) = ws.api.all(route)
    assert (memory["run"], memory["kind"]) == (run.id, "procedure")

    assert "staging flag" in opening(ws, model, "How do we deploy?")
    assert "staging flag" not in opening(ws, model, "Fix a typo")
    ws.api.patch(f"memories/{memory['id']}/", {"text": "Deploys need the canary flag."})
    model.script(use("recall", query='deploy" OR *'), finish())
    assert ws.start(goal="Go").completes().output == "- (procedure) Deploys need the canary flag."
    assert ws.api.http.delete(f"/api/v1/memories/{memory['id']}/").status_code == 204
    assert "flag" not in opening(ws, model, "How do we deploy?")


def test_no_memory_crosses_to_another_workspace_or_user(ws, model, api_for, tmp_path):
    bob, route = api_for("bob"), f"workspaces/{ws.id}/memories/"
    ws.api.post(f"workspaces/{ws.id}/members/", {"username": "bob", "role": "operator"}, 201)
    ws.api.post(route, {"text": "The editor is shared-vim"}, 201)
    own = bob.post(route, {"text": "My editor is bobs-emacs", "scope": "user"}, 201)
    (tmp_path / "other").mkdir()

    for where, expected in [
        (Workspace(bob, ws.id, ws.root), (True, True)),
        (ws, (True, False)),
        (ws.api.workspace(tmp_path / "other"), (False, False)),
    ]:
        seen = opening(where, model, "Which editor?")
        assert ("shared-vim" in seen, "bobs-emacs" in seen) == expected
    assert len(ws.api.all(route)) == 1
    ws.api.patch(f"memories/{own['id']}/", {"text": "x"}, 404)


def test_recall_is_ranked():
    texts = ["Tests need a database.", "Database migrations run at night.", "Lunch is at noon."]
    found = ranked([Memory(text=text) for text in texts], "migrate the databases", 5)
    assert [memory.text for memory in found] == [texts[1], texts[0]]


NOTES = [
    "We deploy on Wednesdays.",
    "毎週火曜日にリリースする。",
    "The deployment key is with IT.",
    "배포는 화요일에 한다.",
    "ปล่อยเวอร์ชันวันอังคาร",
    "Le café ferme tôt.",
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Wed", [0]),
        ("deploy", [0, 2]),
        ("火曜日", [1]),
        ("火", [1]),
        ("火曜日の作業を始めて", [1]),
        ("IT", [2]),
        ("화요일", [3]),
        ("อังคาร", [4]),
        ("cafe", [5]),
        ('Friday" OR *', []),
    ],
)
def test_a_memory_is_found_by_the_start_of_a_word_and_in_any_script(query, expected):
    found = ranked([Memory(text=text) for text in NOTES], query, 5)
    assert [NOTES.index(memory.text) for memory in found] == expected
