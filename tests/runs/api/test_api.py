import json
import re

import pytest
from django.core.management import call_command

from tests.support.api import runbook, step

LIST = runbook(step("list_files"))


def test_a_token_is_required(api):
    for header in ("", "Bearer nope", "Basic YTpi"):
        answer = api.http.get("/api/v1/runs/", headers={"Authorization": header})
        assert (answer.status_code, "detail" in answer.json()) == (401, True)


def test_what_is_not_yours_does_not_exist_and_a_viewer_only_watches(ws, api_for):
    run = ws.run(step("write_file", path="a", content="a"))
    card, bob = run.card(), api_for("bob")
    routes = [f"runs/{run.id}/{end}" for end in ("", "calls/", "events/")]
    routes += [f"approvals/{card['id']}/", f"workspaces/{ws.id}/"]
    for route in routes:
        bob.get(route, 404)
    assert bob.all("runs/") == bob.all("approvals/") == bob.all("workspaces/") == []

    ws.api.post(f"workspaces/{ws.id}/members/", {"username": "bob", "role": "viewer"}, 201)
    for route in routes:
        bob.get(route)
    decision = {"choice": "approve", "digest": card["digest"]}
    bob.post(f"approvals/{card['id']}/decision/", decision, 403)
    bob.post(f"runs/{run.id}/cancel/", expect=403)
    bob.post("runs/", {"workspace": ws.id, "runbook": LIST}, 403)
    bob.patch(f"workspaces/{ws.id}/", {"grants": []}, 403)


def test_only_an_admin_names_a_folder(api_for, folder, settings):
    bob = api_for("bob")
    bob.post("workspaces/", {"name": "x", "path": str(folder)}, 403)
    own = bob.post("workspaces/", {"name": "x"}, 201)
    assert own["path"] == str(settings.HELIX_HOME / "workspaces" / own["id"])
    bob.patch(f"workspaces/{own['id']}/", {"mounts": [str(folder)]}, 403)
    assert bob.all(f"workspaces/{own['id']}/members/") == [{"username": "bob", "role": "owner"}]


def test_a_bad_workspace_is_refused(api, folder, settings):
    home = settings.HELIX_HOME
    (home / "blobs").mkdir(exist_ok=True)
    (folder / "link").symlink_to(home)
    for fields, field, cause in [
        ({"path": str(folder / "nope")}, "path", "does not exist"),
        ({"path": "relative"}, "path", "absolute"),
        ({"path": str(home.parent)}, "path", "contains Helix's own data"),
        ({"path": str(folder / "link")}, "path", "contains Helix's own data"),
        ({"path": str(home / "blobs")}, "path", "lies in Helix's own data"),
        ({"grants": ["shel"]}, "grants", "Did you mean 'shell'?"),
        ({"stuck_turns": 0}, "stuck_turns", "from 1"),
        ({"grant": []}, "grant", "Did you mean 'grants'?"),
        ({"name": ""}, "name", "blank"),
    ]:
        assert cause in api.post("workspaces/", {"name": "x", **fields}, 400)[field][0]
    assert api.all("workspaces/") == []


def test_a_bad_run_is_refused_and_nothing_is_created(idle_ws, model):
    api = idle_ws.api
    for fields, field, cause in [
        ({}, "goal", "either"),
        ({"goal": "Go", "runbook": LIST}, "goal", "either"),
        ({"goal": "x" * 100_001}, "goal", "100,000"),
        ({"goal": "  "}, "goal", "empty"),
        ({"goal": "Go", "autonomy": "total"}, "autonomy", "not a valid choice"),
        ({"goal": "Go", "budget": {"turn": 1}}, "budget", "Did you mean 'turns'?"),
        ({"goal": "Go", "budget": {"turns": -1}}, "budget", "turns"),
        ({"goal": "Go", "budget": {"seconds": "long"}}, "budget", "seconds"),
        ({"runbook": runbook(step("nope"))}, "runbook", "line 3"),
        ({"runbook": LIST, "inputs": {"x": 1}}, "inputs", "is not an input"),
    ]:
        assert cause in api.post("runs/", {"workspace": idle_ws.id, **fields}, 400)[field][0]
    idle_ws.root.rmdir()
    assert (
        "does not exist"
        in api.post("runs/", {"workspace": idle_ws.id, "goal": "Go"}, 400)["detail"]
    )
    assert api.all("runs/") == api.all("conversations/") == []


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b"[" * 100_000, 400), (b" " * 2_200_000, 413)],
    ids=["cut", "list", "bytes", "deep", "large"],
)
def test_a_malformed_body_gets_a_clear_answer(api, body, status):
    headers = {"Content-Type": "application/json"}
    answer = api.http.post("/api/v1/runs/", content=body, headers=headers)
    assert (answer.status_code, "detail" in answer.json()) == (status, True)


def test_an_idempotency_key_starts_one_run(idle_ws):
    api, key = idle_ws.api, {"Idempotency-Key": "k"}
    body = {"workspace": idle_ws.id, "runbook": LIST}
    first, second = (api.post("runs/", body, 202, headers=key) for _ in range(2))
    assert first["id"] == second["id"]
    api.post("runs/", {**body, "autonomy": "full"}, 409, headers=key)
    assert len(api.all("runs/")) == len(api.all("conversations/")) == 1


def test_lists_are_paged_and_events_resume_after_a_seq(ws):
    run = ws.run(*[step("list_files")] * 5).completes()
    events = run.events
    assert ws.api.all(f"runs/{run.id}/events/?after=3&limit=4") == events[3:]
    assert ws.api.all(f"runs/{run.id}/calls/?limit=2") == run.calls
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", events[0]["at"])
    assert "after" in ws.api.get(f"runs/{run.id}/events/?after=x", 400)


def test_an_event_refers_to_a_large_content_by_hash(ws):
    run = ws.run(step("write_file", path="a", content="x" * 500_000), autonomy="full").completes()
    assert len(json.dumps(run.events)) < 10_000
    assert len(run.calls[0]["args"]["content"]) == 500_000


def test_a_policy_check_runs_nothing(idle_ws, sandbox):
    opinion = idle_ws.check("shell", "full", command="touch a && rm -rf b")
    assert (opinion["risk"], opinion["verdict"]) == ("destructive", "ask")
    assert opinion["reasons"][0].startswith("`rm -rf b`")
    idle_ws.set(grants=[])
    opinion = idle_ws.check("write_file", path="a", content="")
    assert (opinion["risk"], opinion["verdict"]) == ("write", "deny")
    assert list(idle_ws.root.iterdir()) == []


def test_the_schema_is_valid_and_has_its_page(api, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/v1/approvals/{id}/decision/" in api.get("schema/?format=json")["paths"]
    assert "swagger" in api.http.get("/api/v1/docs/").text
    api.get("nothing/", 404)
