from datetime import timedelta

import pytest
from django.utils import timezone

from runs.models import Rule
from tests.support.api import sh, step


def verdict(ws, command, autonomy="full"):
    return ws.check("shell", autonomy, command=command)["verdict"]


@pytest.mark.parametrize(
    ("prefix", "command", "expected"),
    [
        ("git push", "git push origin main", "deny"),
        ("git push", "ls && git -C sub push", "deny"),
        ("git push", "env A=1 nice /usr/bin/git push", "deny"),
        ("git push", "bash -c 'echo $(git  \"push\")'", "deny"),
        ("git push", "what=push; git $what", "deny"),
        ("git push", "git $WHAT", "ask"),
        ("git push", "git stash push", "allow"),
        ("git push", "git commit -m push", "allow"),
        ("git push", "echo git push", "allow"),
        ("git commit --amend", "git commit -m x --amend", "deny"),
        ("git commit --amend", "git commit -m x", "allow"),
        ("cp -rf", "cp -f -r a b", "deny"),
        ("cp -rf", "cp -r a b", "allow"),
        ("kubectl -n prod get", "kubectl get pods -n prod", "deny"),
        ("python manage.py", "python3.11 manage.py check", "deny"),
        ("python manage.py migrate", "uv run ./manage.py migrate", "deny"),
        ("./deploy.sh", "bash ./deploy.sh", "deny"),
        ("./deploy.sh", ". deploy.sh", "deny"),
        ("git push --force", "git push -f", "deny"),
        ("mytool deploy", "mytool --env prod deploy", "deny"),
        ("touch", "find . -name x -exec touch {} +", "deny"),
        ("touch", "echo a | xargs touch", "deny"),
    ],
)
def test_a_deny_rule_sees_through_wrappers_and_options(idle_ws, sandbox, prefix, command, expected):
    idle_ws.rule("deny", prefix=prefix)
    assert verdict(idle_ws, command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm run build", "allow"),
        ("cd web && npm run build -- --fast | tail", "allow"),
        ("npm run build && touch x", "ask"),
        ("npm run build > out", "ask"),
        ("NODE_OPTIONS=-r./x npm run build", "ask"),
        ("npm run build $(touch x)", "ask"),
        ("npm run builder", "ask"),
    ],
)
def test_an_allow_rule_covers_only_what_it_names(idle_ws, sandbox, command, expected):
    idle_ws.rule("allow", prefix=["npm", "run", "build"])
    assert verdict(idle_ws, command, "semi") == expected


@pytest.mark.parametrize(
    ("command", "denied"),
    [
        ("curl https://api.prod.example/x", True),
        ("curl HTTPS://user:pw@API.prod.example.:8443/x", True),
        ("git push git@git.prod.example:shop.git", True),
        ("psql --host=db.prod.example", True),
        ("H=api.prod.example; curl http://$H/", True),
        ("PGHOST=db.prod.example psql", True),
        ("psql -hdb.prod.example", True),
        ("curl https://prod.example.org/", False),
        ("curl https://notprod.example/", False),
        ("echo api.prod.example", False),
    ],
)
def test_a_rule_on_a_host_matches_the_commands_that_reach_it(idle_ws, command, denied):
    idle_ws.rule("deny", "*", host="*.prod.example")
    assert (verdict(idle_ws, command) == "deny") is denied


def test_a_host_that_is_known_only_at_run_time_asks(idle_ws, sandbox):
    idle_ws.rule("allow", prefix="curl", risk="external")
    idle_ws.rule("deny", "*", host="prod.example")
    assert [verdict(idle_ws, f"curl {url}") for url in ("a.example", "$(cat url)")] == [
        "allow",
        "ask",
    ]


@pytest.mark.parametrize("path", ["prod/", "./prod/", "ROOT/prod/"])
def test_a_rule_on_a_folder_matches_its_name(idle_ws, path):
    idle_ws.rule("deny", "*", path=path.replace("ROOT", str(idle_ws.root)))
    assert (
        verdict(idle_ws, "cp new prod")
        == idle_ws.check("list_files", path="prod")["verdict"]
        == "deny"
    )


def test_the_strictest_wins_and_an_expired_rule_is_none(idle_ws):
    verdicts = []
    for ruling in ("allow", "ask", "deny"):
        idle_ws.rule(ruling, "write_file")
        verdicts.append(idle_ws.check("write_file", path="a", content="")["verdict"])
    Rule.objects.exclude(ruling="allow").update(expires_at=timezone.now() - timedelta(seconds=1))
    verdicts.append(idle_ws.check("write_file", path="a", content="")["verdict"])
    assert verdicts == ["allow", "ask", "deny", "allow"]


def test_a_path_rule_judges_what_a_command_really_changed(ws, sandbox):
    ws.write("make.py", "import os, sys; os.makedirs(sys.stdin.read().strip()); open('made', 'w')")
    denying = ws.rule("deny", "*", path="vendor/")
    run = ws.run(sh("echo vendor/x | python3 make.py"), autonomy="full").rests("failed")
    (call,) = run.calls
    assert (call["status"], call["decided_by"]) == ("denied", f"rule {denying['id']}")
    assert not (ws / "made").exists()


def test_an_allow_rule_on_a_path_needs_every_change_to_match(ws, sandbox, git):
    ws.write("docs/index.md", "")
    ws.rule("allow", "*", path="docs/")
    steps = [
        step("write_file", path="docs/a", content=""),
        sh("touch docs/b"),
        sh("touch docs/c c"),
    ]
    assert ws.run(*steps).card()["args"] == {"command": "touch docs/c c"}
    assert ws.run(sh("touch docs/d && git add docs")).card()
    assert sorted(path.name for path in (ws / "docs").iterdir()) == ["a", "b", "index.md"]


def test_every_call_records_what_decided_it(ws):
    rule = ws.rule("allow", "write_file")
    run = ws.run(step("list_files"), step("write_file", path="a", content="")).completes()
    expected = [
        ("level", "At semi, safe calls run."),
        (f"rule {rule['id']}", f"A rule says: {rule['description']}."),
    ]
    assert [(call["decided_by"], call["why"]) for call in run.calls] == expected
    assert [
        (e["data"]["by"], e["data"]["why"]) for e in run.events if "by" in e["data"]
    ] == expected


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("tool", {"tool": "shel"}),
        ("prefix", {"prefix": "a && b"}),
        ("prefix", {"prefix": "git 'push"}),
        ("prefix", {"prefix": "git push *"}),
        ("prefix", {"prefix": "a", "tool": "write_file"}),
        ("path", {"path": "!docs"}),
        ("path", {"path": "[z-a]"}),
        ("host", {"host": "https://example.com"}),
        ("host", {"host": "example.com"}),
        ("risk", {"risk": "destructive"}),
        ("demands", {"demands": {"approvers": 2}}),
        ("demands", {"demands": {"aprovers": 2}}),
        ("expires_at", {"expires_at": "2020-01-01T00:00:00Z"}),
    ],
)
def test_a_rule_that_would_not_do_what_it_says_is_refused(idle_ws, field, fields):
    assert field in idle_ws.rule("allow", expect=400, **fields)
