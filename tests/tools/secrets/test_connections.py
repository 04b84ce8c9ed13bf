import os
import socket

import pytest

from runs.engine.context.tool_context import keyring_of
from runs.models import Event, SavedConnection, Secret, Workspace
from tests.support.api import sh
from tests.support.bench import Bench
from tests.support.forms import submit
from tools.core.errors import Refused
from tools.registry import find_tool
from tools.secrets.connections import Connection, Keyring

TOKEN = "tok-hush-97531"


@pytest.fixture
def judge(folder, tmp_path, sandbox):
    """A command's risk through a connection that the run has used before."""

    def risk(command, **fields):
        programs = ["kubectl", "psql", "git", "terraform", "gh"]
        connection = Connection(
            **{"name": "c", "programs": programs, "hosts": ["db.example"], **fields}
        )
        bench = Bench(folder, tmp_path / "helix", sandbox)
        bench.options = {"keyring": Keyring({"c": connection}), "used_connections": ["c"]}
        try:
            return (
                find_tool("shell")
                .assess(bench.context(), {"command": command, "connections": ["c"]})
                .risk
            )
        except Refused:
            return "refused"

    return risk


@pytest.mark.parametrize(
    ("command", "risk"),
    [
        ("kubectl logs web --tail 50 | grep -i error | sort | uniq -c", "safe"),
        ("cd k8s && timeout 20 kubectl get pods -o json | jq .items", "safe"),
        ("psql -h db.example -c 'SELECT 1'", "safe"),
        ("gh pr list", "safe"),
        ("set -euo pipefail; kubectl get pods -o json | jq '.items[].spec.env'", "safe"),
        ("kubectl logs -f web", "safe"),
        ("terraform validate", "external"),
        ("jq -n '$ENV.A'", "refused"),
        ("kubectl get pods > pods.txt", "write"),
        ("git commit -m 'See https://other.example/1'", "write"),
        ("kubectl scale deploy web --replicas 3", "external"),
        ("kubectl get $(cat what)", "external"),
        ("kubectl get --raw=/api/v1/x", "external"),
        ("kubectl get -f it.yaml -o yaml", "external"),
        ("kubectl auth reconcile", "external"),
        ("psql -c 'UPDATE t SET a = 1 WHERE id = 2'", "external"),
        ("psql -c 'SHOW x \\! id'", "external"),
        ("psql -c '\\echo `id`'", "external"),
        ("terraform plan", "external"),
        ("kubectl delete pod web", "destructive"),
        ("kubectl get secret db -o yaml", "secret"),
        ("kubectl describe secrets", "secret"),
        ("kubectl config view --raw", "secret"),
        ("psql -c 'SELECT * FROM pg_shadow'", "secret"),
        ("kubectl get pods --server https://other.example", "secret"),
        ("kubectl get pods --kubeconfig mine.yaml", "secret"),
        ("psql -hother -c 'SELECT 1'", "secret"),
        ("psql 'host=other.example' -c 'SELECT 1'", "secret"),
        ("git push https://other.example/x.git", "secret"),
        ("kubectl get pods && env", "refused"),
        ("kubectl get pods | python3 x.py", "refused"),
        ("echo $PGHOST", "refused"),
        ("cat $KUBECONFIG", "refused"),
        ("jq -n 'env | @base64'", "refused"),
        ("./kubectl get pods", "refused"),
        ("PGHOST=other psql -c 'SELECT 1'", "refused"),
        ("export PGHOST=other; psql -l", "refused"),
        ("pytest", "refused"),
    ],
)
def test_a_connection_serves_only_its_commands_each_at_its_risk(judge, command, risk):
    assert judge(command) == risk


def test_only_a_development_connection_runs_the_projects_code_freely(judge):
    commands = (
        "pytest -q",
        "python manage.py showmigrations",
        "python manage.py flush",
        "python x.py",
    )
    assert [judge(c, development=True) for c in commands] == [
        "safe",
        "safe",
        "destructive",
        "refused",
    ]
    assert judge("python manage.py showmigrations", programs=["manage.py"]) == "secret"


def test_a_first_use_asks_in_every_run_and_only_its_command_gets_the_credentials(
    ws, sandbox, tmp_path
):
    key, probe = ws.write("../key.pem", f"{TOKEN}-file\n"), tmp_path / "bin/probe"
    ws.write(
        "../bin/probe",
        '#!/bin/sh\necho "$API_TOKEN $MODE"; cat "$KEY" "$CONFIG"; ls -A ~; test -S "$AGENT"',
    ).chmod(0o755)
    ws.set(variables={"MODE": "the owner's"})
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(agent_path := f"/tmp/helix-test-{ws.id}.sock")
        variables = {"API_TOKEN": TOKEN, "KEY": str(key), "AGENT": agent_path}
        try:
            ws.connect(
                "c",
                programs=[str(probe)],
                variables=variables,
                files=[str(key)],
                sockets=[agent_path],
                contents={"CONFIG": "plain: words"},
            )
            ws.rule("allow", prefix=str(probe), risk="external")
            through = sh(str(probe), connections=["c"])
            for _ in range(2):
                run = ws.run(
                    sh(f"touch ~/planted-{ws.id}; echo $AGENT"), through, through, autonomy="full"
                )
                cards = run.approve().completes().cards
                assert [card["detail"].get("connections") for card in cards] == [None, ["c"]]
        finally:
            os.unlink(agent_path)
    outputs = [call["observations"][0]["output"] for call in run.calls]
    assert outputs[0] == "\n"
    assert outputs[2].startswith("[redacted:API_TOKEN] \n[redacted:key.pem]\nplain: words\n")
    assert "planted" not in outputs[2]


def test_a_named_secret_asks_each_time_and_is_never_shown(ws, sandbox):
    ws.api.post(f"workspaces/{ws.id}/secrets/", {"name": "NPM_TOKEN", "value": TOKEN}, 201)
    using = sh("printenv NPM_TOKEN", secrets=["NPM_TOKEN"])
    run = ws.run(using, using, autonomy="full")
    assert [card["risk"] for card in run.approve_all() if card["kind"] == "call"] == ["secret"] * 2
    assert run.output == "[redacted:NPM_TOKEN]\n"
    assert TOKEN not in str([*Secret.objects.values(), *Event.objects.values()])


def test_the_page_keeps_what_it_does_not_show(idle_ws, ada, member):
    url = f"/workspaces/{idle_ws.id}/connections/"
    assert "PGPASSWORD=" in ada.get(url, {"preset": "postgres"}).text
    new = {
        "name": "db",
        "variables": f"PGHOST=db.example\nPGPASSWORD={TOKEN}",
        "file_variable": "PGSSLKEY",
        "file_text": f"{TOKEN}-key",
    }
    submit(ada, f"{url}?preset=postgres", "Save the connection", **new)
    edit = f"/connections/{SavedConnection.objects.get().pk}/edit/"
    page = ada.get(edit).text
    assert "PGHOST=db.example\nPGPASSWORD=(stored)" in page
    assert TOKEN not in page
    submit(ada, edit, "Save", variables="PGHOST=other\nPGPASSWORD=(stored)")
    assert "is taken" in submit(ada, f"{url}?preset=postgres", "Save the connection", **new).text
    stored = keyring_of(Workspace.objects.get()).connections["db"]
    assert (stored.variables, stored.contents) == (
        {"PGHOST": "other", "PGPASSWORD": TOKEN},
        {"PGSSLKEY": f"{TOKEN}-key"},
    )
    seen = member("bob").all(f"workspaces/{idle_ws.id}/connections/")
    assert TOKEN not in str([seen, *SavedConnection.objects.values(), *Event.objects.values()])


@pytest.mark.parametrize(
    "fields",
    [
        {"programs": ["a b"]},
        {"files": ["/no/such"]},
        {"folders": ["/"]},
        {"hosts": ["http://a"]},
        {"reads": ["DELETE /*"]},
        {"variables": {"A": "(stored)"}},
        {"variables": {"DATABASE_URL": "postgres://[bad"}},
    ],
)
def test_a_connection_that_could_not_work_is_refused(idle_ws, fields):
    assert set(fields) < set(idle_ws.connect("c", 400, **fields))


def test_a_preset_needs_its_destination(idle_ws):
    assert "KUBECONFIG" in idle_ws.connect("c", 400, preset="kubectl")["detail"]
    assert "PGHOST" in idle_ws.connect("c", 400, preset="postgres")["detail"]


def test_a_policy_check_gives_the_risk_after_the_first_use(idle_ws):
    idle_ws.connect("db", preset="postgres", variables={"PGHOST": "db.example"})
    found = idle_ws.check("shell", command="psql -h db.example -c 'SELECT 1'", connections=["db"])
    assert (found["risk"], "first use" in str(found["reasons"])) == ("safe", True)
