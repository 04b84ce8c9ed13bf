"""The presets' real programs, in a real `helix serve` and its sandbox. The model is scripted."""

import os
import shutil
import threading
from contextlib import closing

import pytest

from tests.support.model import FORMATS, Model, Say
from tests.support.paths import ROOT
from tests.support.real_agents import PROGRAMS, REDIRECTIONS, TOOLS
from tests.support.server import Server
from tests.support.skipping import skip_or_fail
from tests.support.waiting import until

pytestmark = [pytest.mark.usefixtures("sandbox"), pytest.mark.timeout(600)]

PATIENCE = 180  # seconds; these programs are slow to start on a busy machine
KEY = "the-real-model-key"
TESTS = "python3 -m unittest"
CUT_OFF = "    return int(subtotal(lines) * (1 + tax_rate))"
ROUNDED = "    return round(subtotal(lines) * (1 + tax_rate))"
EXPLAINED = f"{ROUNDED}  # halves go to the even cent"


class AgentsModel(Model):
    def reply_to(self, request):
        """Claude Code also asks for a title, at any moment and with no tools."""
        return super().reply_to(request) if request.tools else Say("Repair", usage=(1, 1))


@pytest.fixture(scope="module")
def scripted():
    with AgentsModel().running() as model:
        yield model


@pytest.fixture(scope="module")
def helix(tmp_path_factory, scripted):
    """With a saved model of each format."""
    if not (PROGRAMS.parent / "ready").exists():
        skip_or_fail("The real agents are not installed. scripts/test installs them.")
    settings = {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "HELIX_LEASE_SECONDS": "60",
        "HELIX_AGENT_SILENCE_SECONDS": str(PATIENCE),
    }
    with closing(Server(tmp_path_factory.mktemp("agents"), **settings)) as server:
        models = [FORMATS[tools.format] for tools in TOOLS.values()]
        server.sign_in().python(
            "from runs.data import vault\n"
            f"for name, path in {models!r}:\n"
            f"    address, key = {scripted.url!r} + path, vault.seal({KEY!r})\n"
            "    SavedModel.objects.create(name=name, base_url=address, sealed_key=key)"
        )
        yield server.start()


@pytest.fixture
def model(scripted):
    scripted.replies, scripted.requests, scripted.refusals = [], [], []
    scripted.otherwise = None
    yield scripted
    assert not scripted.refusals


@pytest.fixture(params=TOOLS)
def preset(request):
    return request.param


@pytest.fixture
def ws(helix, tmp_path, preset):
    """The example, with the preset's agent."""
    folder = shutil.copytree(ROOT / "example/project", tmp_path / tmp_path.name)
    ws = helix.api.workspace(folder)
    agent = {"name": preset, "preset": preset, "model": FORMATS[TOOLS[preset].format][0]}
    helix.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    return ws


def start(ws, preset, **options):
    return ws.start(goal="Make the failing test pass.", agent=preset, draft=True, **options)


def review_of(run):
    return run.rests("waiting", PATIENCE).review()


def steps_of(run):
    return [call for call in run.calls if call["kind"] == "reported"]


def test_it_repairs_the_example_and_a_note_sends_it_back(ws, preset, model):
    tools, path, looked = TOOLS[preset], str(ws / "shop/total.py"), threading.Event()
    for name, text in REDIRECTIONS.items():
        ws.write(name, text)
    ws.write("variables.sh", "env\n")
    ws.set(checks=[TESTS])
    model.script(
        *([tools.plan("Mend the rounding")] if tools.plan else []),
        Say("First the tests.", [tools.run(TESTS)]),
        lambda _: looked.wait(PATIENCE) and tools.run("sh variables.sh"),
        *tools.replace(path, CUT_OFF, ROUNDED),
        Say("The total is rounded now."),
        *tools.replace(path, ROUNDED, EXPLAINED),
        Say("I have explained it."),
    )
    run = start(ws, preset)

    def has_reported_the_tests():
        ended = [step for step in steps_of(run) if step["observations"]]
        return [step for step in ended if step["args"] == {"command": TESTS}]

    (tests,) = until(has_reported_the_tests, run.story, PATIENCE)
    assert "2378 != 2379" in tests["observations"][0]["output"]
    assert run.status == "running"
    assert not tools.plan or [task["title"] for task in run.data["tasks"]] == ["Mend the rounding"]
    looked.set()

    card = review_of(run)
    assert [change["path"] for change in card["changes"]] == ["shop/total.py"]
    assert CUT_OFF in ws.read("shop/total.py")
    assert any(step["tool"] == "edit_file" for step in steps_of(run))
    note = {"path": "shop/total.py", "line": 19, "text": "Say what happens to halves."}
    asked = len(model.requests)
    run.decide(card, "revise", notes=[note])
    run.decide(review_of(run), "approve")
    run.completes(PATIENCE)

    assert note["text"] in model.requests[asked].last
    assert EXPLAINED in ws.read("shop/total.py")
    assert run.data["result"]["summary"] == "I have explained it."
    assert [each["kind"] for each in run.cards] == ["review", "review"]
    assert run.data["usage"]["tokens"] >= sum(request.tokens for request in model.requests[:-1])
    assert {request.model for request in model.requests} == {FORMATS[tools.format][0].split(":")[1]}
    assert "HELIX_RELAY_URL" in model.requests[-1].text  # it has printed its environment
    assert KEY not in model.requests[-1].text
    assert not [event for event in run.events if event["type"] == "warning"]


def test_a_deny_rule_and_a_budget_hold_and_it_goes_on(ws, preset, model):
    tools = TOOLS[preset]
    ws.rule("deny", prefix="touch forbidden")
    model.script(
        Say(calls=[tools.run("touch forbidden")], usage=(10, 2000)),
        tools.run("touch allowed"),
        Say("Done."),
    )
    run = start(ws, preset, budget={"tokens": 1000})
    card = run.rests("waiting", PATIENCE).card("budget")
    assert model.replies
    run.decide(card, "extend", budget={"tokens": 1_000_000})
    assert [change["path"] for change in review_of(run)["changes"]] == ["allowed"]
    run.end_review("discard")


@pytest.mark.parametrize("preset", ["gemini-cli"])
def test_an_agent_that_forgets_an_interrupted_turn_is_told_its_goal_again(ws, preset, model):
    written = threading.Event()

    def reply(request):
        written.wait(PATIENCE)
        return Say("Done.") if "Mind the gap." in request.text else TOOLS[preset].run("date +%N")

    model.otherwise = reply
    run = start(ws, preset)
    until(lambda: model.requests, run.story, PATIENCE)
    run.say("Mind the gap.")
    written.set()
    run.completes(PATIENCE)
    assert "Make the failing test pass." in model.requests[-1].text


@pytest.mark.parametrize("preset", ["codex"])
def test_an_admins_test_gives_the_reply_without_the_agents_own_notices(helix, ws, model):
    model.otherwise = Say("OK")
    helix.python(
        "from runs.services.workspaces.agent_trial import try_agent\n"
        f"said = try_agent(agent=Agent.objects.get(workspace={ws.id!r}))\n"
        "assert said.endswith('replied “OK”.'), said"
    )
