"""A simulation's count of cards is exact, or says that it is the least."""

import pytest

from tests.support.api import runbook, sh, step

pytestmark = pytest.mark.usefixtures("sandbox")
WRITE = step("write_file", path="a", content="a")
FROM_AN_OUTPUT = step("write_file", path="b", content="${{ tasks.t1.output }}")


@pytest.mark.parametrize(
    ("steps", "cards", "at_least", "opened"),
    [
        ([WRITE], 2, False, 2),
        ([WRITE, FROM_AN_OUTPUT], 2, True, 3),
        ([sh("python3 -c 'print(1)'")], 0, True, 0),
        ([sh("""python3 -c 'open("a", "w").write("a")'""")], 0, True, 1),
    ],
)
def test_a_run_opens_no_fewer_cards_than_its_simulation_counts(ws, steps, cards, at_least, opened):
    found = ws.api.post("runs/?simulate=true", {"workspace": ws.id, "runbook": runbook(*steps)})
    assert found["cards"] == cards
    assert found["at_least"] == at_least

    run = ws.run(*steps)
    while run.stands_still() == "waiting":
        run.approve()
    assert len(run.completes().cards) == opened


def test_a_step_for_the_model_is_known_to_need_a_plan_card(idle_ws):
    body = {"workspace": idle_ws.id, "runbook": runbook({"goal": "Tidy up"})}
    assert idle_ws.api.post("runs/?simulate=true", body)["plan_card"]
