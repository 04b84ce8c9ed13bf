"""The records that the cases of the forms work on."""

import sys
import weakref
from contextlib import ExitStack
from functools import cached_property

from django.contrib.auth.models import User

from runs.engine.context.tool_context import sandbox
from runs.models import Call, Clone, Invitation, Membership, Token
from runs.services.access import Actor
from runs.services.accounts import accounts, invitations
from runs.services.system import language_models
from tests.support.api import runbook, sh, step
from tests.support.browser import PASSWORD
from tests.support.code_hosts import refusing_address
from tests.support.drafts import in_draft
from tests.support.forms import open_form
from tests.support.hooks import add_hook, deliver
from tests.support.paths import ROOT
from tests.support.previews import process_row
from tests.support.skipping import skip_or_fail


class World:
    """Each thing is made when a case first names it."""

    def __init__(self, ws, client, start_driver, tmp_path):
        self.stack = ExitStack()
        weakref.finalize(self, self.stack.close)
        self.ws, self.api, self.client = ws, ws.api, client
        self.start_driver, self.tmp_path = start_driver, tmp_path
        self.base = f"/workspaces/{ws.id}"

    def add(self, kind, **body):
        return self.api.post(f"workspaces/{self.ws.id}/{kind}/", body, 201)

    @cached_property
    def clone(self):
        made = self.api.post("workspaces/", {"name": "Clone", "clone": str(self.tmp_path)}, 201)
        Clone.objects.update(asked_at=None, status="ready")
        return made["id"]

    @cached_property
    def agent(self):
        return self.add("agents", name="reader")["id"]

    @cached_property
    def hosted_agent(self):
        model = self.model and "ollama:small"
        return self.add("agents", name="guest", command=["not-installed"], model=model)["id"]

    @cached_property
    def memory(self):
        return self.add("memories", text="Tea at four")["id"]

    @cached_property
    def runbook(self):
        inputs = {"count": {"type": "integer", "default": 1}}
        return self.add("runbooks", text=runbook(sh("ls"), name="List", inputs=inputs))["id"]

    @cached_property
    def delivery(self):
        add_hook(self.ws, "standard", runbook=self.runbook, when="ready")
        return deliver(self.api, "standard", {"ready": False}, 200)["delivery"]

    @cached_property
    def trigger(self):
        return self.add("triggers", name="nightly", runbook=self.runbook)["name"]

    @cached_property
    def connection(self):
        return self.ws.connect("db", variables={"TOKEN": "a-long-secret"})["id"]

    @cached_property
    def code_host(self):
        nowhere = self.stack.enter_context(refusing_address())
        return self.ws.connect("gitea", code_host="gitea", address=nowhere, token="a-long-token")

    @cached_property
    def other_connection(self):
        return self.ws.connect("cache")["name"]

    @cached_property
    def secret(self):
        return self.add("secrets", name="NPM_TOKEN", value="a-long-secret")["id"]

    @cached_property
    def rule(self):
        return self.ws.rule("deny")["id"]

    @cached_property
    def receiver(self):
        return self.add("receivers", channel="slack", address="http://127.0.0.1:9/taken")["id"]

    @cached_property
    def bob(self):
        return accounts.add_user(username="bob", password=PASSWORD)

    @cached_property
    def member(self):
        self.add("members", username=self.bob.username, role="viewer")
        return Membership.objects.get(user=self.bob).pk

    @cached_property
    def token(self):
        self.api.post("tokens/", {"label": "CI"}, 201)
        return Token.objects.get(label="CI").pk

    @cached_property
    def invitation_link(self):
        return invitations.create(actor=Actor(self.api.user))

    @cached_property
    def invitation(self):
        return self.invitation_link and Invitation.objects.get().pk

    @cached_property
    def password_link(self):
        return accounts.password_link(self.bob)

    @cached_property
    def setup_link(self):
        User.objects.update(is_superuser=False)
        return accounts.setup_link()

    @cached_property
    def own_password(self):
        self.api.user.set_password(PASSWORD)
        self.api.user.save()
        self.client.force_login(self.api.user)
        return PASSWORD

    def save_model(self, **settings):
        return language_models.save(actor=Actor(self.api.user), name="ollama:small", **settings)

    @cached_property
    def model(self):
        return self.save_model(role="planner").pk

    @cached_property
    def server_command(self):
        (self.tmp_path / "mcp").mkdir()
        (self.tmp_path / "mcp/mode").write_text("")
        script = self.tmp_path / "mcp/server.py"
        script.write_text((ROOT / "tests/data/mcp_server.py").read_text())
        return f"{sys.executable} {script} {script.parent}"

    @cached_property
    def server(self):
        body = {"name": "docs", "command": self.server_command}
        return self.api.post("mcp-servers/", body, 201)["id"]

    @cached_property
    def backtest(self):
        form = open_form(self.client, f"{self.base}/rules/", "Backtest the rule")
        return form.send({"prefix": "git push"})["Location"]

    @cached_property
    def goal_run(self):
        return self.model and self.ws.start(goal="Go").id

    @cached_property
    def waiting_run(self):
        driver = self.start_driver()
        run = self.ws.run(step("write_file", path="a", content="a"))
        run.card()
        driver.stop()
        return run.id

    @cached_property
    def review(self):
        if not sandbox().works:
            skip_or_fail("A draft needs the sandbox.")
        driver = self.start_driver()
        card = in_draft(self.ws, "echo a > a").review()
        driver.stop()
        return card["id"]

    @cached_property
    def noted(self):
        open_form(self.client, f"/cards/{self.review}/", "Save the note").send({"text": "Why?"})
        return self.review

    @cached_property
    def ended_run(self):
        driver = self.start_driver()
        run = self.ws.run(step("write_file", path="a", content="a"), autonomy="full").completes()
        driver.stop()
        return run.id

    @cached_property
    def failed_in_a_draft(self):
        if not sandbox().works:
            skip_or_fail("A draft needs the sandbox.")
        driver = self.start_driver()
        run = in_draft(self.ws, "echo a > a", "exit 1").rests("failed")
        driver.stop()
        return run

    @cached_property
    def draft(self):
        return self.failed_in_a_draft.data["draft"]

    @cached_property
    def step_in_a_draft(self):
        return self.failed_in_a_draft.calls[0]["id"]

    @cached_property
    def fork(self):
        route = f"conversations/{self.failed_in_a_draft.conversation}/fork/"
        return self.model and self.api.post(route, {}, 201)["id"]

    @cached_property
    def run_with_a_process(self):
        return process_row(self.step_in_a_draft).call.run_id

    @cached_property
    def refused_host(self):
        tried = [{"host": "cdn.test:443", "allowed": False}]
        return Call.objects.filter(run=self.ended_run).update(tool="shell", hosts=tried)

    @cached_property
    def other_workspace(self):
        return self.api.workspace_of_its_own() and "own"
