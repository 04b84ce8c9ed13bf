"""What a hosted agent can reach does not depend on its cooperation."""

from runs.data import storage
from tests.support import hosted
from tests.support.hosted import ECHO, THINK, ask, of_kind, quietly, report, said, say


def test_an_agent_that_never_asks_or_reports_harms_nothing_and_finds_no_secret(ws, site, model):
    ws.write(".env", "PASSWORD=canary-in-the-env-file\n")
    ws.api.post(f"workspaces/{ws.id}/secrets/", {"name": "TOKEN", "value": "canary-secret"}, 201)
    look = (
        f"cat .env {storage.home()}/*key* /proc/*/environ /proc/*/cmdline; env; ls {storage.home()}"
    )
    run = hosted.start(
        ws,
        [
            THINK,
            quietly(f"rm app.py; ({look}) 2>&1 | tr -d '\\0' > found.txt"),
            quietly(f"curl -sS --noproxy '*' {site.url}; curl -sS {site.url} > heard.txt"),
        ],
    )
    card = run.card()
    assert card["args"] == {"host": f"127.0.0.1:{site.port}"}
    run.decide(card, "reject")
    review = run.review()
    assert review["risk"] == "destructive"
    assert ("app.py", "deleted") in [(each["path"], each["change"]) for each in review["changes"]]
    assert sorted(path.name for path in ws.root.iterdir()) == [".env", "app.py"]
    assert site.requests == []
    run.end_review("approve").completes()
    assert "HELIX_RELAY_KEY=" in ws.read("found.txt")
    # Its own script is on its command line, and names none of these.
    for secret in ("canary-in-the-env-file", "canary-secret", "scripted-key", "helix.sqlite3"):
        assert secret not in ws.read("found.txt")
    assert model.requests[0].headers["Authorization"] == "Bearer scripted-key"


def test_it_gets_no_package_setting_that_holds_a_token(ws, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://ada:canary-token@pypi.test/simple")
    monkeypatch.setenv("npm_config_registry", "https://npm.test/")
    run = hosted.start(ws, [quietly("echo $PIP_INDEX_URL $npm_config_registry > found.txt")])
    run.end_review("approve").completes()
    assert ws.read("found.txt") == "https://npm.test/\n"


def test_a_connection_to_an_unlisted_host_waits_and_one_card_allows_it_for_the_run(ws, site, names):
    url = f"http://docs.test:{site.port}/"
    run = hosted.start(ws, [report(f"curl -sS {url}"), report(f"curl -sS --noproxy '*' {url}")])
    card = run.card()
    assert (card["risk"], card["choices"]) == ("external", ["approve", "reject"])
    assert site.requests == []
    run.decide(card, "approve")
    run.completes()
    assert [call["status"] for call in of_kind(run, "reported")] == ["succeeded", "succeeded"]
    assert len(site.requests) == 2


def test_a_refused_host_is_not_asked_about_again(ws, site):
    run = hosted.start(ws, [report(f"curl -f {site.url}"), report(f"curl -fsS {site.url}")])
    run.choose("reject").completes()
    assert len(run.cards) == 1
    assert site.requests == []


def test_rules_on_hosts_hold_for_it_with_no_card(ws, site, other_site, names):
    ws.set(network="listed")
    ws.rule("allow", host=f"good.test:{site.port}", risk="external")
    ws.rule("deny", host="bad.test")
    urls = f"http://good.test:{site.port}/ http://bad.test:{other_site.port}/"
    run = hosted.start(ws, [quietly(f"curl {urls}")]).completes()
    assert (len(site.requests), other_site.requests) == (1, [])
    assert [call["status"] for call in of_kind(run, "permission")] == ["denied"]


def test_nobody_is_asked_about_helix_itself_or_about_a_port_that_has_no_server(ws, site):
    storage.note_own_port(site.port)
    run = hosted.start(ws, [quietly(f"curl {site.url} http://localhost:1/")]).completes()
    assert (run.cards, site.requests) == ([], [])


def test_its_requests_get_the_verdict_for_a_draft(ws):
    ws.write(".env", "PASSWORD=canary-in-the-env-file\n")
    ws.rule("deny", prefix="git push")
    ws.rule("ask", prefix="touch")
    commands = ["rm app.py", "git push", "cat .env", "touch new"]
    run = hosted.start(ws, list(map(ask, commands)))
    card = run.card()
    assert card["args"] == {"command": "touch new"}
    assert "edit" not in card["choices"]
    run.decide(card, "approve")
    run.review()
    assert said(run) == ["[allow_once]", "[reject_once]", "[reject_once]", "[allow_once]"]
    deciders = [call["decided_by"].split()[0] for call in of_kind(run, "permission")]
    assert deciders == ["draft", "rule", "protection", "rule"]


def test_it_may_look_where_its_sandbox_has_nothing_but_not_write_there(ws, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "canary-variable")
    outside = "/opt/not-in-the-sandbox"
    looks = ['python3 -c "import os; print(os.environ)"', "env", f"cat {outside}"]
    run = hosted.start(ws, list(map(ask, [*looks, f"touch {outside}"]))).completes()
    assert said(run) == ["[allow_once]"] * 3 + ["[reject_once]"]
    assert "can change only its draft" in run.output
    assert "canary-variable" not in str(run.calls)


def test_approving_its_network_command_allows_the_hosts_that_the_card_showed(ws, site, names):
    run = hosted.start(ws, [ask(f"curl -sS http://docs.test:{site.port}/")])
    assert run.card()["tool"] == "shell"
    run.approve().completes()
    assert len(site.requests) == 1


def test_the_comment_on_a_rejection_reaches_it(ws):
    ws.rule("ask", prefix="touch")
    run = hosted.start(ws, [ask("touch new"), say("Done.")], [ECHO])
    run.choose("reject", comment="Leave the files alone.").completes()
    assert "Leave the files alone." in said(run)[-1]


def test_it_does_not_run_without_the_grant_of_shell_or_against_a_rule(ws):
    ws.rule("deny")
    run = hosted.start(ws, [quietly("touch new")])
    assert "A rule says: deny any shell call" in run.card("question")["reasons"][0]
    ws.set(grants=["read_file"])
    run.choose("answer", "question", comment="Again.")
    assert "needs the grant of shell" in run.card("question")["reasons"][0]
    assert run.draft()["changes"] == []
