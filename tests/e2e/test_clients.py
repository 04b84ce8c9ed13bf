"""The Python client, the LangChain middleware and `helix hook`, against a real server."""

import asyncio
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from helix_operator.client import ApiError, Client
from helix_operator.langchain import HelixMiddleware
from tests.support.api import runbook, sh, step
from tests.support.langchain import Scripted
from tests.support.server import Server, free_port
from tests.support.waiting import until


@pytest.fixture(scope="module")
def helix(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server.sign_in().start()
    server.close()


@pytest.fixture
def ws(helix, folder):
    return helix.api.workspace(folder)


@pytest.fixture
def client(helix):
    with Client(helix.url, helix.token) as opened:
        yield opened


@pytest.fixture
def meanwhile():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def decide(client, choice, **more):
    (card,) = until(client.open_cards)
    return client.decide(card, choice, **more)


def test_the_client_starts_follows_and_decides(client, ws):
    run = client.start(workspace=ws.id, runbook=runbook(step("write_file", path="a", content="a")))
    assert client.wait(run.id).status == "waiting"
    decide(client, "approve")
    assert (client.wait(run.id).status, ws.read("a")) == ("completed", "a")
    with pytest.raises(ApiError, match="no trigger") as refused:
        client.emit("no.such")
    assert refused.value.status == 404
    saved = ws.api.post(f"workspaces/{ws.id}/runbooks/", {"text": runbook(step("list_files"))}, 201)
    ws.api.post(f"workspaces/{ws.id}/triggers/", {"name": "look", "runbook": saved["id"]}, 201)
    assert len({client.emit("look", idempotency_key="once").id for _ in range(2)}) == 1


def test_the_client_sets_agents_up(client, ws):
    made = client.save_agent(ws.id, "reader", tools=["read_file"])
    assert not made.hosted
    assert client.agents(ws.id) == [made]
    with pytest.raises(ApiError, match="Only a hosted agent"):
        client.test_agent(made.id)
    client.remove_agent(made.id)
    assert client.agents(ws.id) == []


def langchain_agent(client, ws, ran, *calls):
    def send_mail(to: str) -> str:
        """Send a mail."""
        return ran.append(to) or "Sent."

    def bash(command: str) -> str:
        """Run a command."""
        return ran.append(command) or "Done."

    replies = [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": "0"}]) for name, args in calls
    ]
    model = Scripted(messages=iter([*replies, "That is all."]), disable_streaming=True)
    return create_agent(
        model,
        [send_mail, bash],
        middleware=[HelixMiddleware(client, ws.id, names={"bash": "shell"})],
    )


@pytest.mark.parametrize("way", ["sync", "async"])
def test_a_langchain_agent_is_approved_edited_and_rejected(client, ws, meanwhile, way):
    ran, asked = [], {"messages": "Write to them"}
    agent = langchain_agent(client, ws, ran, *[("send_mail", {"to": "a"})] * 3)
    working = (
        meanwhile(agent.invoke, asked)
        if way == "sync"
        else meanwhile(asyncio.run, agent.ainvoke(asked))
    )
    card = decide(client, "approve")
    decide(client, "edit", args={"to": "b"})
    decide(client, "reject", comment="Enough")
    told = [message.text for message in working.result(60)["messages"] if message.type == "tool"]
    assert (ran, told[0], "edited" in told[1], "Enough" in told[2]) == (
        ["a", "b"],
        "Sent.",
        True,
        True,
    )
    assert ws.api.all(f"runs/{card.run}/calls/")[0]["observations"][-1]["output"].startswith(
        "Sent."
    )


def agent_that_calls(tool, *middleware, replies=None, **options):
    call = AIMessage("", tool_calls=[{"name": tool.__name__, "args": {}, "id": "0"}])
    model = Scripted(messages=iter(replies or [call, "That is all."]), disable_streaming=True)
    return create_agent(model, [tool], middleware=middleware, **options)


def statuses_in(ws):
    (run,) = ws.api.all(f"runs/?workspace={ws.id}")
    return [call["status"] for call in ws.api.all(f"runs/{run['id']}/calls/")]


@pytest.mark.parametrize("way", ["sync", "async"])
def test_each_of_langchains_retries_is_judged(client, ws, way):
    rule, attempts = ws.rule("allow", "fetch"), []

    def fetch() -> str:
        """Fetch it."""
        attempts.append("made")
        if len(attempts) == 2:
            ws.api.delete(f"rules/{rule['id']}/")
            ws.rule("deny", "fetch")
        raise ConnectionError

    retries = ToolRetryMiddleware(max_retries=5, initial_delay=0, jitter=False)
    agent = agent_that_calls(fetch, retries, HelixMiddleware(client, ws.id))
    asked = {"messages": "Go"}
    told = agent.invoke(asked) if way == "sync" else asyncio.run(agent.ainvoke(asked))
    assert len(attempts) == 2
    assert told["messages"][2].text.startswith("Not run.")
    assert statuses_in(ws) == ["failed", "failed", "denied"]


def test_an_interrupted_tool_is_judged_again_and_a_success_is_not_repeated(client, ws):
    ws.rule("allow", "send")
    saver, config, sent = InMemorySaver(), {"configurable": {"thread_id": "t"}}, []

    def send() -> str:
        """Send it."""
        sent.append(interrupt("To whom?"))
        return "Sent."

    def anew(replies=None):  # as another process would make it
        gate = HelixMiddleware(client, ws.id)
        return agent_that_calls(send, gate, replies=replies, checkpointer=saver)

    paused = anew()
    paused.invoke({"messages": "Go"}, config)
    before_the_tool = paused.get_state(config).config
    assert anew(["Done."]).invoke(Command(resume="Bo"), config)["messages"][2].text == "Sent."
    assert statuses_in(ws) == ["in_doubt", "succeeded"]
    replayed = anew(["Done."]).invoke(None, before_the_tool)
    assert "has already succeeded" in replayed["messages"][2].text
    assert sent == ["Bo"]


def shell_result(exit_code):
    return ToolMessage("Ran.", tool_call_id="0", artifact={"exit_code": exit_code})


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ("FAILED (failures=1)", "in_doubt"),
        (shell_result(None), "in_doubt"),
        (shell_result(0), "succeeded"),
        (shell_result(1), "failed"),
        (Command(update={"messages": [shell_result(1)]}), "failed"),
    ],
)
def test_a_langchain_command_succeeds_only_with_its_exit_code(client, ws, result, status):
    def bash(command: str):
        """Run a command."""
        return result

    asks = AIMessage("", tool_calls=[{"name": "bash", "args": {"command": "ls"}, "id": "0"}])
    model = Scripted(messages=iter([asks, "That is all."]), disable_streaming=True)
    gate = HelixMiddleware(client, ws.id, names={"bash": "shell"})
    create_agent(model, [bash], middleware=[gate]).invoke({"messages": "Go"})
    (run,) = ws.api.all(f"runs/?workspace={ws.id}")
    assert ws.api.all(f"runs/{run['id']}/calls/")[0]["status"] == status


def hook(helix, ws, tool, given, *options, expect=0, env=None, **more):
    payload = {"session_id": "s", "cwd": str(ws.root), "tool_name": tool, "tool_input": given}
    payload |= {"tool_use_id": json.dumps(given), "hook_event_name": "PreToolUse", **more}
    settings = {**helix.env, "HELIX_TOKEN": helix.token, **(env or {})}
    return helix.helix(
        "hook", *options, expect=expect, stdin=None, input=json.dumps(payload), env=settings
    )


def test_one_rule_gives_one_verdict_to_a_run_an_agent_and_the_hook(helix, client, ws):
    rule, command, ran = ws.rule("deny", prefix="git push"), "cd . && git push origin main", []
    native = ws.run(sh(command)).rests("failed").output
    told = langchain_agent(client, ws, ran, ("bash", {"command": command})).invoke(
        {"messages": "Go"}
    )
    blocked = hook(helix, ws, "Bash", {"command": command}, expect=2).stderr
    assert (rule["description"] in native, ran) == (True, [])
    assert native in told["messages"][2].text
    assert native in blocked


def test_the_hook_allows_in_each_agents_way(helix, ws):
    said = json.loads(hook(helix, ws, "Read", {"file_path": f"{ws.root}/a.py"}).stdout)[
        "hookSpecificOutput"
    ]
    assert (said["hookEventName"], said["permissionDecision"]) == ("PreToolUse", "allow")
    assert (
        hook(helix, ws, "Bash", {"command": ["bash", "-lc", "ls"]}, "--agent", "codex").stdout == ""
    )
    hook(
        helix,
        ws,
        "Read",
        {"file_path": f"{ws.root}/a.py"},
        hook_event_name="PostToolUse",
        tool_response="print()",
    )
    (run,) = ws.api.all(f"runs/?workspace={ws.id}")
    assert "print()" in str(ws.api.all(f"runs/{run['id']}/calls/")[0]["observations"])


def test_the_hook_records_a_failure_with_its_error_and_ignores_a_to_do_list(helix, ws):
    assert hook(helix, ws, "TodoWrite", {"todos": []}).stdout == ""
    call = ("Bash", {"command": "ls missing"})
    hook(helix, ws, *call)
    hook(helix, ws, *call, hook_event_name="PostToolUseFailure", error="Exit code 2")
    (run,) = ws.api.all(f"runs/?workspace={ws.id}")
    (made,) = ws.api.all(f"runs/{run['id']}/calls/")
    assert made["status"] == "failed"
    assert made["observations"][-1]["output"].startswith("Exit code 2")


def test_a_check_that_the_hook_saw_only_as_text_is_no_evidence(helix, ws):
    check = {"command": "grep -q good app"}
    terms = {"evidence": [{"name": "tests", "check": check["command"]}]}
    ws.rule("allow", prefix="cp app live", promotion=terms)
    hook(helix, ws, "Bash", check, turn_id="1")
    hook(helix, ws, "Bash", check, turn_id="1", hook_event_name="PostToolUse", tool_response="No")
    blocked = hook(helix, ws, "Bash", {"command": "cp app live"}, turn_id="1", expect=2)
    assert "no fresh evidence" in blocked.stderr


def test_the_hook_passes_an_edit_on(helix, client, ws, meanwhile):
    given = {"file_path": f"{ws.root}/a.py", "old_string": "a", "new_string": "b"}
    working = meanwhile(hook, helix, ws, "Edit", given)
    decide(client, "edit", args={"path": given["file_path"], "old": "a", "new": "c"})
    assert json.loads(working.result(60).stdout)["hookSpecificOutput"]["updatedInput"] == {
        **given,
        "new_string": "c",
    }


def test_the_hook_blocks_when_nobody_answers(helix, client, ws):
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Delete File: b.py\n*** End Patch"
    assert (
        "Nobody answered"
        in hook(helix, ws, "apply_patch", {"command": patch}, "--timeout", "1", expect=2).stderr
    )
    card = ws.api.all("approvals/")[-1]
    assert (card["risk"], card["status"], card["detail"]["paths"]) == (
        "destructive",
        "cancelled",
        ["a.py", "b.py"],
    )


def test_the_hook_blocks_whatever_goes_wrong(helix, ws):
    listing = ("Bash", {"command": "ls"})
    hook(helix, ws, *listing, expect=2, env={"HELIX_URL": f"http://127.0.0.1:{free_port()}"})
    hook(helix, ws, *listing, expect=2, env={"HELIX_TOKEN": "wrong"})
    hook(helix, ws, *listing, expect=2, session_id=None)
    helix.helix("hook", expect=2, stdin=None, input="not JSON")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = {"HELIX_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        assert "in time" in hook(helix, ws, *listing, "--timeout", "0", expect=2, env=url).stderr


def test_the_printed_settings_work_and_their_token_decides_nothing(helix, ws, tmp_path):
    (home := tmp_path / "home").mkdir()
    printed = helix.helix(
        "hook", "--settings", env={**helix.env, "HELIX_TOKEN": helix.token, "HOME": str(home)}
    )
    assert all(limit in printed.stderr for limit in ("/hooks", "workdir", "write_stdin"))
    (entry,) = json.loads(printed.stdout)["hooks"]["PreToolUse"]
    line = entry["hooks"][0]["command"]
    payload = {
        "session_id": "s",
        "tool_use_id": "1",
        "cwd": str(ws.root),
        "tool_name": "Glob",
        "tool_input": {},
    }
    done = subprocess.run(
        line,
        shell=True,
        input=json.dumps(payload),
        env={"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert ('"allow"' in done.stdout, list(home.iterdir())) == (True, [])
    run = ws.run(step("write_file", path="a", content="a"))
    run.card()
    with (
        Client(helix.url, line.split()[1].removeprefix("HELIX_TOKEN=")) as limited,
        pytest.raises(ApiError, match="scope start"),
    ):
        limited.decide(limited.open_cards(run.id)[0], "approve")
    run.do("cancel")
