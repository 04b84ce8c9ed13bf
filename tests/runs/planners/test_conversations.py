"""A conversation is one history for the model, across its runs."""

import json
import threading

import pytest

from tests.support.api import Run, runbook, sh
from tests.support.model import Fail, Say, done, finish, plan, use
from tests.support.model_scripts import BOTH_FORMATS
from tests.support.waiting import until

WRITE = use("write_file", path="a.txt", content="first try\n")
ASK = use("helix_ask", question="What now?")


def follow_up(run, text):
    run.api.post(f"conversations/{run.conversation}/messages/", {"text": text}, 202)
    return Run(run.api, run.api.all(f"runs/?conversation={run.conversation}")[0])


def pieces(request):
    """Each block of each message, apart from where the cache is marked."""
    found = [request.body.get("tools"), request.body.get("system")]
    for message in request.body["messages"]:
        content = message.get("content")
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        for block in blocks:
            found.append({k: v for k, v in block.items() if k != "cache_control"})
        found += message.get("tool_calls", ())
    return found


def extends(later, earlier):
    return pieces(later)[: len(pieces(earlier))] == pieces(earlier)


def job(*calls):
    return [[plan("work"), *calls], [done("work"), finish()]]


@BOTH_FORMATS
def test_a_follow_up_has_the_whole_conversation_and_extends_the_last_request(ws, model):
    ws.write("notes.txt", "the moon is made of brie\n")
    model.script(use("read_file", path="notes.txt"), *job(WRITE), Say("Because of the notes."))
    first = ws.start(goal="Write a.txt", autonomy="full").completes()
    second = follow_up(first, "Why did you do that?").completes()

    assert second.data["result"]["summary"] == "Because of the notes."
    assert "made of brie" in model.requests[-1].text
    assert model.requests[-1].last.endswith("Why did you do that?")
    assert all(map(extends, model.requests[1:], model.requests))
    assert "made of brie" in model.critiques[-1].text


def test_what_has_not_changed_in_the_workspace_is_not_told_again(ws, model):
    ws.write("AGENTS.md", "Always use tabs.")
    model.script(Say("One."), Say("Two."), Say("Three."), Say("Four."))
    second = follow_up(ws.start(goal="First").completes(), "Second").completes()
    assert model.requests[1].text.count("Always use tabs.") == 1
    ws.write("AGENTS.md", "Always use spaces.")
    follow_up(second, "Third").completes()
    assert "Always use spaces." in model.requests[2].last
    (ws / "AGENTS.md").unlink()
    follow_up(second, "Fourth").completes()
    assert "no longer finds these instructions: AGENTS.md" in model.requests[3].last


def test_the_model_is_told_of_an_undo_once(ws, model):
    model.script(*job(WRITE), use("list_files"), Say("I see."))
    first = ws.start(goal="Write a.txt", autonomy="full").completes()
    ws.api.post(f"runs/{first.id}/undo/", {}, 200)
    follow_up(first, "Try it differently").completes()
    assert "has undone these calls" in model.requests[-2].last
    assert "write_file a.txt, which had changed a.txt" in model.requests[-2].last
    assert model.requests[-1].text.count("has undone these calls") == 1


def test_the_undo_of_an_earlier_run_is_told_to_a_run_that_is_at_work(ws, model):
    model.script(*job(WRITE))
    first = ws.start(goal="Write a.txt", autonomy="full").completes()
    hold = threading.Event()
    model.script(Say("Looking.", [use("list_files")], hold=hold), Say("It is gone."))
    second = follow_up(first, "Look at it")
    until(lambda: len(model.requests) == 3)
    first.do("undo")
    hold.set()
    second.completes()
    assert "write_file a.txt, which had changed a.txt" in model.requests[-1].last


def test_a_second_undo_of_the_same_try_is_told_too(ws, model):
    model.script(*job(WRITE), *job(WRITE), Say("I see."))
    run = ws.start(goal="Try again", autonomy="full")
    for _ in range(2):
        run.completes().do("undo")
        run = follow_up(run, "Try again")
    run.completes()
    assert "has undone these calls" in model.requests[-1].last


def test_a_file_that_was_read_in_an_earlier_run_may_be_replaced(ws, model):
    ws.write("a.txt", "old\n")
    model.script(use("read_file", path="a.txt"), Say("It says old."), *job(WRITE))
    first = ws.start(goal="What is in a.txt?", autonomy="full").completes()
    assert follow_up(first, "Replace it").completes().statuses == ["succeeded"]


@BOTH_FORMATS
def test_a_cancelled_run_and_a_runbook_leave_a_history_that_servers_accept(ws, model):
    model.script([plan("work"), WRITE], Say("Understood."))
    first = ws.start(goal="Write a.txt")
    first.card("plan")
    ws.api.post(f"runs/{first.id}/cancel/", {})
    body = {"conversation": first.conversation, "runbook": runbook(sh("true"), name="Nightly")}
    Run(ws.api, ws.api.post("runs/", body, 202)).completes()
    follow_up(first, "Never mind").completes()
    assert "the run was cancelled" in model.requests[-1].last
    assert "Nightly" in model.requests[-1].last


def test_another_conversation_is_not_in_the_history(ws, model):
    model.script(Say("Paris."), Say("Rome."))
    ws.start(goal="The capital of France?").completes()
    ws.start(goal="The capital of Italy?").completes()
    assert "France" not in model.requests[1].text


@pytest.fixture
def reads(ws, settings):
    """More than the model's context holds."""
    settings.HELIX_MODEL_CONTEXT = 12_000
    for number in range(12):
        ws.write(f"{number}.txt", f"file {number} " * 400)
    return [use("read_file", path=f"{number}.txt") for number in range(12)]


@BOTH_FORMATS
def test_a_compaction_keeps_the_digest_and_adds_the_models_notes(ws, model, reads, ada):
    model.script(*reads[:3], Say("Read."), *reads[3:], Say("Read more."), Say("Yes."))
    model.notes = [Say(f"Note {number}: the bug is in 1.txt") for number in range(9)]
    first = ws.start(goal="Read three, and never touch b.txt").completes()
    second = follow_up(first, "Read the rest").completes()

    last = model.requests[-1]
    assert f"Note {len(model.summaries) - 1}: the bug" in last.text
    assert "never touch b.txt" in last.text
    assert "Read the rest" in last.text
    assert "file 0 file 0" not in last.text
    assert "file 0 file 0" in model.summaries[0].text
    breaks = list(map(extends, model.requests[1:], model.requests)).count(False)
    assert breaks == len(model.summaries)
    assert second.data["usage"]["turns"] == 10
    assert "Note 0: the bug" in ada.get(f"/runs/{second.id}/").text
    follow_up(second, "Are you sure?").completes()
    assert extends(model.requests[-1], last)


def test_the_digest_alone_does_if_the_model_refuses_to_summarize(ws, model, reads):
    model.script(*reads, Say("Read."))
    model.notes = [Fail(400, "No.")] * 9
    ws.start(goal="Read them all").completes()
    assert "read_file 0.txt: succeeded" in model.requests[-1].text


def test_a_fork_of_a_long_history_keeps_its_last_steps_and_the_instructions(ws, model, reads):
    ws.write("AGENTS.md", "Always use tabs.")
    model.script(*reads, Say("The bug is in 11.txt."), Say("Going on."))
    first = ws.start(goal="Find the bug").completes()
    fork = ws.api.post(f"conversations/{first.conversation}/fork/", {}, 201)
    body = {"conversation": fork["id"], "goal": "Mend it"}
    Run(ws.api, ws.api.post("runs/", body, 202)).completes()
    for kept in ("Find the bug", "The bug is in 11.txt.", "Always use tabs."):
        assert kept in model.requests[-1].text


def test_a_file_whose_read_a_compaction_cut_may_not_be_replaced(ws, model, reads):
    model.script(reads, use("write_file", path="0.txt", content="less"), ASK)
    run = ws.start(goal="Shorten 0.txt", autonomy="full")
    run.card("question")
    assert "bytes cut" in model.requests[1].results[0]
    assert ws.read("0.txt") != "less"


def test_a_short_result_leaves_its_room_to_a_long_one(ws, model, reads):
    ws.write("long", "word\n" * 1500)
    ws.write("short", "word\n")
    model.script([use("read_file", path=name) for name in ["long"] * 2 + ["short"] * 8], ASK)
    ws.start(goal="Read").card("question")
    assert 5000 < len(model.requests[1].results[0]) < 10_000


def test_a_message_just_after_a_compaction_does_not_overfill_the_context(ws, model, reads):
    model.script(reads, Fail(400, "Not now."), Say("Read."))
    run = ws.start(goal="Read them all")
    run.card("question")
    run.say("Go on. " * 900).completes()
    assert len(model.requests[2].results) == 12
    assert len(model.requests[2].text) < len(model.requests[1].text) + 2000


def test_a_lock_file_does_not_make_the_critic_expensive(ws, model, sandbox):
    lock = {f"node_modules/p{n}": {"version": "1.0.0", "integrity": "x" * 80} for n in range(900)}
    ws.write("new-lock", json.dumps(lock, indent=2))
    for number in range(5):
        ws.write(f"m{number}.js", f"export const value{number} = {number}\n" * 40)
    model.script(
        *(use("read_file", path=f"m{number}.js") for number in range(5)),
        plan("work"),
        use("shell", command="cp new-lock package-lock.json"),
        WRITE,
        done("work"),
        finish(),
    )
    ws.start(goal="Add the dependency", autonomy="full").completes()
    (critique,) = model.critiques
    assert "created package-lock.json +3602" in critique.text
    assert "+first try" in critique.text
    assert critique.tokens <= sum(each.tokens for each in [*model.requests, critique]) / 5
    assert all(map(extends, model.requests[1:], model.requests))


def test_the_critic_of_a_question_sees_the_edits_that_it_is_about(ws, model):
    ws.write("a.txt", "one\n")
    model.script(use("edit_file", path="a.txt", old="one", new="eleven"), finish(), Say("So."))
    follow_up(ws.start(goal="Edit", autonomy="full").completes(), "Why?").completes()
    assert "eleven" in model.critiques[-1].text


def test_a_package_under_src_is_put_on_the_path_of_the_suggested_test_command(ws, model):
    ws.write("src/shop/__init__.py", "")
    ws.write("tests/test_shop.py", "")
    model.script(finish())
    ws.start(goal="Go").completes()
    assert "PYTHONPATH=src python3 -m unittest" in model.requests[0].text
