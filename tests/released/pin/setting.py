"""The people, workspaces and settings of the pinned installation. No credential here is real."""

import subprocess

from tests.released.clients import TokenApi, new_client, submit_form
from tests.released.release import ORIGIN
from tests.support.api import runbook, sh, step

ROLES = {"olga": "owner", "bob": "operator", "vera": "viewer"}
PASSWORDS = {name: f"throw-away password of {name}" for name in ("ada", *ROLES)}
SECRETS = {
    "named": "throw-away-deploy-key",
    "connection": "throw-away-warehouse-password",
    "model": "throw-away-model-key",
}
FILES = {
    "total.py": "def total(prices):\n    return int(sum(prices))\n",
    "README.md": "# Café\n",
    "obsolete.txt": "Nobody reads this.\n",
    "old-name.txt": "This file is moved.\n",
    "RELEASES": "v1\n",
    "deploy.sh": 'printf %s "$DEPLOY_KEY" | sha256sum >> deployed\n',
    "migrate.sh": "echo began >> migrated\nsleep 60\n",
}


def add_people(server):
    """Gives their tokens."""
    tokens = {}
    for name, password in PASSWORDS.items():
        flags = ["--admin"] if name == "ada" else []
        link = server.helix("user", "add", name, *flags).stdout.strip()
        with new_client(server) as browser:
            answer = submit_form(browser, link, new_password1=password, new_password2=password)
        assert answer.is_redirect, answer.text
        tokens[name] = server.helix("token", "create", name).stdout.strip()
    server.http.headers["Authorization"] = f"Bearer {tokens['ada']}"
    for scope in ("read", "start"):
        made = server.api.post("tokens/", {"scope": scope, "label": f"Only {scope}"}, 201)
        tokens[scope] = made["secret"]
    revoked = server.api.post("tokens/", {"label": "Revoked"}, 201)
    server.api.delete(f"tokens/{revoked['id']}/")
    return tokens | {"revoked": revoked["secret"]}


def add_shop(server, tokens):
    """A workspace inside the data folder, with one of every setting."""
    shop = server.api.workspace_of_its_own()
    shop.set(name="shop", variables={"REGION": "north"}, budget={"turns": 50})
    shop.grant("grow_disk", "remember", "recall")
    for name, content in FILES.items():
        shop.write(name, content)

    def add(part, api=server.api, **body):
        return api.post(f"workspaces/{shop.id}/{part}/", body, 201)

    for name, role in ROLES.items():
        add("members", username=name, role=role)
    add("secrets", name="DEPLOY_KEY", value=SECRETS["named"])
    variables = {"WAREHOUSE_PASSWORD": SECRETS["connection"], "WAREHOUSE_NAME": "main"}
    shop.connect("warehouse", programs=["printenv", "sha256sum"], variables=variables)
    shop.rule("allow", "write_file", path="notes/**")
    shop.rule("ask", "*", path="RELEASES", demands={"approvers": 2})
    shop.rule("deny", prefix="git push")
    add("agents", name="reader", instructions="Only ever read.", tools=["read_file", "list_files"])
    add("memories", text="Invoices are rounded to whole euros.")
    bob = TokenApi(server, tokens["bob"])
    add("memories", bob, text="Bob reads invoices on Fridays.", kind="episode", scope="user")

    note = step("write_file", path="notes/${{ inputs.name }}", content="noted\n")
    saved = add(
        "runbooks", text=runbook(note, name="Note", inputs={"name": {"default": "nightly"}})
    )
    add("triggers", name="note", runbook=saved["id"])
    add("triggers", name="nightly", runbook=saved["id"], cron="0 3 1 1 *", time_zone="Europe/Paris")
    add("triggers", name="explain", goal="Explain how invoices are rounded.")
    add("triggers", name="disk.full", service="disks")
    return shop


def earn_a_rule(shop):
    shop.write("stamps/0", "")
    run = shop.run(*(sh(f"touch stamps/{number}") for number in range(1, 6)))
    for _ in range(5):
        run.approve()
    run.completes()
    (suggestion,) = shop.api.all(f"workspaces/{shop.id}/suggestions/")
    shop.api.post(f"workspaces/{shop.id}/rules/", suggestion["rule"] | {"earned": True}, 201)


def add_project(server):
    """A git repository outside the data folder. Gives it, and its webhook's secret."""
    (folder := ORIGIN / "project").mkdir()
    (folder / "app.txt").write_text("first\n")
    for command in (
        "init -q -b main --template=",
        "config user.name Test",
        "config user.email test@example.com",
        "add app.txt",
        "commit -q -m First",
    ):
        subprocess.run(["git", *command.split()], cwd=folder, env=server.env, check=True)
    project = server.api.workspace(folder)
    route = f"workspaces/{project.id}/receivers/"
    server.api.post(route, {"channel": "slack", "address": "http://chat.invalid/helix"}, 201)
    webhook = {"channel": "webhook", "address": "http://hooks.invalid/helix", "topics": ["ended"]}
    return project, server.api.post(route, webhook, 201)["secret"]


def save_model(server, base_url):
    with new_client(server) as browser:
        submit_form(browser, "/login/", username="ada", password=PASSWORDS["ada"])
        fields = {"name": "openai:scripted", "role": "planner", "api_key": SECRETS["model"]}
        answer = submit_form(browser, "/models/", base_url=base_url, **fields)
    assert answer.is_redirect, answer.text
