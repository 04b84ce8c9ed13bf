"""What model servers really send.

The scripted server refuses a history that a real one would, and any refusal fails the test.
"""

import itertools
import json
import os

import pytest
from django.utils import timezone

from runs.data import storage
from runs.engine.planning import model_requests
from runs.models import Call, Run, Turn
from tests.support.api import AT_REST
from tests.support.model import (
    Fail,
    Say,
    Unencoded,
    Use,
    check_anthropic,
    check_openai,
    done,
    finish,
    plan,
    use,
)
from tests.support.model_scripts import BOTH_FORMATS
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")
ASK = use("helix_ask", question="What now?")
LIST = json.dumps({"name": "list_files", "arguments": {}})


def reading(ws, count, size=1500):
    for number in range(count):
        ws.write(f"notes/{number}", f"note {number} " + "word " * (size // 5))
    return [use("read_file", path=f"notes/{number}") for number in range(count)]


def test_the_scripted_server_refuses_a_call_without_its_result():
    call = {"id": "a", "function": {"name": "t", "arguments": "{}"}}
    user = {"role": "user", "content": "hi"}
    assert check_openai({"messages": [user, {"role": "assistant", "tool_calls": [call]}, user]})
    block = {"type": "tool_use", "id": "a", "name": "t"}
    assert check_anthropic({"messages": [user, {"role": "assistant", "content": [block]}, user]})


@BOTH_FORMATS
def test_every_call_has_one_result_after_reject_edit_and_crash(idle_ws, model, start_driver):
    three = [use("write_file", path=name, content="x") for name in "abc"]
    slow = use("shell", command="test -e /tmp/once || { touch /tmp/once; sleep 600; }")
    model.script(plan("work"), three, [slow, use("list_files")], Say(""), ASK)
    first = start_driver()
    run = idle_ws.start(goal="Go").choose("edit", args={"path": "z", "content": "x"})
    run.choose("revise", comment="No more")
    until((storage.scratch_folder(run.id) / "tmp" / "once").exists)
    first.stop()
    start_driver()
    run.card("question")
    assert len(model.requests[-1].results) == 6


@BOTH_FORMATS
def test_a_tiny_context_keeps_goal_guidance_rejections_and_tasks(ws, model, settings):
    settings.HELIX_MODEL_CONTEXT = 4500
    model.script(plan("first", "second"), [use("list_files"), done("first")])
    model.script(use("shell", command="touch forbidden"), ASK, *reading(ws, 12), ASK)
    run = ws.start(goal="Catalogue the notes").choose("revise", comment="Touch nothing")
    run.choose("answer", "question", comment="Use British spelling").card("question")
    last = model.requests[-1]
    assert len(last.results) < 5
    for part in (
        "Catalogue the notes",
        "British",
        "touch forbidden",
        "Touch nothing",
        "first (completed)",
        "second (in_progress)",
    ):
        assert part in last.text
    assert max(request.tokens for request in model.requests) <= 4500


def test_500_turns_fit_8000_tokens_with_a_stable_prefix(ws, model, settings):
    settings.HELIX_MODEL_CONTEXT = 8000
    ws.write("huge", "長い行 " * 100_000)
    model.script(*reading(ws, 498, size=400), use("read_file", path="huge"), finish())
    run = ws.start(goal="Read it all", budget={"turns": 500, "tool_calls": 500}).completes(150)
    assert run.data["usage"]["turns"] == Turn.objects.filter(compaction__isnull=True).count() == 500
    assert max(len(r.text.encode()) for r in model.requests + model.critiques) / 3 <= 8000
    sent = [request.body["messages"] for request in model.requests]
    extended = sum(new[: len(old)] == old for old, new in itertools.pairwise(sent))
    assert extended == 499 - Turn.objects.filter(compaction__isnull=False).count() > 400


def test_a_server_that_finds_the_request_too_long_is_sent_less(ws, model):
    script = iter([*reading(ws, 20), finish()])
    too_long = Fail(400, "This model's maximum context length is 6000 tokens.")
    model.otherwise = lambda request: too_long if request.tokens > 6000 else next(script)
    assert ws.start(goal="Read").completes().cards == []


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (LIST, True),
        (f"```json\n{LIST}\n```", True),
        (f"<tool_call>\n{LIST}\n</tool_call>\n", True),
        ('{"type": "function", "function": {"name": "list_files", "arguments": "{}"}}', True),
        (f"You could send {LIST} to see them.", False),
        (f"For example:\n```json\n{LIST}\n```", False),
        ('{"name": "Ada", "arguments": {}}', False),
    ],
)
def test_a_reply_that_is_wholly_one_call_is_recovered(ws, model, text, runs):
    model.script(Say(text), finish())
    assert ws.start(goal="Go").completes().statuses == (["succeeded"] if runs else [])


def test_a_recovered_call_is_gated_as_usual(ws, model):
    ws.write("x", "a person's file")
    model.script(plan("work"), Say('{"name": "shell", "parameters": {"command": "rm -r x"}}'))
    assert ws.start(goal="Go", autonomy="full").card()["risk"] == "destructive"


def test_arguments_and_ids_are_accepted_where_they_are_clear(ws, model):
    calls = [
        Use("list_files", "", ""),
        Use("list_files", "{}", "same"),
        Use("list_files", "null", "same"),
    ]
    model.script(calls, Use("search", Unencoded(pattern="x"), "same"), finish())
    assert ws.start(goal="Go").completes().statuses == ["succeeded"] * 4


@BOTH_FORMATS
def test_what_is_not_clear_goes_back_a_bounded_number_of_times(ws, model):
    model.script(
        Use("read_file", "{path: a}"), Use("read_file", "[]"), use("read file!"), use("read_file")
    )
    model.otherwise = Use("read_file", "{,}")
    ws.start(goal="Go").card("stuck")
    said = [request.last for request in model.requests[1:5]]
    for text, part in zip(
        said, ["not valid JSON", "JSON object", "no tool named", "path: is required"], strict=True
    ):
        assert part in text


def test_reasoning_with_a_lone_closing_tag_is_folded_and_never_run(ws, model, client):
    model.script(
        Say(f"Maybe <tool_call>{LIST}</tool_call></think>No need."), Say(f"<think>{LIST}"), finish()
    )
    run = ws.start(goal="Go").completes()
    assert run.calls == []
    assert next((turn.text, turn.reasoning[:5]) for turn in Turn.objects.order_by("seq")) == (
        "No need.",
        "Maybe",
    )
    client.force_login(ws.api.user)
    assert '<details class="reasoning">' in client.get(f"/runs/{run.id}/").text


@BOTH_FORMATS
def test_arguments_that_were_cut_off_are_never_run(ws, model):
    cut = Say(calls=[Use("write_file", '{"path": "a", "content": "half of it')], cut_off=True)
    model.script(plan("work"), cut, ASK)
    ws.start(goal="Go", autonomy="full").card("question")
    assert "Send less" in model.requests[2].last
    assert not (ws / "a").exists()


def test_without_usage_tokens_are_estimated_marked_and_counted(ws, model):
    model.script(Say(calls=[ASK], usage=None))
    run = ws.start(goal="Go")
    run.card("question")
    assert run.data["usage"]["tokens"] == pytest.approx(model.requests[0].tokens, rel=0.3)
    assert "estimated" in run.data["warnings"][0]


@pytest.mark.parametrize(
    "body",
    [b'data: {"id": "c", "choices": null}\n\ndata: [DONE]\n\n', b'{"choices": null}', b"<html>"],
)
def test_an_answer_without_choices_is_a_readable_error(ws, model, body):
    model.script(Fail(200, raw=body), finish())
    reasons = [event["data"].get("reason", "") for event in ws.start(goal="Go").completes().events]
    assert any(
        "The model openai:scripted" in reason and "no usable answer" in reason for reason in reasons
    )


def test_a_server_that_reads_only_a_part_gets_a_warning(ws, model):
    model.script(*reading(ws, 1, size=20_000), Say(calls=[finish()], usage=(2048, 20)))
    (warning,) = [w for w in ws.start(goal="Go").completes().data["warnings"] if "context" in w]
    assert "OLLAMA_CONTEXT_LENGTH" in warning


@pytest.mark.parametrize("model", ["anthropic"], indirect=True)
def test_signed_reasoning_survives_a_pause_and_a_restart(idle_ws, model, start_driver):
    model.script(Say(calls=[ASK], reasoning="Hmm.", signature="sig/123=="), finish())
    first = start_driver()
    run = idle_ws.start(goal="Go")
    run.card("question")
    run.do("pause")
    first.stop()
    start_driver()
    run.say("Go on").completes()
    block = model.requests[1].body["messages"][1]["content"][0]
    assert (block["type"], block["thinking"], block["signature"]) == (
        "thinking",
        "Hmm.",
        "sig/123==",
    )
    assert run.data["usage"]["cost_usd"] > 0


@BOTH_FORMATS
def test_a_rate_limit_is_slept_through_for_as_long_as_the_server_says(ws, model):
    model.script(Fail(429, headers={"Retry-After": 3000}))
    run = ws.start(goal="Go").reaches("sleeping")
    assert 2900 < (Run.objects.get().wake_at - timezone.now()).total_seconds() <= 3000
    model.script(finish())
    Run.objects.update(wake_at=timezone.now())
    assert run.completes().cards == []


@BOTH_FORMATS
@pytest.mark.parametrize(
    ("failure", "requests", "said"),
    [
        (Fail(503), 21, "503"),
        (Fail(401, "bad scripted-key"), 1, "API key"),
    ],
)
def test_an_outage_or_a_wrong_key_is_a_resumable_stop(
    ws, model, failure, requests, said, monkeypatch
):
    monkeypatch.setattr(model_requests, "_LONGEST_SLEEP_SECONDS", 0)
    model.script(use("list_files")).otherwise = failure
    run = ws.start(goal="Go")
    (reason,) = run.card("question")["reasons"]
    assert (said in reason, "scripted-key" in reason, len(model.requests)) == (
        True,
        False,
        1 + requests,
    )
    model.script(finish())
    run.say("Try again").completes()
    assert len(model.requests[-1].results) == 1


@pytest.mark.timeout(3600)
@pytest.mark.skipif("LIVE_MODEL" not in os.environ, reason="Set LIVE_MODEL to try a real endpoint.")
def test_a_real_model_gets_a_plan_onto_a_card_and_ends_honestly(ws, settings):
    settings.HELIX_MODEL = os.environ["LIVE_MODEL"]
    settings.HELIX_MODEL_BASE_URL = os.environ.get("LIVE_MODEL_BASE_URL", "")
    settings.HELIX_MODEL_API_KEY = os.environ.get("LIVE_MODEL_API_KEY", "")
    settings.HELIX_MODEL_CONTEXT = int(os.environ.get("LIVE_MODEL_CONTEXT", 8000))
    run = ws.start(
        goal="Create a file hello.txt that contains the word hello.", budget={"turns": 6}
    )
    while until(lambda: (s := run.status) in AT_REST and s, timeout=1800) == "waiting":
        card = run.cards[-1]
        harmless = card["kind"] in ("plan", "call") and card["risk"] in ("safe", "write")
        if card["tool"] == "helix_ask":
            run.decide(card, "answer", comment="Go on.")
        elif harmless or "revise" not in card["choices"]:
            run.decide(card, "approve" if harmless else "stop")
        else:
            run.decide(card, "revise", comment="Change nothing but hello.txt.")
    print(list(Call.objects.order_by("number").values_list("tool", "args", "status")), run.story())
    assert "plan" in [card["kind"] for card in run.cards]
    assert run.data["usage"]["turns"] <= 6
    assert run.status != "completed" or "hello" in ws.read("hello.txt").lower()


def test_several_large_results_are_cut_to_fit_and_not_lost(ws, model, settings):
    settings.HELIX_MODEL_CONTEXT = 8000
    goal = "Read. " * 350 + "Never touch the cellar. " + "Read. " * 350
    model.script(reading(ws, 6, size=5000), finish())
    ws.start(goal=goal).completes()
    assert [f"note {n} " in text for n, text in enumerate(model.requests[1].results)] == [True] * 6
    assert all("cellar" in request.text for request in model.requests + model.critiques)
    assert max(len(request.text) for request in model.requests) / 3 <= 8000


def test_a_rate_limit_that_speaks_of_tokens_is_no_full_context(ws, model):
    model.script(Fail(429, "Too many tokens, please wait", {"Retry-After": 0}), finish())
    ws.start(goal="Go").completes()
    assert model.requests[0].body == model.requests[1].body


def test_an_answer_that_was_cut_off_fails_its_step(ws, model):
    model.script(Say("Half of the no", cut_off=True))
    assert (
        "not a whole answer"
        in ws.run({"prompt": "Write"}).rests("failed").data["result"]["summary"]
    )


def test_deeply_nested_arguments_go_back_to_the_model(ws, model):
    model.script(Use("read_file", '{"path": ' + "[" * 600 + "]" * 600 + "}"), ASK)
    ws.start(goal="Go").card("question")
    assert "nested more than" in model.requests[1].last
