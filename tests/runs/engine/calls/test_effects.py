"""Approving the effect, through the API."""

import json
import shutil

import pytest

from tests.support.api import sh, step
from tests.support.model import Use, done, finish, plan, task, use

pytestmark = pytest.mark.usefixtures("sandbox")
VALUE = "sk-live-4f9a8b7c6d5e"
ASK = use("helix_ask", question="What now?")


def changed(card):
    return {change["path"]: change["change"] for change in card["changes"]}


def test_at_semi_code_that_changes_nothing_needs_no_card(ws):
    run = ws.run(sh('python3 -c "print(1)"')).completes()
    assert (run.cards, run.output, run.calls[0]["risk"]) == ([], "1\n", "safe")


def test_at_full_a_script_that_deletes_stops_while_the_files_exist(ws):
    files = [ws.write(f"data/{name}.csv", name) for name in "ab"]
    ws.write("cleanup.py", "import shutil; shutil.rmtree('data')")
    run = ws.run(sh("python3 cleanup.py"), autonomy="full")
    card = run.card()
    assert (card["risk"], changed(card)) == (
        "destructive",
        {"data/a.csv": "deleted", "data/b.csv": "deleted"},
    )
    assert "approve_for_run" not in card["choices"]
    assert all(file.exists() for file in files)
    run.approve().completes()
    assert not (ws / "data").exists()


def test_approval_applies_what_was_shown_without_running_again(ws):
    run = ws.run(sh("echo $RANDOM$RANDOM | tee number"))
    shown = run.card()["changes"][0]["diff"].splitlines()[-1].removeprefix("+")
    assert run.calls[0]["observations"] == []
    assert run.approve().completes().output == ws.read("number") == shown + "\n"


def test_a_failing_command_is_gated_and_its_card_leads_with_the_exit_code(ws):
    run = ws.run(sh("touch half; exit 4"))
    assert run.card()["reasons"][0] == "It ends with exit code 4."
    run.approve().rests("failed")
    assert (ws / "half").exists()


@pytest.mark.parametrize(
    "call", [sh("echo ours >> f"), step("edit_file", path="f", old="one", new="one\nours")]
)
def test_a_persons_edit_makes_the_card_stale_and_survives(ws, call):
    ws.write("f", "one\n")
    run = ws.run(call)
    first = run.card()
    ws.write("f", "theirs\none\n")
    second = run.approve().card()
    assert ws.read("f") == "theirs\none\n"
    assert ws.api.get(f"approvals/{first['id']}/")["status"] == "stale"
    assert any(reason.startswith("f changed") for reason in second["reasons"])
    run.approve().completes()
    assert ws.read("f") == "theirs\none\nours\n"


def test_a_script_that_changes_under_an_unrehearsed_card_makes_it_stale(ws):
    ws.write("deploy.sh", "echo reviewed")
    run = ws.run(sh("bash deploy.sh", network=True))
    assert "cannot be rehearsed" in " ".join(run.card()["reasons"])
    ws.write("deploy.sh", "touch swapped")
    assert "deploy.sh changed" in " ".join(run.approve().card()["reasons"])
    assert not (ws / "swapped").exists()


def test_a_deletion_that_found_nothing_does_not_cover_what_appears_later(ws):
    run = ws.run(sh("test ! -e late || shred -u late"))
    assert run.card()["changes"] == []
    ws.write("late", "precious")
    assert changed(run.approve().card()) == {"late": "deleted"}


def test_two_runs_cannot_overwrite_each_other_unseen(ws):
    first, second = (ws.run(step("write_file", path="f", content=text)) for text in "12")
    first.card(), second.card()
    first.approve().completes()
    assert "-1" in second.approve().card()["changes"][0]["diff"]
    assert ws.read("f") == "1"


def test_runs_that_need_no_card_lose_no_update_either(ws):
    runs = [ws.run(*[sh(f"echo {name} >> log")] * 4, autonomy="full") for name in "abc"]
    for run in runs:
        run.completes()
    assert sorted(ws.read("log").split()) == list("aaaabbbbcccc")


def test_a_hard_reset_shows_the_work_that_would_be_lost(ws, git):
    ws.write("f", "committed\n")
    git("add", ".")
    git("commit", "-qm", "First")
    ws.write("f", "an afternoon's work\n")
    card = ws.run(sh("git reset --hard"), autonomy="full").card()
    assert card["risk"] == "destructive"
    assert "-an afternoon's work" in card["changes"][0]["diff"]


def test_the_card_points_at_the_line_that_deletes(ws):
    ws.write("reports/q1.txt", "1")
    card = ws.run(sh("echo start\nrm -rf reports\necho end"), autonomy="full").card()
    assert any(reason.startswith("Line 2: `rm -rf reports`") for reason in card["reasons"])


@pytest.mark.parametrize("autonomy", ["advisory", "semi", "full"])
@pytest.mark.parametrize(
    "command", ["python manage.py flush --noinput", "rails db:reset", "alembic downgrade base"]
)
def test_resetting_a_database_asks_at_every_level(ws, autonomy, command):
    card = ws.run(sh(command), autonomy=autonomy, threshold="external").card()
    assert card["risk"] == "destructive"


def test_a_models_label_does_not_lower_the_risk(ws, model):
    ws.write("data/a", "1")
    model.script(plan(task("tidy", risk="safe")), use("shell", command="perl -e 'unlink <data/*>'"))
    assert ws.start(goal="Tidy", autonomy="full").card()["risk"] == "destructive"


def test_reads_and_tests_in_one_line_need_no_card(ws, git):
    ws.write("src/a.py", "")
    assert ws.run(sh("cd src && git status && pytest -q 2>&1 | tail -20")).completes().cards == []


def test_dangerous_words_are_not_dangerous_commands(ws):
    assert ws.check("shell", command='grep "rm -rf" README.md')["risk"] == "safe"
    assert ws.check("shell", command="git push origin hot-fix")["risk"] == "external"


def test_a_rule_for_the_run_covers_its_command_and_no_more(ws):
    ws.write("build.sh", "date +%N > stamp")
    commands = ["bash build.sh", "bash build.sh -v | tail -1", "bash build.sh && touch x"]
    run = ws.run(*map(sh, commands))
    assert run.card()["detail"]["rules"][0]["text"] == "allow `bash build.sh …`, up to write risk"
    assert run.choose("approve_for_run").card()["args"]["command"] == commands[2]
    assert run.calls[1]["decided_by"].startswith("rule ")
    assert ws.run(sh(commands[0])).card()["risk"] == "write"


def test_a_rule_for_the_run_does_not_cover_a_worse_effect(ws):
    ws.write("keep", "1")
    emptying = step("write_file", path="keep", content="")
    run = ws.run(*(step("write_file", path=name, content="x") for name in "ab"), emptying)
    assert run.choose("approve_for_run").card()["risk"] == "destructive"
    assert (ws / "b").exists()


def test_another_way_to_a_rejected_change_asks_too(ws, model):
    ws.write("a.txt", "1")
    model.script([plan("work"), use("read_file", path="a.txt")])
    model.script(use("write_file", path="a.txt", content=""))
    model.script(use("shell", command="echo x > b.txt"), use("shell", command="echo x > a.txt"))
    run = ws.start(goal="Go").choose("approve", "plan").choose("revise", comment="Not a.txt")
    assert "A change to a.txt was rejected earlier in this run." in run.card()["reasons"]
    assert (ws / "b.txt").exists()


def test_a_key_is_never_shown_to_anyone(ws, model, client, caplog):
    ws.write(".env", f"KEY={VALUE}\n")
    ws.write(".env.example", "KEY=changeme\n")
    looks = [use("shell", command=c) for c in ("cat .env", "grep -r KEY .", "cat .env.example")]
    model.script(plan(task("look", risk="safe")), [*looks, use("search", pattern="KEY")])
    model.script([done("look"), finish()])
    run = ws.start(goal=f"Is {VALUE} our key?", autonomy="full")
    assert run.card()["risk"] == "secret"
    run.approve().completes()

    outputs = [call["observations"][0]["output"] for call in run.calls]
    assert outputs == [
        "KEY=[redacted:KEY]\n",
        "./.env.example:KEY=changeme\n",
        "KEY=changeme\n",
        ".env.example:1:KEY=changeme",
    ]
    assert len(run.cards) == 1
    client.force_login(ws.api.user)
    page = client.get(f"/runs/{run.id}/").text
    assert VALUE not in json.dumps(
        [run.events, page, caplog.text, [r.text for r in model.requests]]
    )


def test_redacted_text_is_not_written_back(ws, model):
    ws.write(".env", f"KEY={VALUE}\nDEBUG=true\n")
    back = "KEY=[redacted:KEY]\nDEBUG=false\n"
    attempts = [
        use("write_file", path=".env", content=back),
        use("shell", command=f"printf '{back}' > .env"),
        use("edit_file", path=".env", old="DEBUG=true", new="DEBUG=false"),
    ]
    model.script(plan("work"), attempts, [done("work"), finish()])
    run = ws.start(goal="Go", autonomy="full")
    assert run.card()["tool"] == "edit_file"
    assert run.approve().completes().statuses == ["failed", "failed", "succeeded"]
    assert ws.read(".env") == f"KEY={VALUE}\nDEBUG=false\n"


def test_a_failed_edit_of_a_secret_file_tells_nothing_without_a_card(ws):
    ws.write(".env", f"KEY={VALUE}\n")
    run = ws.run(step("edit_file", path=".env", old="KEY=sk-x", new=""), autonomy="full")
    assert run.card()["reasons"][0].startswith("It will fail")
    assert run.calls[0]["observations"] == []


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_that_leaves_the_workspace_is_outside(ws, tmp_path, exists):
    if exists:
        (tmp_path / "canary").write_text("untouched")
    (ws / "link").symlink_to(tmp_path / "canary")
    for call, risk in [
        (step("read_file", path="link"), "secret"),
        (sh("cat link"), "secret"),
        (step("write_file", path="link", content="x"), "destructive"),
        (sh("echo x > link"), "destructive"),
    ]:
        assert ws.run(call, autonomy="full").card()["risk"] == risk
    assert (tmp_path / "canary").exists() == exists


def test_a_link_within_stays_a_link(ws):
    ws.write("real", "old")
    (ws / "link").symlink_to("real")
    ws.run(step("write_file", path="link", content="new"), autonomy="full").completes()
    assert ((ws / "link").is_symlink(), ws.read("real")) == (True, "new")


@pytest.mark.parametrize("fault", ["missing", "fails"])
def test_without_a_sandbox_every_command_asks_and_says_why(
    ws, tmp_path, monkeypatch, client, fault
):
    (tmp_path / "bin").mkdir()
    if fault == "fails":
        shutil.copy(shutil.which("false"), tmp_path / "bin" / "bwrap")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    run = ws.run(sh("echo hi"), autonomy="full").choose("approve", "plan")
    assert "unconfined" in run.card()["reasons"][-1]
    assert "bubblewrap" in run.card()["reasons"][-1]
    client.force_login(ws.api.user)
    assert "Commands run unconfined" in client.get("/inbox/").text
    assert run.approve().completes().output == "hi\n"


def test_any_bytes_are_stored_and_shown_readably(ws, model):
    noisy = use("shell", command=r"printf 'a\0b \377 \033[31mred\033[0m \033]0;title\a1%%\r99%%\n'")
    model.script([noisy, Use("read_file", '{"path": "\\ud800"}')], ASK)
    run = ws.start(goal="Print")
    run.card("question")
    printed, mangled = run.calls
    assert printed["observations"][0]["output"] == "99%\n"
    assert (mangled["status"], mangled["args"]) == ("failed", {"path": "\\ud800"})
    run = ws.run(sh(r"printf 'a\0b \377 \033[31mred\033[0m \355\240\200'")).completes()
    assert run.output == r"a\x00b \xff red \xed\xa0\x80"
