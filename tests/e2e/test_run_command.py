"""`helix run` against a real server, with and without a real terminal."""

import json
import os
import pty
import re
import select
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from helix_operator.client import Client
from tests.support import hosted
from tests.support.api import Run, runbook, sh, step
from tests.support.drafts import work
from tests.support.model import Model, Say, finish, use
from tests.support.server import HELIX, Server, free_port
from tests.support.waiting import until

WRITE = step("write_file", path="a.txt", content="one\n")


class Terminal:
    """The command on a pty that is its controlling terminal, so that Ctrl-C is a signal."""

    TAKE = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"

    def __init__(self, arguments, env):
        self.keys, theirs = pty.openpty()
        command = [sys.executable, "-c", self.TAKE, HELIX, "run", *arguments]
        self.process = subprocess.Popen(command, stdin=theirs, env={**env, "TERM": "xterm"})
        os.close(theirs)
        self.raw, self.place = b"", 0

    @property
    def text(self):
        with suppress(OSError):  # the other end is closed
            while select.select([self.keys], [], [], 0)[0] and (more := os.read(self.keys, 65536)):
                self.raw += more
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self.raw.decode(errors="replace"))

    def shows(self, text):
        until(lambda: text in self.text[self.place :], lambda: f"{text!r} in:\n{self.text}", 60)
        self.place = self.text.index(text, self.place) + len(text)
        return self

    def answer(self, prompt, keys, end="\n"):
        self.shows(prompt)
        os.write(self.keys, (keys + end).encode())
        return self

    def exits(self, code):
        until(lambda: self.text and self.process.poll() is not None, lambda: self.text, 60)
        assert self.process.returncode == code, self.text

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Model().running() as model:
        settings = {"HELIX_MODEL": "openai:scripted", "HELIX_MODEL_BASE_URL": f"{model.url}/v1"}
        server = Server(tmp_path_factory.mktemp("server"), **settings)
        server.model = model
        try:
            yield server.sign_in().start()
        finally:
            server.close()


class Person:
    """Someone with a workspace and a token, on a machine that has no data folder."""

    def __init__(self, server, folder, cleanup):
        self.server, self.cleanup, self.scratch = server, cleanup, folder.parent
        self.ws = server.api.workspace(folder, name=self.scratch.name)
        self.env = {**server.env, "HELIX_HOME": str(self.scratch / "none")}
        self.env |= {"HELIX_URL": server.url, "HELIX_TOKEN": server.token}

    def book(self, *steps, encoding="utf-8", **fields):
        path = self.scratch / "book.yaml"
        path.write_text(runbook(*steps, **fields), encoding=encoding, newline="\r\n")
        return f"--runbook={path}"

    def run(self, *arguments, expect=0, cwd=None):
        options = {"expect": expect, "env": self.env, "cwd": cwd or self.ws.root}
        return self.server.helix("run", *arguments, **options)

    def terminal(self, *arguments):
        terminal = Terminal([*arguments, "--workspace", self.ws.id], self.env)
        self.cleanup.callback(terminal.close)
        return terminal

    def at_a_call(self, *steps):
        return self.terminal(self.book(*steps)).shows("Review the plan").answer("Choice: ", "s")

    @property
    def only_run(self):
        (data,) = self.server.api.all(f"runs/?workspace={self.ws.id}")
        return Run(self.server.api, data)


@pytest.fixture
def ada(shared, folder):
    shared.model.replies.clear()
    with ExitStack() as cleanup:
        yield Person(shared, folder, cleanup)


def test_json_is_the_run_and_nothing_else_and_django_is_not_needed(ada):
    stamp = step("write_file", path="VERSION", content="${{ inputs.version }}")
    book = ada.book(stamp, inputs={"version": {"type": "string"}}, encoding="utf-16")
    ada.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = ada.run(book, "--input", "version=a=1", "--autonomy", "full", "--json")
    url = f"{ada.server.url}/runs/{ada.only_run.id}/"
    assert json.loads(done.stdout) == {**ada.only_run.data, "url": url, "approval": None}
    assert ada.ws.read("VERSION") == "a=1"
    assert "write_file  VERSION  ok" in done.stderr
    assert not re.search(r"\| +django", done.stderr)
    assert not (ada.scratch / "none").exists()


def test_a_failed_run_exits_1(ada):
    assert "Run failed" in ada.run(ada.book(step("read_file", path="missing")), expect=1).stdout


def test_without_a_terminal_a_card_is_printed_and_left(ada):
    done = ada.run(ada.book(WRITE), "--json", expect=3)
    report = json.loads(done.stdout)
    assert (report["status"], report["approval"]) == ("waiting", ada.only_run.card("plan"))
    assert "path: a.txt" in done.stderr
    assert done.stderr.endswith(f"at {report['url']}\n")
    assert "\x1b" not in done.stderr


def test_a_workspace_is_found_by_name_or_folder_or_else_listed(ada):
    book = ada.book(step("list_files"))
    (other := ada.scratch / "other").mkdir()
    ada.server.api.workspace(other)
    for wanted in (ada.scratch.name, "project"):
        done = ada.run(book, "--json", "--workspace", wanted, cwd=ada.scratch)
        assert json.loads(done.stdout)["workspace"] == ada.ws.id
    for arguments in ([], ["--workspace", "nowhere"]):
        assert ada.ws.id in ada.run(book, *arguments, cwd=ada.scratch, expect=2).stderr


def test_a_new_folder_is_offered_on_a_terminal_and_explained_elsewhere(ada):
    book = ada.book(step("list_files"))
    (new := ada.scratch / "new").mkdir()
    assert f"To add {new}, run this" in ada.run(book, "--workspace", str(new), expect=2).stderr
    terminal = Terminal([book, "--workspace", str(new)], ada.env)
    ada.cleanup.callback(terminal.close)
    terminal.answer("Add it as one", "y").exits(0)
    assert str(new) in [each["path"] for each in ada.server.api.all("workspaces/")]


def test_continue_goes_on_with_the_last_conversation(ada):
    assert "Leave out --continue" in ada.run("--continue", "More", expect=2).stderr
    ada.server.model.script(finish(), use("helix_ask", question="Which?"), finish("Teal it is."))
    first = json.loads(ada.run("Begin", "--json").stdout)
    choice = ["--model", "openai:scripted", "--effort", "low"]
    second = json.loads(ada.run("--continue", "Paint", *choice, "--json", expect=3).stdout)
    assert second["conversation"] == first["conversation"]
    assert ada.server.api.get(f"conversations/{first['conversation']}/")["effort"] == "low"
    assert "Teal it is." in ada.run("--continue", "Teal").stdout
    assert len(ada.server.api.all(f"runs/?workspace={ada.ws.id}")) == 2


def test_an_agent_is_chosen_and_continue_keeps_it(ada):
    agent = {"name": "reader", "instructions": "Only read."}
    ada.server.api.post(f"workspaces/{ada.ws.id}/agents/", agent, 201)
    assert "Did you mean" in ada.run("Go", "--agent", "raeder", expect=2).stderr
    ada.server.model.script(finish(), finish())
    assert json.loads(ada.run("Go", "--agent", "reader", "--json").stdout)["agent"] == "reader"
    assert json.loads(ada.run("--continue", "More", "--json").stdout)["agent"] == "reader"


def test_a_hosted_agent_gets_a_draft_and_continue_keeps_it(ada, sandbox):
    hosted.add_agent(ada.ws, [hosted.say("Looked.")], [hosted.say("Looked again.")])
    refused = ada.run("Go", "--agent", "own", "--autonomy", "advisory", expect=2)
    assert "cannot promise that for a hosted agent" in refused.stderr
    first = json.loads(ada.run("Go", "--agent", "own", "--json").stdout)
    second = json.loads(ada.run("--continue", "More", "--json").stdout)
    assert first["draft"]
    assert second["planner"] == "hosted"
    assert second["conversation"] == first["conversation"]


def test_bad_input_exits_2(ada):
    book = ada.book(WRITE)
    for arguments in ([], ["goal", book], [book, "--input", "bare"], ["goal", "--input", "a=b"]):
        ada.run(*arguments, expect=2)
    assert "'a' is not an input" in ada.run(book, "--input", "a=b", expect=2).stderr


@pytest.mark.parametrize("name", ["HELIX_TOKEN", "HELIX_URL"])
def test_a_wrong_setting_is_named_in_one_line(ada, name):
    ada.env[name] = "wrong" if name == "HELIX_TOKEN" else f"http://127.0.0.1:{free_port()}"
    done = ada.run("goal", "--json", expect=1)
    (said,) = done.stderr.splitlines()
    assert name in said
    assert not done.stdout


def test_the_data_folder_may_give_the_address_and_the_token(ada):
    (home := ada.scratch / "none").mkdir()
    (home / "address").write_text(ada.env.pop("HELIX_URL"))
    (home / "helix.env").write_text(f"HELIX_TOKEN={ada.env.pop('HELIX_TOKEN')}\n")
    ada.run(ada.book(step("list_files")))


def test_a_diff_is_coloured_and_its_text_stays_text(ada):
    content = "[red]x[/red] :smile: \x1b]0;title\x07 \u202e\u200b\n"
    terminal = ada.at_a_call(step("write_file", path="a.txt", content=content))
    terminal.shows(r"+[red]x[/red] :smile: \x1b]0;title\x07 \u202e\u200b")
    terminal.answer("Choice: ", "").answer("Choice: ", "a").shows("[x] t1").exits(0)
    assert b"\x1b[32m+[red]" in terminal.raw
    assert b"\x1b]" not in terminal.raw
    assert ada.ws.read("a.txt") == content


def test_a_destructive_call_needs_the_word(ada, sandbox):
    precious = ada.ws.write("precious", "data")
    terminal = ada.at_a_call(sh("rm precious")).shows("deleted precious")
    terminal.answer("Choice: ", "a").answer("Type destroy to go on: ", "y").shows("Not approved")
    assert precious.exists()
    terminal.answer("Choice: ", "a").answer("to go on: ", "destroy").exits(0)
    assert not precious.exists()


def test_an_edit_is_typed_or_made_in_the_editor(ada):
    ada.env["VISUAL"] = "sed -i s/one/two/"
    terminal = ada.at_a_call(WRITE).answer("Choice: ", "e")
    terminal.answer("New path: ", "b.txt").answer("New content: ", "/edit").exits(0)
    assert ada.ws.read("b.txt") == "two\n"


def test_a_card_decided_elsewhere_says_by_whom(ada):
    terminal = ada.at_a_call(WRITE).shows("+one")
    ada.only_run.approve()
    terminal.answer("Choice: ", "r").shows("already decided: ada chose approve").exits(0)


def test_a_rejection_asks_how_to_go_on(ada):
    terminal = ada.at_a_call(WRITE)
    for reply in ("Once more", "", "/stop"):
        terminal.answer("Choice: ", "r").answer("Message: ", reply)
    terminal.shows("Run cancelled").exits(1)
    assert "ada: Once more" in terminal.text


def test_a_spent_budget_asks_for_the_new_total(ada):
    ada.ws.set(budget={"tool_calls": 1})
    terminal = ada.terminal(ada.book(step("list_files"), step("list_files")))
    terminal.answer("Choice: ", "e").answer("tool_calls (1 used) [2]: ", "1")
    terminal.answer("[2]: ", "7").exits(0)
    assert ada.only_run.data["budget"]["tool_calls"] == 7


def test_a_childs_question_is_asked(ada):
    ada.server.api.post(f"workspaces/{ada.ws.id}/agents/", {"name": "scout"}, 201)
    delegate = use("helix_delegate", jobs=[{"agent": "scout", "goal": "Look"}])
    question = Say("I wonder.", [use("helix_ask", question="Which colour?")])
    model = ada.server.model.script(
        Say("Off we go.", [delegate]), question, finish(), finish("Fin")
    )
    terminal = ada.terminal("Paint").shows("Off we go.").shows("[scout] | I wonder.")
    terminal.shows("Which colour?").answer("Choice: ", "a").answer("Your answer: ", "Teal")
    terminal.shows("Fin").exits(0)
    assert "Teal" in model.requests[-2].text


def test_end_of_input_leaves_the_card_open(ada):
    terminal = ada.terminal(ada.book(WRITE)).answer("Choice: ", "\x04", end="")
    terminal.shows(f"left going: {ada.server.url}/runs/{ada.only_run.id}/").exits(3)
    assert ada.only_run.status == "waiting"


def test_ctrl_c_leaves_the_run_going(ada):
    terminal = ada.terminal(ada.book(step("wait", seconds=600)))
    terminal.answer("[>] t1", "\x03", end="").shows("left going").exits(130)
    ada.only_run.reaches("sleeping")


def test_a_restart_of_the_server_is_sat_out_and_doubles_nothing(ada):
    terminal = ada.terminal(ada.book(step("list_files"), step("wait", seconds=600)))
    terminal.shows("[>] t2")
    ada.server.kill()
    try:
        terminal.shows("Trying again")
    finally:
        ada.server.start()
    terminal.shows("answers again")
    ada.only_run.do("cancel")
    terminal.exits(1)
    assert terminal.text.count("Task completed: t1") == 1


def test_a_draft_is_reviewed_in_the_terminal_and_then_applied(ada, sandbox):
    ada.server.model.script(work("echo one > a.txt", check="test -e a.txt"))
    terminal = ada.terminal("Write a file", "--draft", "--autonomy=full")
    terminal.shows("Review the draft").shows("+one").shows("test -e a.txt  passed on these files")
    assert not (ada.ws / "a.txt").exists()
    terminal.answer("Choice: ", "a").shows("The draft was applied to the folder.").exits(0)
    assert ada.ws.read("a.txt") == "one\n"


def test_a_runbooks_draft_is_revised_by_a_model_and_put_on_a_named_branch(ada, sandbox, git):
    git("commit", "--allow-empty", "-m", "First")
    ada.server.model.script(work("echo two > a.txt; git add a.txt; git commit -qm Two"))
    terminal = ada.terminal(ada.book(WRITE), "--draft", "--autonomy=full")
    terminal.answer("Choice: ", "v").answer("What should change: ", "Say two")
    terminal.shows("+two").shows("Commit ").answer("Choice: ", "b").answer("Name of", "a..b")
    terminal.answer("Choice: ", "b").answer("Name of", "two").shows("on the branch two").exits(0)
    assert not (ada.ws / "a.txt").exists()


def test_a_draft_becomes_a_pull_request_whose_link_is_printed(ada, sandbox, git, gitea):
    remote = gitea.add_repository()
    git("remote", "add", "origin", remote.url)
    remote.pull_into(git)
    git("commit", "--allow-empty", "-m", "Not pushed yet")
    ada.ws.connect(**gitea.connection())
    terminal = ada.terminal(ada.book(WRITE), "--draft", "--autonomy=full")
    terminal.shows("It also publishes the folder's commit").answer("Choice: ", "p")
    terminal.answer("Branch to push", "").shows(f"{remote.name}/pulls/1").exits(0)


def test_discarding_a_draft_in_the_terminal_asks_first(ada, sandbox):
    terminal = ada.terminal(ada.book(WRITE), "--draft", "--autonomy=full")
    terminal.answer("Choice: ", "d").answer("[y/N]: ", "")
    terminal.answer("Choice: ", "d").answer("[y/N]: ", "y").shows("was discarded").exits(1)


def test_without_a_terminal_a_review_is_printed_and_left_waiting(ada, sandbox):
    printed = ada.run(ada.book(WRITE), "--draft", "--autonomy=full", expect=3).stdout
    assert "+one" in printed
    assert "Decide (approve" in printed


def test_a_call_that_leaves_a_draft_shows_the_unreviewed_changes(ada, sandbox):
    ada.server.model.script(work("echo one > a.txt", "git push origin main"))
    assert "+one" in ada.run("Push", "--draft", "--autonomy=full", expect=3).stdout


def test_the_client_reads_forks_reviews_and_discards_the_draft_of_a_failed_run(ada, sandbox):
    printed = ada.run(ada.book(WRITE, sh("exit 1")), "--draft", "--autonomy=full", expect=1).stdout
    assert "The draft is still open." in printed
    conversation = ada.only_run.conversation
    with Client(ada.server.url, ada.server.token) as client:
        assert [change.path for change in client.get_draft(conversation).changes] == ["a.txt"]
        assert b"+one" in client.get_patch(conversation)
        fork = client.fork(conversation)
        client.discard_draft(conversation)
        assert conversation not in [draft.conversation for draft in client.open_drafts()]
        run = client.wait(client.ask_for_review(fork.id).id)
        client.decide(client.open_cards(run.id)[0], "approve", paths=["a.txt"])
        assert client.wait(run.id).status == "completed"
    assert ada.ws.read("a.txt") == "one\n"


def test_piped_input_is_attached_on_request_and_otherwise_named_but_left_unread(ada):
    def run(*arguments, **options):
        return ada.server.helix("run", *arguments, env=ada.env, cwd=ada.ws.root, **options)

    ada.server.model.script(use("helix_ask", question="Since when?"))
    run("Explain", "--attach", "-", stdin=None, input="disk full\n", expect=3)
    with Client(ada.server.url, ada.server.token) as client:
        assert client.get_attachment(ada.only_run.data["attachments"][0]["id"]) == b"disk full\n"
    book, (reading, writing) = ada.book(step("list_files")), os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb", buffering=0) as feed:
        assert "--attach" not in run(book, stdin=pipe).stderr
        feed.write(b"next")
        assert "`--attach -`" in run(book, stdin=pipe).stderr
        assert pipe.read(4) == b"next"
