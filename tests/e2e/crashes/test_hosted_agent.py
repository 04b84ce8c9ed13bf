"""Killing all of Helix in the middle of a hosted agent's turn."""

from tests.support import hosted
from tests.support.hosted import ECHO, quietly, said
from tests.support.model import Say
from tests.support.waiting import until


def test_a_kill_in_mid_turn_loses_no_change(server, folder, model_server, sandbox, short_lease):
    model_server.otherwise = Say("Fine.")
    server.env |= {
        "HELIX_MODEL": "openai:scripted",
        "HELIX_MODEL_BASE_URL": f"{model_server.url}/v1",
    }
    ws = server.sign_in().start().api.workspace(folder)
    ws.write("old", "one\n")
    first = [quietly("echo two >> old; echo new > new; sleep 1000")]
    run = hosted.start(ws, first, [ECHO, quietly("touch later")])
    until(lambda: list(server.home.glob("drafts/*/tree/new")), run.story)
    server.kill()  # which also shows that the agent does not outlive Helix
    server.start()
    run.end_review("approve").completes()
    assert [ws.read(name) for name in ("old", "new", "later")] == ["one\ntwo\n", "new\n", ""]
    # If the kill came before its session was recorded, a new session's background comes first.
    assert "Your program was stopped and has been started again." in said(run)[0]
    server.helix("audit", "verify")
