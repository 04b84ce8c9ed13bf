"""Deliveries from a real Gitea and a real Alertmanager, to a real server."""

import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from helix_operator.client import Client
from tests.support.api import Run
from tests.support.hooks import SECRET, add_preset, deliver, log_of
from tests.support.model import Model, finish, use
from tests.support.programs import daemon, get, program
from tests.support.server import NO_TLS, Server, free_port
from tests.support.waiting import until


@pytest.fixture(scope="module")
def scripted():
    with (model := Model()).running():
        yield model


@pytest.fixture(scope="module")
def shared(tmp_path_factory, scripted):
    server = Server(tmp_path_factory.mktemp("senders"))
    server.env |= {"HELIX_MODEL": "openai:scripted", "HELIX_MODEL_BASE_URL": f"{scripted.url}/v1"}
    try:
        yield server.sign_in().start()
    finally:
        server.close()


class Hook:
    """A trigger from one of Gitea's presets, with a new repository that sends it every event."""

    def __init__(self, server, gitea, preset, *, content_type="json"):
        self.api, self.name, self.repository = server.api, preset, gitea.add_repository()
        ws = server.api.workspace_of_its_own()
        ws.connect(**gitea.connection())
        book = {"text": "tasks: [{id: look, tool: list_files}]"}
        runbook = self.api.post(f"workspaces/{ws.id}/runbooks/", book, 201)["id"]
        add_preset(ws, preset, preset, runbook=runbook, goal=None)
        url = f"{server.url}/api/v1/hooks/{preset}/"
        config = {"url": url, "secret": SECRET, "content_type": content_type}
        events = ["issues", "issue_label", "issue_comment", "status"]
        hook = {"type": "gitea", "active": True, "config": config, "events": events}
        self.repository.call("POST", "hooks", hook)

    def after(self, method, route, body=None, **options):
        """Do something in Gitea, and return the log's entry for the delivery that it causes."""
        before = len(log_of(self.api, self.name))
        self.repository.call(method, route, body, **options)
        return until(lambda: log_of(self.api, self.name)[before:], timeout=90)[0]


def test_a_label_in_gitea_starts_one_run(shared, gitea):
    hook = Hook(shared, gitea, "gitea-label")
    bug, helix, urgent = (
        hook.repository.call("POST", "labels", {"name": name, "color": "#336699"})["id"]
        for name in ("bug", "helix", "urgent")
    )
    assert hook.after("POST", "issues", {"title": "Totals are off"})["outcome"] == "filtered"
    assert hook.after("POST", "issues/1/labels", {"labels": [bug]})["outcome"] == "filtered"
    taken = hook.after("POST", "issues/1/labels", {"labels": [helix]})
    assert (taken["outcome"], taken["title"]) == ("started", "#1 Totals are off")
    later = hook.after("POST", "issues/1/labels", {"labels": [urgent]})
    assert (later["outcome"], later["run"]) == ("repeated", taken["run"])

    hook.repository.call("POST", "issues", {"title": "Opened with it", "labels": [helix]})
    started = "triggers/gitea-label/deliveries/?outcome=started"
    until(lambda: hook.api.all(started)[0]["title"] == "#2 Opened with it", timeout=90)


def test_a_mention_in_gitea_starts_a_run_only_for_a_person_who_may_write(shared, gitea):
    hook = Hook(shared, gitea, "gitea-mention", content_type="form")
    (reader, readers), (writer, writers) = gitea.add_user(), gitea.add_user()
    hook.repository.add_collaborator(reader, "read")
    hook.repository.add_collaborator(writer, "write")
    hook.after("POST", "issues", {"title": "Prix & qualité"})

    def comment(text, token):
        return hook.after("POST", "issues/1/comments", {"body": text}, token=token)

    assert comment("I see it too.", writers)["outcome"] == "filtered"
    denied = comment("@helix please fix this", readers)
    assert denied["reason"] == f"{reader} has no write access to {hook.repository.name}."
    run = hook.api.get(f"runs/{comment('@helix please fix this', writers)['run']}/")
    assert (run["title"], run["started_by"]) == ("#1 Prix & qualité", f"gitea:{writer}")


def test_the_failed_checks_of_a_commit_in_gitea_start_one_run(shared, gitea):
    hook = Hook(shared, gitea, "gitea-check")
    route = f"statuses/{hook.repository.branches()['main']}"
    states = [("lint", "success"), ("tests", "failure"), ("types", "failure")]
    entries = [hook.after("POST", route, {"context": name, "state": to}) for name, to in states]
    assert [entry["outcome"] for entry in entries] == ["filtered", "started", "repeated"]
    assert entries[1]["title"] == "tests failed"


@pytest.fixture
def alertmanager(shared, tmp_path):
    """Gives a function that tells it of one alert, as Prometheus would."""
    webhook = {
        "url": f"{shared.url}/api/v1/hooks/alerts/",
        "http_config": {"authorization": {"credentials": SECRET}},
    }
    timing = {"group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"}
    config = {
        "route": {"receiver": "helix", "group_by": ["alertname"], **timing},
        "receivers": [{"name": "helix", "webhook_configs": [webhook]}],
    }
    (tmp_path / "alertmanager.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        program("prometheus-alertmanager", "alertmanager"),
        f"--config.file={tmp_path}/alertmanager.yml",
        f"--storage.path={tmp_path}/alertmanager",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]

    def tell(start, end):
        alert = {
            "labels": {"alertname": "CheckoutErrors", "service": "shop"},
            "annotations": {"summary": "Checkouts fail"},
            "startsAt": start.isoformat(),
            "endsAt": end.isoformat(),
        }
        url = f"http://{address}/api/v2/alerts"
        httpx.post(url, json=[alert], trust_env=False, verify=NO_TLS, timeout=60).raise_for_status()

    with daemon(command, lambda: get(f"http://{address}/-/ready").is_success, env={}):
        yield tell


def test_an_alert_that_fires_repeats_and_resolves_is_one_run_that_reads_a_log(
    shared, scripted, alertmanager, folder, tmp_path, sandbox
):
    log = tmp_path / "logs/shop.log"
    log.parent.mkdir()
    log.write_text("ERROR checkout: the pool of connections is exhausted\n")
    ws = shared.api.workspace(folder, mounts=[str(log.parent)])
    add_preset(ws, "alertmanager-alert", "alerts")
    scripted.script(use("read_file", path=str(log)), finish("The pool is too small."))

    def entry_that_says(words):
        return until(
            lambda: [each for each in log_of(ws.api, "alerts") if words in each["reason"]],
            lambda: f"{words} in {log_of(ws.api, 'alerts')}",
            timeout=90,
        )[0]

    now, hour = datetime.now(UTC), timedelta(hours=1)
    alertmanager(now - 3 * hour, now + hour)
    repeat = entry_that_says("is a repeat")
    alertmanager(now - 3 * hour, now - 2 * hour)
    end = entry_that_says("has resolved")

    (data,) = ws.api.all(f"runs/?workspace={ws.id}")
    assert repeat["run"] == end["run"] == data["id"]
    assert data["title"] == "CheckoutErrors: Checkouts fail"
    run = Run(ws.api, data).completes(90)
    assert "the pool of connections is exhausted" in run.calls[0]["observations"][0]["output"]

    scripted.script(finish("It is the pool again."))
    alertmanager(now - hour, now + hour)
    until(lambda: len(ws.api.all(f"runs/?workspace={ws.id}")) == 2, timeout=90)


def test_the_client_sets_a_hook_up_and_tries_a_delivery_again(shared):
    with Client(shared.url, shared.token) as helix:
        workspace = helix.add_workspace("by the client").id
        book = {"text": "tasks: [{id: look, tool: list_files}]"}
        runbook = shared.api.post(f"workspaces/{workspace}/runbooks/", book, 201)["id"]
        made = helix.save_trigger(workspace, "paid", runbook=runbook, sender="standard", when="a")
        deliver(shared.api, "standard", {"b": 1}, 200, "paid", secret=made.secret)
        (entry,) = helix.deliveries("paid")
        assert helix.get_delivery(entry.id).payload == {"b": 1}
        assert helix.check_delivery(entry.id, when="b").passes
        assert helix.retry_delivery(entry.id) is None
        assert helix.update_trigger("paid", when="b").secret == ""
        assert helix.retry_delivery(entry.id).id == helix.deliveries("paid")[0].run
        helix.remove_trigger("paid")
        assert helix.triggers(workspace) == []
