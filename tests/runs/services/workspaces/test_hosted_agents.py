"""Setting a hosted agent up: who may, which models fit it, and what a missing program gets."""

import sys

import pytest

from helixsite.cli import doctor
from runs.errors import Invalid
from runs.models import Agent, Event, SavedModel
from runs.services.access import Actor
from runs.services.system import language_models
from runs.services.workspaces import dependents, hosted_agents
from tests.support import hosted
from tests.support.forms import open_form, submit
from tests.support.model import Say
from tests.support.pages import words_of
from tools.hosted.presets import PRESETS

pytestmark = pytest.mark.usefixtures("model")
COMMAND = [sys.executable, "agent.py", "a private word"]


@pytest.fixture
def route(idle_ws):
    return f"workspaces/{idle_ws.id}/agents/"


@pytest.fixture
def empty_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_a_hosted_agent_keeps_the_planner_of_the_day_and_has_no_tools(api, route):
    made = api.post(route, {"name": "own", "command": COMMAND}, 201)
    assert made["hosted"]
    assert made["command"] == COMMAND
    assert made["model"] == "openai:scripted"
    assert made["tools"] == []
    assert Event.objects.get(type="agent.saved").data["command"] == COMMAND


@pytest.mark.parametrize(
    ("given", "refusal"),
    [
        ({"preset": "cursor"}, "preset: Choose from: codex, opencode"),
        ({"command": ["", "acp"]}, "command: Its first word is empty."),
        ({"command": ["./acp"]}, "by its absolute path"),
        ({"command": "codex-acp"}, "command: Expected a list"),
        ({"command": ["a" * 5000]}, "command: "),
        ({"preset": "codex", "tools": ["shell"]}, "tools: A hosted agent has its own tools."),
        ({"preset": "codex", "model": "openai:typo"}, "Choose from: openai:scripted."),
        ({"preset": "gemini-cli"}, "Gemini CLI speaks Gemini's format, but that model's server"),
        ({"command": ["a"], "model": "bedrock:nova"}, "relay cannot pass requests on"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(api, route, given, refusal):
    if given.get("model") == "bedrock:nova":
        SavedModel.objects.create(name="bedrock:nova")
    assert refusal in api.post(route, {"name": "own", **given}, 400)["detail"]
    assert not Agent.objects.exists()


def test_without_any_model_there_is_no_hosted_agent(api, route, settings):
    settings.HELIX_MODEL = ""
    refusal = api.post(route, {"name": "own", "preset": "codex"}, 400)
    assert "A hosted agent needs a model. An admin has to set one up." in refusal["detail"]


@pytest.mark.parametrize("program", [{"preset": "opencode"}, {"command": ["sh"]}, {"command": []}])
def test_an_owner_can_neither_set_nor_change_a_program(api, route, member, program):
    owner = member("bob", "owner")
    api.post(route, {"name": "own", "preset": "codex", "command": COMMAND}, 201)
    assert "Only an admin" in owner.post(route, {"name": "own", **program}, 403)["detail"]
    if any(program.values()):
        owner.post(route, {"name": "new", **program}, 403)
    assert list(Agent.objects.values_list("preset", "command")) == [("codex", COMMAND)]


def test_an_owner_edits_the_rest_and_is_never_shown_the_command(api, route, member, client):
    owner = member("bob", "owner")
    api.post(route, {"name": "own", "command": COMMAND}, 201)
    saved = owner.post(route, {"name": "own", "instructions": "Be brief."}, 201)
    assert saved["command"] is None
    client.force_login(owner.user)
    edit = f"/agents/{saved['id']}/edit/"
    for address in (edit, f"/{route}"):
        assert "a private word" not in client.get(address).text
    form = open_form(client, edit, "Save the agent")
    assert "tools" not in form
    sent = form.data() | {"description": "Ours", "command": "sh", "preset": "codex"}
    assert client.post(edit, sent).status_code == 302
    agent = Agent.objects.get()
    assert agent.description == "Ours"
    assert agent.command == COMMAND
    assert agent.preset == ""


def test_an_admin_adds_one_on_the_page_and_an_edit_keeps_its_words(ada, route):
    add = f"/{route}hosted/"
    page = submit(ada, add, "Add the hosted agent", name="own", preset="")
    assert "Enter the command that starts the program." in words_of(page.text)
    submit(ada, add, "Add the hosted agent", name="own", preset="", command="sh -c 'exec a  b'")
    submit(ada, f"/agents/{Agent.objects.get().pk}/edit/", "Save the agent", description="Ours")
    assert Agent.objects.get(description="Ours").command == ["sh", "-c", "exec a  b"]


def test_a_missing_program_gets_its_install_line(api, ada, route, empty_path):
    made = api.post(route, {"name": "own", "preset": "opencode"}, 201)
    trial = api.post(f"agents/{made['id']}/test/")
    assert not trial["ok"]
    assert PRESETS["opencode"].install_line in trial["message"]
    (diagnosis,) = doctor._hosted_agents()
    assert diagnosis.state == "FAIL"
    assert PRESETS["opencode"].install_line in diagnosis.remedy
    assert PRESETS["opencode"].install_line in words_of(ada.get(f"/{route}").text)


@pytest.mark.slow
def test_the_button_test_starts_the_agent_which_asks_its_model(idle_ws, ada, route, model, sandbox):
    model.otherwise = Say("Fine.")
    hosted.add_agent(idle_ws, [hosted.THINK, hosted.say("<b>OK</b>")])
    assert "It replied “<b>OK</b>”." in words_of(submit(ada, f"/{route}", "Test").text)
    assert len(model.requests) == 1


def test_a_failed_test_shows_what_the_program_printed(api, route, sandbox):
    made = api.post(route, {"name": "own", "command": ["sh", "-c", "echo No licence >&2"]}, 201)
    trial = api.post(f"agents/{made['id']}/test/")
    assert not trial["ok"]
    assert "No licence" in trial["message"]


def test_the_problem_ends_once_the_program_is_installed(idle_ws, route, empty_path):
    idle_ws.api.post(route, {"name": "own", "command": ["acp"]}, 201)
    (problem,) = hosted_agents.problems_of(Agent.objects.get())
    assert "`acp` was not found" in problem
    idle_ws.write("../bin/acp", "#!/bin/sh\n").chmod(0o755)
    assert hosted_agents.problems_of(Agent.objects.get()) == []


def test_a_model_cannot_be_changed_so_that_it_no_longer_fits(api, route):
    saving = {"actor": Actor(api.user), "name": "openai:large"}
    language_models.save(**saving, base_url="https://openrouter.ai/api/v1")
    api.post(route, {"name": "claude", "preset": "claude-code", "model": "openai:large"}, 201)
    with pytest.raises(Invalid, match="First give that agent of project another model"):
        language_models.save(**saving, base_url="http://127.0.0.1:9/v1")
    assert "openrouter" in SavedModel.objects.get().base_url


def test_removing_its_model_names_the_agent_and_then_its_pages_say_so(api, ada, route):
    saved = language_models.save(actor=Actor(api.user), name="ollama:small")
    made = api.post(route, {"name": "own", "command": COMMAND, "model": saved.name}, 201)
    assert dependents.of_model(saved) == [
        "The agent own of project uses it, and cannot run until it is given another model."
    ]
    saved.delete()
    assert "ollama:small, which is no longer set up" in words_of(ada.get(f"/{route}").text)
    edit = f"/agents/{made['id']}/edit/"
    assert "No model named 'ollama:small'" in words_of(submit(ada, edit, "Save the agent").text)
