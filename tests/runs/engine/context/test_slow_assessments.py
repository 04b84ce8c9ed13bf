"""However long one run's calls take to read, other runs go on, and a cancel is heard."""

import pytest

from runs.services.policy import simulation
from tests.support.api import runbook, sh, step

pytestmark = pytest.mark.usefixtures("sandbox")


def endless_query(number=0):
    joins = " join ".join(f"t{index}" for index in range(29))
    return f"sqlite3 app.db 'select {number} from {joins} where t0.a = 1'"


def test_a_command_whose_parse_was_given_up_is_not_safe_though_it_changes_nothing(ws):
    card = ws.run(sh(f"false && {endless_query()}; true")).card()
    assert card["risk"] == "write"


def test_a_run_that_is_stuck_in_parsing_holds_up_no_neighbour_and_can_be_cancelled(ws, client):
    stuck = ws.run(*(sh(endless_query(number)) for number in range(1500))).reaches("running")
    ws.run(step("write_file", path="a", content="1"), sh("cat a"), autonomy="full").completes()
    assert client.get("/healthz").status_code == 200
    assert stuck.status == "running"
    assert stuck.tasks == {}
    stuck.do("cancel")
    stuck.reaches("cancelled", timeout=20)


def test_a_simulation_shows_the_steps_past_its_time_limit_as_unknown(idle_ws, monkeypatch):
    monkeypatch.setattr(simulation, "_SIMULATION_SECONDS", 2)
    slow = (sh(endless_query(number)) for number in range(200))
    body = {"workspace": idle_ws.id, "runbook": runbook(step("list_files", path="."), *slow)}
    found = idle_ws.api.post("runs/?simulate=true", body)
    first, *_, last = found["steps"]
    assert first["risk"] == "safe"
    assert last["unknown"]
    assert "ran out of time" in last["reasons"][0]
