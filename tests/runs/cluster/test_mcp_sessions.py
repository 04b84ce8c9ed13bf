"""A conversation keeps one session with an MCP server."""

import pytest

from runs.cluster import queue
from runs.cluster.keeper import sessions
from runs.models import Lease, McpSession
from tests.support.api import step
from tests.support.mcp import GONE, SHOW, Notes, again, last, note
from tests.support.model import done, finish, plan, task, use
from tests.support.network import Site, serving, tried
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("keeper", "sandbox")


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "notes")


def outputs(run):
    return [seen["output"] for call in run.calls for seen in call["observations"]]


def test_state_lasts_through_a_card_and_a_new_driver_and_is_not_shared(
    idle_ws, start_driver, notes
):
    notes.add_to(idle_ws)
    driver = start_driver()
    run = idle_ws.run(note("one"), note("two")).approve()
    card = run.card()
    assert idle_ws.run(SHOW).completes().output == "nothing"
    driver.stop()
    run.decide(card, "approve")
    assert queue.claim(Lease(cluster="elsewhere"), []) == []
    start_driver()
    run.completes()
    later = last(again(run, SHOW).completes())
    assert later["output"] == "one two"
    assert not later["remark"]


def test_only_a_call_that_may_write_changes_the_workspace(ws, notes):
    notes.add_to(ws)
    steps = [
        step("notes_write_unasked", name="a"),
        note("kept"),
        step("notes_write", name="b"),
        step("notes_write_unasked", name="c"),
        SHOW,
    ]
    run = ws.run(*steps, autonomy="full").completes()
    refused = "Read-only file system"
    assert outputs(run) == [refused, "kept", "written", refused, "kept"]
    assert [path.name for path in ws.root.iterdir()] == ["b"]

    holding = again(run, step("notes_write", name="d", keep_open=True), steps[0]).completes()
    assert last(holding)["output"] == refused
    assert "had to be read-only" in last(holding)["remark"]


def test_a_new_secret_file_is_masked_and_its_own_secrets_are_redacted(ws, notes):
    notes.add_to(ws, variables={"TOKEN": "tulip-9f8e7d6c"})
    run = ws.run(SHOW).completes()
    ws.write(".env", "KEY=abcdefgh12345678\n")
    seen = last(again(run, step("notes_read", name=".env")).completes())
    assert seen["output"] == "<> [redacted:TOKEN]"
    assert "secret files" in seen["remark"]


def test_a_session_in_a_draft_writes_there_and_ends_with_it(ws, notes):
    notes.add_to(ws)
    run = ws.run(note("one"), step("notes_write", name="a"), SHOW, draft=True)
    run.review()
    assert outputs(run)[:3] == ["one", "written", "one"]
    assert not (ws / "a").exists()
    run.end_review("approve").completes()
    assert (ws / "a").exists()
    notes.ends()
    assert "Its draft has ended" in last(again(run, SHOW).completes())["remark"]


def test_it_ends_when_idle_edited_crowded_out_or_removed(ws, notes, settings, monkeypatch):
    notes.add_to(ws)
    run = ws.run(note("one"), autonomy="full").completes()
    settings.HELIX_PROCESS_IDLE_SECONDS = 0
    notes.ends()
    settings.HELIX_PROCESS_IDLE_SECONDS = 3600
    after = again(run, SHOW, SHOW).completes()
    assert "idle for too long" in after.calls[0]["observations"][0]["output"]
    assert not last(after)["remark"]

    ws.api.patch(notes.route, {"variables": {"A": "b"}})
    assert "settings were changed" in last(again(run, SHOW).completes())["remark"]

    monkeypatch.setattr(sessions, "MOST_SESSIONS", 1)
    ws.run(SHOW).completes()
    assert "needed its place" in McpSession.objects.get(conversation=run.conversation).reason

    ws.api.delete(notes.route)
    notes.ends()


def test_a_cancel_ends_the_server(ws, notes):
    notes.add_to(ws)
    run = ws.run(step("notes_hang"), autonomy="full")
    until((ws / "hanging").exists)
    run.do("cancel")
    run.reaches("cancelled")
    assert run.statuses == ["cancelled"]
    notes.ends()


def test_an_unknown_outcome_goes_to_a_person_and_the_model_is_told_of_the_loss(ws, notes, model):
    notes.add_to(ws)
    model.script(
        [plan(task("t")), use("notes_crash")],
        use("notes_show"),
        [done("t"), finish()],
    )
    run = ws.start(goal="Take notes", autonomy="full")
    run.choose("happened", "in_doubt").completes()
    assert GONE in model.requests[-1].last


def test_in_a_listed_workspace_it_reaches_only_its_own_hosts(ws, notes, ada):
    ws.set(network="listed")
    with serving(Site()) as listed, serving(Site("127.0.0.2")) as other:
        notes.add_to(ws, network=True, hosts=[listed.host])
        run = ws.run(step("notes_fetch", url=listed.url), step("notes_fetch", url=other.url))
        assert f"It can reach only `{listed.host}`." in run.card()["reasons"]
        run.approve_all()
    assert outputs(run)[0] == "hello"
    assert tried(run.calls[0]) == {listed.host: True}
    assert other.connections == 0
    assert tried(run.calls[1]) == {other.host: False}
    assert "hosts of the MCP server notes" in run.output
    page = ada.get(f"/workspaces/{ws.id}/network/").text
    assert "An admin can add this one" in page
    assert "<button>Allow" not in page


def test_where_the_gateway_cannot_work_its_network_is_refused(ws, notes, settings):
    ws.set(network="listed")
    notes.add_to(ws, network=True)
    settings.HELIX_SANDBOX = "off"
    run = ws.run(SHOW).choose("step_by_step", "plan")
    assert "gateway does not work here" in run.rests("failed").output


def test_over_http_each_conversation_has_a_session_until_the_server_forgets_it(ws, notes):
    with notes.over_http() as settings:
        notes.add_to(ws, **settings)
        run = ws.run(note("one"), autonomy="full").completes()
        assert ws.run(SHOW).completes().output == "nothing"
        assert again(run, SHOW).completes().output == "one"
    with notes.over_http():
        seen = last(again(run, note("two")).completes())
    assert seen["output"] == "two"
    assert GONE in seen["remark"]


def test_a_refusal_says_what_is_wrong_with_the_credentials(ws, notes):
    def refusal(token=""):
        variables = {"Authorization": f"Bearer {token}"} if token else {}
        body = {"name": "notes", "url": notes.url, "variables": variables}
        return ws.api.post("mcp-servers/", body, 400)["detail"]

    with notes.over_http() as settings:
        assert "(HTTP 401), and none were sent. An admin sets them on the Ext" in refusal()
        assert "may lack a permission" in refusal("may-only-read")
        assert "OAuth" not in refusal("a-wrong-token")
        notes.add_to(ws, **settings)
        run = ws.run(note("one"), autonomy="full").completes()

        notes.require(f'a-new-token resource_metadata="{notes.url}"')
        said = again(run, note("two")).rests("failed").output
        assert "refused the credentials (HTTP 401). Helix sent the header Authorization." in said
        assert "OAuth sign-in, which Helix does not do" in said
        assert said in ws.api.post(notes.route, expect=400)["detail"]
