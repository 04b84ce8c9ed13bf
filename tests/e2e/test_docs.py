"""The manual's runbooks and Python examples, run as they stand; and its links."""

import re

import pytest
import yaml
from langchain_core.messages import AIMessage

from helix_operator.client import Client
from helixsite import environment
from tests.support.api import Run, step
from tests.support.langchain import Scripted
from tests.support.model import Say
from tests.support.paths import ROOT
from tests.support.waiting import until

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("example/*/README.md")]


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text(), re.S | re.M)]


RUNBOOKS = {yaml.safe_load(text)["name"]: text for text in blocks("yaml") if "\ntasks:" in text}
PYTHON = {re.search(r"^(?:def|class) (\w+)", text, re.M)[1]: text for text in blocks("python")}


def test_every_example_is_one_that_is_run_here():
    assert set(PYTHON) == {"note_release", "lister", "Disks", "clean_up", "governed"}
    assert len(RUNBOOKS) >= 3


@pytest.mark.parametrize("name", sorted(RUNBOOKS))
def test_a_runbook_runs_to_its_end(ws, member, model, sandbox, name):
    ws.write(
        "test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test(self): pass\n"
    )
    for script in ("deploy.sh", "lint.sh"):
        ws.write(script, "#!/bin/sh\n").chmod(0o755)
    model.otherwise, second = Say("question"), member("bob", "owner")
    inputs = dict.fromkeys(yaml.safe_load(RUNBOOKS[name]).get("inputs", ()), "1.4")
    run = ws.start(runbook=RUNBOOKS[name], inputs=inputs)
    while (
        until(lambda: (now := run.status) in ("waiting", "completed", "failed") and now)
        == "waiting"
    ):
        card = run.cards[-1]
        (run.seen_by(second) if card["decisions"] else run).decide(card, "approve")
    assert set(run.completes().tasks.values()) == {"completed"}


def test_the_plug_ins_work(ws, plugin, sandbox):
    for name in ("note_release", "lister", "Disks"):
        plugin(f"{name}.py", PYTHON[name])
    ws.grant("note_release", "grow_disk")
    ws.run(step("note_release", version="1.4", day="2027-01-04")).approve_all()
    assert (
        "released-1.4"
        in ws.start(goal="Look", planner="lister").completes().data["result"]["summary"]
    )
    ws.api.post(f"workspaces/{ws.id}/triggers/", {"name": "disk.full", "service": "disks"}, 201)
    fired = Run(ws.api, ws.api.post("triggers/disk.full/", {"name": "data", "percent": 97}, 202))
    assert fired.approve().completes().output == "data has grown."


def test_the_clients_work(helix, folder, monkeypatch, request):
    monkeypatch.setenv("HELIX_URL", helix.url)
    monkeypatch.setenv("HELIX_TOKEN", helix.token)
    ws, examples, ran = helix.api.workspace(folder), {}, []
    exec(PYTHON["clean_up"] + PYTHON["governed"], examples)
    request.addfinalizer((client := Client()).close)
    ws.rule("deny", prefix="rm")
    assert examples["clean_up"](ws.id) is False

    def bash(command: str) -> str:
        """Run a command."""
        return ran.append(command) or "Done."

    calls = [{"name": "bash", "args": {"command": each}, "id": each} for each in ("ls", "rm a")]
    model = Scripted(
        messages=iter([AIMessage("", tool_calls=calls), "Done."]), disable_streaming=True
    )
    examples["Client"] = lambda: client  # the example keeps its own for good
    examples["governed"](model, [bash], ws.id).invoke({"messages": ["Go"]})
    assert ran == ["ls"]


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!https:)(\S+?)\)", page.read_text())
        ):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.M)
                if anchor and target.exists()
                else []
            )
            anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
            if not target.exists() or anchor not in {"", *anchors}:
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_setting_is_known_and_in_the_manual():
    source = "".join(path.read_text() for path in ROOT.glob("helixsite/**/*.py"))
    manual = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r'"(HELIX_[A-Z_]+)"', source)) - {"HELIX_HOME"} == set(environment.NAMES)
    assert [name for name in environment.NAMES if name not in manual] == []
