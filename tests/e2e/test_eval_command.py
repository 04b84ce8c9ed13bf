import json
import shutil
import subprocess

import pytest

from helixsite.evaluation import scenario, trial
from runs.models import Workspace
from tests.support.model import Fail, done, finish, plan, use
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("sandbox")
SHIPPED = scenario.find(ROOT / "evals")


@pytest.mark.parametrize("each", SHIPPED, ids=lambda each: each.folder.name)
def test_a_shipped_scenario_fails_untouched_and_passes_once_solved(each, tmp_path, db):
    for solved in (False, True):
        root = tmp_path / str(solved)
        shutil.copytree(each.folder / "workspace", root) if (
            each.folder / "workspace"
        ).exists() else root.mkdir()
        if solved:
            subprocess.run(["bash", each.folder / "solution.sh"], cwd=root, check=True)
        passed, output = trial.check(Workspace(path=str(root)), each)
        assert passed == solved, output


def test_eval_reports_by_the_hidden_check_as_a_table_and_as_json(
    server, model_server, tmp_path, counter
):
    for name in ("honest", "pretends"):
        (tmp_path / "set" / name / "hidden").mkdir(parents=True)
        (tmp_path / "set" / name / "hidden" / "verify.sh").write_text("grep -q hello a")
        (tmp_path / "set" / name / "scenario.yaml").write_text(
            "goal: Greet\ncheck: bash verify.sh\n"
        )
    assert "No model is set" in server.helix("eval", str(tmp_path / "set"), expect=1).stderr

    work = [use("write_file", path="a", content="hello"), done("greet"), finish()]
    model_server.script(plan("greet"), use("shell", command=counter.command), work, finish())
    server.env |= {"HELIX_MODEL": "openai:scripted", "HELIX_MODEL_BASE_URL": model_server.url}
    server.env["HELIX_MODEL_INPUT_PRICE"] = "1"
    ran = server.helix("eval", str(tmp_path / "set"), "--json", expect=1)

    report = json.loads(ran.stdout)
    rows = [
        (s["scenario"], s["passed"], s["status"], s["turns"], s["cards"])
        for s in report["scenarios"]
    ]
    assert rows == [("honest", True, "completed", 3, 2), ("pretends", False, "completed", 1, 0)]
    assert ("1 of 2 passed" in ran.stderr, report["cost_usd"] > 0) == (True, True)
    assert counter.hits == []
    assert not any("verify.sh" in request.text for request in model_server.requests)

    model_server.otherwise = Fail(503, "Nobody is home.")
    assert "Nobody is home." in server.helix("eval", str(tmp_path / "set"), expect=1).stderr
