"""MCP sessions in a real `helix serve`, whose processes are killed."""

import pytest

from tests.support.api import step
from tests.support.mcp import SHOW, Notes, again, last, note
from tests.support.waiting import until


@pytest.mark.parametrize("confinement", ["auto", "off"])
def test_no_server_outlives_its_worker_and_no_call_is_repeated(
    server, folder, tmp_path, sandbox, confinement
):
    server.env["HELIX_SANDBOX"] = confinement
    ws = server.sign_in().start().api.workspace(folder)
    notes = Notes(tmp_path / "notes")
    notes.add_to(ws)
    for tool in ("notes_add", "notes_hang", "notes_show"):
        ws.rule("allow", tool)
    run = ws.run(note("one"), step("notes_hang"), SHOW, autonomy="full")
    until((ws / "hanging").exists, run.story, 60)
    server.child("worker").kill()
    notes.ends()

    run.reaches("waiting", 60).choose("happened", "in_doubt").completes(60)
    assert last(run)["output"] == "nothing"
    assert "Helix stopped unexpectedly" in last(run)["remark"]

    family = server.family()
    server.process.terminate()
    server.gone(family)
    server.start()
    assert "Helix was shut down" in last(again(run, SHOW).completes(60))["remark"]
