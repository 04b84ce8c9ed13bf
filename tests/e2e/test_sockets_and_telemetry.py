"""What only a real server shows: sockets, spans, metrics, logs and the audit's commands."""

import json
import subprocess
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.api import step
from tests.support.http import Inbox
from tests.support.model import done, finish, plan, use
from tests.support.paths import ROOT
from tests.support.waiting import until


def test_losing_a_role_or_a_token_ends_open_sockets(helix, folder):
    ws = helix.api.workspace(folder)
    run = ws.run(step("write_file", path="a", content="a"))
    last = len(run.card("plan") and run.events)
    helix.helix("user", "add", "bob")
    helix.api.post(f"workspaces/{ws.id}/members/", {"username": "bob", "role": "viewer"}, 201)
    spare = helix.api.post("tokens/", {}, 201)
    losses = {
        helix.helix("token", "create", "bob").stdout.strip(): f"workspaces/{ws.id}/members/bob/",
        spare["secret"]: f"tokens/{spare['id']}/",
    }
    url = f"ws://127.0.0.1:{helix.port}/ws/runs/{run.id}/?after={last - 1}"
    for secret, route in losses.items():
        with connect(
            url, additional_headers={"Authorization": f"Bearer {secret}"}, proxy=None
        ) as socket:
            assert json.loads(socket.recv(30))["seq"] == last
            helix.api.delete(route)
            with pytest.raises(ConnectionClosed, match="4403"):
                socket.recv(30)


def spans_in(inbox):
    requests = [ExportTraceServiceRequest.FromString(body) for _, body in inbox.requests]
    scopes = [scope for r in requests for each in r.resource_spans for scope in each.scope_spans]
    return {span.name: span for scope in scopes for span in scope.spans}


def test_a_run_is_one_trace_and_shows_in_metrics_logs_and_notifications(
    server, folder, model_server
):
    write = use("write_file", path="a", content="private words")
    model_server.script(plan("work"), [write, done("work")], finish())
    with Inbox().running() as receiver, Inbox().running() as hook:
        server.env |= {
            "HELIX_MODEL": "openai:scripted",
            "HELIX_MODEL_BASE_URL": model_server.url,
            "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url,
            "OTEL_BSP_SCHEDULE_DELAY": "50",
            "HELIX_LOG_FORMAT": "json",
            "HELIX_LOG_LEVEL": "info",
        }
        ws = server.sign_in().start().api.workspace(folder)
        ws.api.post(
            f"workspaces/{ws.id}/receivers/", {"channel": "slack", "address": hook.url}, 201
        )
        run = ws.start(goal="Go").approve().completes()
        until(lambda: len(spans_in(receiver)) == 5, lambda: list(spans_in(receiver)))
        hook.received(3)

    spans = spans_in(receiver)
    parents = {
        name: next((p for p in spans if spans[p].span_id == s.parent_span_id), None)
        for name, s in spans.items()
    }
    assert parents == {
        "invoke_agent model": None,
        "chat scripted": "invoke_agent model",
        "wait_for_approval plan": "invoke_agent model",
        "execute_tool write_file": "invoke_agent model",
        "wait_for_approval call": "execute_tool write_file",
    }
    assert len({span.trace_id for span in spans.values()}) == 1
    chat = {each.key: each.value for each in spans["chat scripted"].attributes}
    assert (
        chat["gen_ai.provider.name"].string_value,
        chat["gen_ai.usage.output_tokens"].int_value,
    ) == ("openai", 20)
    assert not any(b"private words" in body for _, body in receiver.requests)

    reader = server.helix("token", "create", "ada", "--scope", "read").stdout.strip()
    scraped = server.http.get("/metrics", headers={"Authorization": f"Bearer {reader}"}).text
    samples = {
        (s.name, *s.labels.values()): s.value
        for f in text_string_to_metric_families(scraped)
        for s in f.samples
    }
    assert samples["helix_runs", "completed"] == samples["helix_decisions_total", "approve"] == 1
    assert samples["helix_used_turns_total",] == 3

    logged = [json.loads(line) for line in server.log.read_text().splitlines() if line[:1] == "{"]
    assert {"run": run.id, "message": "The run is completed"}.items() <= logged[-1].items()


def test_the_audit_is_verified_and_exported(helix, folder):
    run = helix.api.workspace(folder).run(step("list_files")).completes()
    assert "is whole" in helix.helix("audit", "verify").stdout
    assert len(helix.helix("audit", "export", "--run", run.id).stdout.splitlines()) == len(
        run.events
    )
    helix.python(f"Event.objects.filter(run='{run.id}', seq=2).delete()")
    assert f"Event 2 of run {run.id} was removed" in helix.helix("audit", "verify", expect=1).stdout


def test_the_deployment_check_is_clean_with_https(server):
    command = [
        sys.executable,
        ROOT / "manage.py",
        "check",
        "--deploy",
        "--fail-level=WARNING",
    ]
    env = {**server.env, "HELIX_URL": "https://helix.example.com"}
    checked = subprocess.run(command, env=env, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
