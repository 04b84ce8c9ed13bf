"""Four real jobs at semi, with a scripted model and real programs."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import programs
from tests.support.api import sh
from tests.support.model import done, finish, plan, task, use
from tests.support.server import free_port

SETTINGS = """
import os
SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "x", ["shop"], "django.db.models.AutoField"
name = os.environ.get("PGDATABASE", "db.sqlite3")
DATABASES = {"default": {"ENGINE": "django.db.backends.%s", "NAME": name}}
"""
MODELS = """from django.db import models
class Order(models.Model):
    total = models.IntegerField()
"""
TESTS = """from django.test import TestCase
from shop.models import Order
class Orders(TestCase):
    def test_note(self):
        self.assertEqual(Order.objects.create(total=1, note="x").note, "x")
"""
MANAGE = """import os
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line()
"""


def shell(command, connection=None):
    return use("shell", command=command, **({"connections": [connection]} if connection else {}))


def django_project(ws, engine, variables):
    files = {"manage.py": MANAGE, "settings.py": SETTINGS % engine, ".gitignore": "__pycache__\n"}
    files |= {"shop/__init__.py": "", "shop/models.py": MODELS, "shop/tests.py": TESTS}
    for name, text in files.items():
        ws.write(name, text)
    for arguments in (["makemigrations", "shop"], ["migrate"]):
        subprocess.run(
            [sys.executable, "manage.py", *arguments], cwd=ws.root, env=variables, check=True
        )


def test_a_django_change_is_migrated_tested_and_pushed(
    ws, model, git, toolchain, postgres, database, tmp_path
):
    django_project(ws, "postgresql", postgres.variables(database))
    remote = tmp_path / "remote.git"
    git("init", "-q", "--bare", str(remote))
    git("remote", "add", "origin", str(remote))
    git("add", "-A")
    git("commit", "-qm", "Start")
    ws.connect("db", preset="postgres", variables=postgres.variables(database), development=True)
    ws.connect("origin", preset="git", folders=[str(remote)])
    field = "IntegerField()\n    note = models.TextField(default='')"
    model.script(
        plan("note"),
        use("edit_file", path="shop/models.py", old="IntegerField()", new=field),
        shell("python manage.py makemigrations"),
        shell("python manage.py test", "db"),
        shell("python manage.py migrate", "db"),
        shell("python manage.py test 2>&1 | tail -5", "db"),
        shell("git add -A && git commit -qm 'Add a note'"),
        shell("git push origin main", "origin"),
        [done("note"), finish()],
    )
    run = ws.start(goal="Add a note to orders")
    cards = run.approve_all()
    assert [(card["kind"], card["risk"]) for card in cards] == [
        ("plan", "write"),
        ("call", "secret"),
        ("call", "secret"),
    ]
    assert set(run.statuses) == {"succeeded"}, run.story()
    assert [call["risk"] for call in run.calls[3:5]] == ["write", "safe"]
    assert postgres.ask("SELECT count(note) FROM shop_order", database) == [(0,)]
    assert git("--git-dir", str(remote), "log", "-1", "--format=%s", "main") == "Add a note\n"

    ws.write("shop/models.py", MODELS)
    again = ws.run(
        sh("python manage.py makemigrations"),
        sh("python manage.py migrate", connections=["db"]),
        autonomy="full",
    )
    assert again.card()["forecast"] == ""  # a first use comes before even the preview
    card = again.approve().card()
    assert (card["risk"], 'DROP COLUMN "note"' in card["forecast"]) == ("destructive", True)
    (migration,) = ws.root.glob("shop/migrations/0003*.py")
    migration.write_text(migration.read_text() + "# changed\n")
    again.approve().card()
    assert [card["status"] for card in again.cards[-2:]] == ["stale", "pending"]
    assert postgres.ask("SELECT count(note) FROM shop_order", database) == [(0,)]
    again.approve().completes()


def test_a_rehearsed_migration_shows_its_plan_too(ws, toolchain):
    django_project(ws, "sqlite3", {})
    ws.write("shop/models.py", MODELS.replace("total = models.IntegerField()", "pass"))
    run = ws.run(sh("python manage.py makemigrations && python manage.py migrate"), autonomy="full")
    card = run.card()
    assert (card["risk"], "Remove field total from order" in card["forecast"]) == (
        "destructive",
        True,
    )
    assert "db.sqlite3" in [change["path"] for change in card["changes"]]
    run.approve().completes()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with programs.kubernetes(tmp_path_factory.mktemp("cluster")) as kubeconfig:
        yield kubeconfig


def test_a_slow_service_is_diagnosed_through_its_connections(
    ws, model, toolchain, cluster, tmp_path
):
    logs = ws.write("../logs/shop.log", "GET /cart 4200ms pool exhausted\n").parent
    ws.set(mounts=[str(logs)])
    ws.grant("http_request")
    ws.connect("cluster", preset="kubectl", contents={"KUBECONFIG": cluster})
    kinds = ("pods", "services", "deployments", "events", "configmaps", "nodes")
    reads = [f"kubectl get {kind} -A | head" for kind in kinds]
    reads += ["kubectl describe namespace default", "kubectl get ns -o json | grep -c name"]
    reads += [
        "for n in default kube-system; do kubectl -n $n get endpoints; done",
        "kubectl version",
    ]
    with programs.prometheus(tmp_path) as host:
        ws.connect("metrics", preset="prometheus", hosts=[host])
        queries = [f"http://{host}/api/v1/query?query=vector({n})" for n in range(10)]
        model.script(
            plan(task("look", risk="safe", tools=["shell", "http_request"])),
            shell(f"grep exhausted {logs}/shop.log"),
            [shell(command, "cluster") for command in reads],
            [use("http_request", url=url, connection="metrics") for url in queries],
            [done("look"), finish()],
        )
        run = ws.start(goal="Why is the shop slow?")
        cards = run.approve_all()
    assert [card["detail"]["connections"] for card in cards] == [["cluster"], ["metrics"]]
    assert run.statuses == ["succeeded"] * 21, run.story()
    assert '"9"' in run.output
    assert "The connection cluster, with shell, for kubectl" in model.requests[0].text


def test_kubectl_apply_shows_its_diff_and_secrets_are_no_known_read(ws, toolchain, cluster):
    def manifest(value):
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": "shop"},
                "data": {"pool": value},
            }
        )

    ws.connect("cluster", preset="kubectl", contents={"KUBECONFIG": cluster})
    ws.write("shop.json", manifest("5"))
    commands = [
        "kubectl apply -f shop.json --timeout 30s -o name > applied.txt",
        f"echo '{manifest('50')}' | kubectl apply -f - && kubectl get cm",
    ]
    commands += ["kubectl apply -f missing.json || true", "kubectl get secrets"]
    cards = (
        ws.run(*(sh(command, connections=["cluster"]) for command in commands))
        .choose("step_by_step", "plan")
        .approve_all()
    )
    assert [card["risk"] for card in cards[1:]] == [
        "secret",
        "external",
        "external",
        "destructive",
        "secret",
    ]
    assert {card["status"] for card in cards} == {"decided"}
    assert '-  pool: "5"\n+  pool: "50"' in cards[3]["forecast"]


def test_what_kubectl_applies_is_what_was_reviewed(ws, toolchain, cluster):
    def secret(value):
        head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}
        ws.write("k8s/db.json", json.dumps({**head, "stringData": {"a": value}}))

    def run(command, **level):
        steps = (sh(each, connections=["cluster"]) for each in ("kubectl version", command))
        return ws.run(*steps, **level).approve()

    ws.connect("cluster", preset="kubectl", contents={"KUBECONFIG": cluster})
    secret("reviewed")
    applying = run("kubectl apply -f k8s/")
    card = applying.card()
    secret("swapped")  # the diff masks it
    applying.decide(card, "approve")
    assert "k8s changed" in str(applying.card()["reasons"])
    blind = run("kubectl apply -f missing.json", autonomy="full", threshold="external")
    assert blind.card()["risk"] == "destructive"


@pytest.mark.parametrize(
    ("operation", "said"),
    [
        ("RunPython(lambda *_: None)", "runs Python"),
        ("AlterField('order', 'total', models.SmallIntegerField())", "converts order.total"),
        ("AlterField('order', 'total', models.BigIntegerField())", ""),
    ],
)
def test_a_migration_that_may_lose_data_asks_at_full(ws, toolchain, operation, said):
    django_project(ws, "sqlite3", {})
    ws.write("settings.py", ws.read("settings.py").replace('["shop"]', '["shop", "tidy"]'))
    ws.write("tidy/migrations/__init__.py", "")
    ws.write(
        "tidy/migrations/0001_a.py" if "Python" in said else "shop/migrations/0002_a.py",
        "from django.db import migrations, models\nclass Migration(migrations.Migration):\n"
        f"    dependencies, operations = [('shop', '0001_initial')], [migrations.{operation}]\n",
    )
    run = ws.run(sh("python manage.py migrate"), autonomy="full")
    assert said in run.card()["reasons"][0] if said else not run.completes().cards


def test_an_infrastructure_change_shows_its_plan_and_a_destructive_one_asks(ws, model, toolchain):
    tool = programs.program("tofu", "terraform").rpartition("/")[2]
    ws.connect("infra", preset="terraform")
    resource = 'resource "terraform_data" "%s" { input = "x" }\n'
    ws.write("main.tf", resource % "cache")

    def change(**level):
        commands = (f"{tool} plan -out=tfplan", f"{tool} apply tfplan")
        model.script(
            plan("change"),
            *(shell(command, "infra") for command in commands),
            [done("change"), finish()],
        )
        return ws.start(goal="Apply main.tf", **level)

    first = change()
    cards = first.approve_all()
    assert [card["risk"] for card in cards] == ["write", "secret", "external"]
    assert "terraform_data.cache will be created" in cards[2]["forecast"]
    state = ws.read("terraform.tfstate")
    assert "Terraform's record" in str(first.do("undo")["cannot_undo"])
    assert (ws.read("terraform.tfstate"), (ws / "tfplan").exists()) == (state, False)

    ws.write("main.tf", resource % "queue")
    second = change(autonomy="full", threshold="external")
    card = second.approve().card()
    assert (card["risk"], card["reasons"][0]) == (
        "destructive",
        "Its plan destroys terraform_data.cache.",
    )
    ws.write("main.tf", "")
    subprocess.run(
        [shutil.which(tool), "plan", "-out=tfplan"],
        cwd=ws.root,
        env={"CHECKPOINT_DISABLE": "1"},
        check=True,
    )
    assert "queue" not in second.approve().card()["forecast"]
    assert (second.cards[1]["status"], ws.read("terraform.tfstate")) == ("stale", state)
    assert len(second.approve_all()) == 3
    assert json.loads(ws.read("terraform.tfstate"))["resources"] == []

    blind = ws.run(sh(f"{tool} apply -auto-approve"), autonomy="full", threshold="external").card()
    assert (blind["risk"], "saved plan" in blind["forecast"]) == ("destructive", True)


def test_a_node_project_is_scaffolded_and_runs(ws, model, sandbox):
    programs.program("npm")
    port = free_port()
    server = f"require('http').createServer((q, s) => s.end('hello')).listen({port})"
    patiently = "--retry 30 --retry-connrefused --retry-delay 1"
    probe = f"npm start & curl -s {patiently} localhost:{port} | grep hello"
    model.script(
        plan(task("scaffold", check=probe)),
        [use("write_file", path="server.js", content=server), shell("npm init -y")],
        [shell(probe), done("scaffold"), finish()],
    )
    run = ws.start(goal="Make a Node server")
    assert [card["kind"] for card in run.approve_all()] == ["plan"]
    assert "hello" in run.output
