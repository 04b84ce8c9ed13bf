"""How to use each form, by the name of its route. `test_every_form.py` tries them all."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.api import runbook, sh
from tests.support.browser import PASSWORD
from tests.support.forms import open_form

NEW_PASSWORD = {"new_password1": "another phrase", "new_password2": "another phrase"}


@dataclass
class Case:
    page: str  # where the form is shown. `{w.NAME}` stands for something of the World
    button: str
    values: dict = field(default_factory=dict)
    bad: dict = field(default_factory=dict)  # one field, with a value that is refused
    taken: dict = field(default_factory=dict)  # one field, with a name that exists
    meanwhile: Callable | None = None  # what someone else does to the record
    signed_in: bool = True
    stores_nothing: bool = False


CASES = {
    "logout": Case("/", "Sign out", stores_nothing=True),
    "setup": Case(
        "{w.setup_link}",
        "Create the admin",
        {"username": "eve", "password": PASSWORD},
        bad={"username": "e v e"},
        taken={"username": "ADA"},
        signed_in=False,
    ),
    "invitation": Case(
        "{w.invitation_link}",
        "Create your account",
        {"username": "eve", "password": PASSWORD},
        bad={"password": "123"},
        taken={"username": "ada"},
        signed_in=False,
    ),
    "set-password": Case(
        "{w.password_link}",
        "Set the password",
        NEW_PASSWORD,
        bad={"new_password2": "differs"},
        signed_in=False,
    ),
    "start": Case("/?{w.model}", "Start", {"goal": "Tidy up"}, bad={"goal": " "}),
    "decide": Case(
        "/runs/{w.waiting_run}/",
        "Submit the edit",
        {"field.content": "b"},
        bad={"field.path": "a\0"},
    ),
    "undo": Case("/runs/{w.ended_run}/undo/", "Restore"),
    "mark-viewed": Case("/runs/{w.ended_run}/changes/", "Viewed"),
    "pick-file": Case("/cards/{w.review}/", "Include"),
    "add-note": Case("/cards/{w.review}/", "Save the note", {"text": "Why?"}, bad={"line": "99"}),
    "reword-note": Case(
        "/cards/{w.noted}/", "Save the new text", {"text": "No"}, bad={"text": " "}
    ),
    "remove-note": Case("/cards/{w.noted}/", "Remove"),
    "review-again": Case("/cards/{w.review}/", "Check the folder again"),
    "set-level": Case("/runs/{w.waiting_run}/", "advisory"),
    "set-model": Case("/runs/{w.goal_run}/", "high"),
    "say": Case("/runs/{w.goal_run}/", "Send", {"text": "Hurry"}, bad={"text": " "}),
    "steer": Case("/runs/{w.waiting_run}/", "Cancel run"),
    "ask-for-review": Case("{w.base}/drafts/?{w.draft}", "Ask for the review"),
    "discard-draft": Case(
        "/drafts/{w.draft}/discard/",
        "Discard the draft",
        meanwhile=lambda w: w.failed_in_a_draft.ask_for_review(),
    ),
    "stop-process": Case("/runs/{w.run_with_a_process}/", "Stop"),
    "fork": Case("/calls/{w.step_in_a_draft}/fork/", "Make the fork"),
    "conversation": Case("/conversations/{w.fork}/", "Send", {"text": "Go on"}, bad={"text": " "}),
    "create-workspace": Case(
        "/workspaces/new/",
        "Create the workspace",
        {"name": "Shop"},
        bad={"name": "x" * 201},
        taken={"name": "project"},
    ),
    "clone-repository": Case(
        "/workspaces/new/",
        "Clone the repository",
        {"clone": "{w.tmp_path}", "name": "Shop"},
        bad={"clone": "ext::true"},
        taken={"name": "project"},
    ),
    "repository": Case(
        "/workspaces/{w.clone}/repository/",
        "Save and fetch",
        {"branch": "next"},
        bad={"branch": "a..b"},
        meanwhile=lambda w: w.api.patch(f"workspaces/{w.clone}/", {"branch": "other"}),
    ),
    "fetch": Case("/workspaces/{w.clone}/repository/", "Fetch now"),
    "create-example": Case("/workspaces/new/", "Create the example"),
    "add-runbook": Case(
        "{w.base}/runbooks/new/?{w.runbook}",
        "Check and save",
        bad={"text": "tasks: 3"},
        taken={"text": runbook(sh("pwd"), name="List")},
    ),
    "runbook": Case("/runbooks/{w.runbook}/", "Run the runbook", bad={"field.count": "1.5"}),
    "edit-runbook": Case(
        "/runbooks/{w.runbook}/edit/",
        "Check and save",
        {"text": runbook(sh("pwd"))},
        bad={"text": "tasks: 3"},
        meanwhile=lambda w: open_form(w.client, f"/runbooks/{w.runbook}/edit/", "Check").send(
            {"text": runbook(sh("id"))}
        ),
    ),
    "remove-runbook": Case(
        "/runbooks/{w.runbook}/remove/", "Delete the runbook", meanwhile=lambda w: w.trigger
    ),
    "settings": Case(
        "{w.base}/settings/",
        "Save the settings",
        {"name": "Shop"},
        bad={"variables": "A"},
        taken={"name": "{w.other_workspace}"},
        meanwhile=lambda w: w.ws.set(max_autonomy="semi"),
    ),
    "remove-workspace": Case(
        "{w.base}/remove/", "Remove the workspace", meanwhile=lambda w: w.secret
    ),
    "tools": Case(
        "{w.base}/tools/",
        "Save the tools",
        {"tools": ["shell", "wait"]},
        meanwhile=lambda w: w.ws.set(grants=["read_file"]),
    ),
    "network": Case(
        "{w.base}/network/",
        "Save the network",
        {"network": "listed", "package_hosts": "mirror.test"},
        bad={"package_hosts": "no such host"},
        meanwhile=lambda w: w.ws.set(package_hosts=["other.test"]),
    ),
    "allow-host": Case("{w.base}/network/?{w.refused_host}", "Allow"),
    "rules": Case(
        "{w.base}/rules/", "Backtest the rule", bad={"prefix": "a && b"}, stores_nothing=True
    ),
    "backtest": Case("{w.backtest}", "Save the rule"),
    "remove-rule": Case("/rules/{w.rule}/remove/", "Remove the rule"),
    "agents": Case(
        "{w.base}/agents/?{w.agent}",
        "Add the agent",
        {"name": "writer"},
        bad={"model": "gpt"},
        taken={"name": "reader"},
    ),
    "add-hosted-agent": Case(
        "{w.base}/agents/hosted/?{w.agent}{w.model}",
        "Add the hosted agent",
        {"name": "codex"},
        bad={"command": "'unclosed"},
        taken={"name": "reader"},
    ),
    "edit-agent": Case(
        "/agents/{w.agent}/edit/",
        "Save the agent",
        {"description": "Reads"},
        bad={"model": "gpt"},
        meanwhile=lambda w: w.add("agents", name="reader", tools=[]),
    ),
    "try-agent": Case("{w.base}/agents/?{w.hosted_agent}", "Test", stores_nothing=True),
    "remove-agent": Case(
        "/agents/{w.agent}/remove/",
        "Remove the agent",
        meanwhile=lambda w: w.add("runbooks", text=runbook({"goal": "Go", "agent": "reader"})),
    ),
    "memories": Case(
        "{w.base}/memories/", "Remember it", {"text": "Tea"}, bad={"text": "x" * 9999}
    ),
    "edit-memory": Case(
        "/memories/{w.memory}/",
        "Save",
        {"text": "Tea at five"},
        bad={"text": ""},
        meanwhile=lambda w: w.api.patch(f"memories/{w.memory}/", {"text": "Coffee"}),
    ),
    "remove-memory": Case(
        "/memories/{w.memory}/remove/",
        "Remove the memory",
        meanwhile=lambda w: w.api.patch(f"memories/{w.memory}/", {"text": "Coffee"}),
    ),
    "triggers": Case(
        "{w.base}/triggers/?{w.trigger}",
        "Save the trigger",
        {"name": "weekly", "goal": "Go"},
        bad={"cron": "often"},
        taken={"name": "nightly"},
    ),
    "trigger": Case(
        "{w.base}/triggers/?{w.trigger}",
        "Fire it",
        bad={"payload": "{{"},
        meanwhile=lambda w: w.api.patch(f"triggers/{w.trigger}/", {"inputs": {"count": "9"}}),
    ),
    "edit-trigger": Case(
        "/triggers/{w.trigger}/edit/",
        "Save the trigger",
        {"cron": "0 3 * * *"},
        bad={"inputs": "count=many"},
        meanwhile=lambda w: w.api.patch(f"triggers/{w.trigger}/", {"autonomy": "advisory"}),
    ),
    "delivery": Case(
        "/deliveries/{w.delivery}/",
        "Save these in the trigger",
        {"when": "!ready"},
        bad={"when": "ready =="},
        meanwhile=lambda w: w.api.patch("triggers/hook/", {"when": "late"}),
    ),
    "retry-delivery": Case("/deliveries/{w.delivery}/", "Take it again"),
    "remove-trigger": Case("/triggers/{w.trigger}/remove/", "Remove the trigger"),
    "switch-trigger": Case("{w.base}/triggers/?{w.trigger}", "Switch off"),
    "connections": Case(
        "{w.base}/connections/?preset=other&{w.connection}",
        "Save the connection",
        {"name": "api"},
        bad={"hosts": "no such host"},
        taken={"name": "db"},
    ),
    "edit-connection": Case(
        "/connections/{w.connection}/edit/",
        "Save the connection",
        {"name": "orders"},
        bad={"reads": "DELETE /"},
        taken={"name": "{w.other_connection}"},
        meanwhile=lambda w: w.ws.connect("db", variables={"TOKEN": "a-newer-secret"}),
    ),
    "try-connection": Case("{w.base}/connections/?{w.code_host[id]}", "Test", stores_nothing=True),
    "remove-connection": Case("/connections/{w.connection}/remove/", "Remove the connection"),
    "set-secret": Case(
        "{w.base}/connections/?{w.secret}",
        "Save the secret",
        {"name": "KEY", "value": "another-secret"},
        bad={"value": "short"},
        taken={"name": "NPM_TOKEN"},
    ),
    "edit-secret": Case(
        "/secrets/{w.secret}/edit/",
        "Save the secret",
        {"value": "another-secret"},
        bad={"value": "short"},
        meanwhile=lambda w: w.add("secrets", name="NPM_TOKEN", value="a-third-secret"),
    ),
    "remove-secret": Case("/secrets/{w.secret}/remove/", "Remove the secret"),
    "members": Case(
        "{w.base}/members/",
        "Add the member",
        {"username": "{w.bob}"},
        bad={"username": "nobody"},
        taken={"username": "ada"},
    ),
    "edit-member": Case(
        "/memberships/{w.member}/edit/",
        "Save the role",
        {"role": "owner"},
        meanwhile=lambda w: w.add("members", username="bob", role="operator"),
    ),
    "remove-member": Case("/memberships/{w.member}/remove/", "Remove the member"),
    "notifications": Case(
        "{w.base}/notifications/?{w.receiver}",
        "Add the receiver",
        {"channel": "slack", "address": "http://127.0.0.1:9/hook"},
        bad={"address": "http://127.0.0.1:99999/"},
        taken={"address": "http://127.0.0.1:9/taken"},
    ),
    "try-receiver": Case("{w.base}/notifications/?{w.receiver}", "Send a test"),
    "remove-receiver": Case("/receivers/{w.receiver}/remove/", "Remove the receiver"),
    "change-password": Case(
        "/account/?{w.own_password}",
        "Change the password",
        {"old_password": PASSWORD, **NEW_PASSWORD},
        bad={"old_password": "wrong"},
    ),
    "create-token": Case("/account/", "Create a token", bad={"days": "0"}),
    "revoke-token": Case("/tokens/{w.token}/revoke/", "Revoke the token"),
    "models": Case(
        "/models/?{w.model}",
        "Save",
        {"name": "ollama:large", "api_key": "a-key"},
        bad={"name": "opnai:large"},
        taken={"name": "ollama:small"},
    ),
    "edit-model": Case(
        "/models/{w.model}/edit/",
        "Save",
        {"context": "9000"},
        bad={"base_url": "http://127.0.0.1:port/v1"},
        meanwhile=lambda w: w.save_model(role="planner", input_price=1),
    ),
    "remove-model": Case(
        "/models/{w.model}/remove/",
        "Remove the model",
        meanwhile=lambda w: w.add("agents", name="small", model="ollama:small"),
    ),
    "extensions": Case(
        "/extensions/?{w.server}",
        "Add the server",
        {"name": "more", "command": "{w.server_command}"},
        bad={"command": "'unclosed"},
        taken={"name": "docs"},
    ),
    "edit-server": Case(
        "/mcp-servers/{w.server}/edit/",
        "Save the server",
        {"variables": "TOKEN=a-long-secret"},
        bad={"variables": "TOKEN=(stored)"},
        meanwhile=lambda w: w.api.patch(f"mcp-servers/{w.server}/", {"variables": {"A": "b"}}),
    ),
    "refresh-server": Case("/extensions/?{w.server}", "List its tools again", stores_nothing=True),
    "remove-server": Case("/mcp-servers/{w.server}/remove/", "Remove the server"),
    "invite": Case("/people/", "Make an invitation link", bad={"note": "x" * 201}),
    "password-link": Case("/people/", "Password link"),
    "change-account": Case("/people/{w.bob}/disable/", "Switch off"),
    "withdraw-invitation": Case("/invitations/{w.invitation}/withdraw/", "Withdraw"),
}
