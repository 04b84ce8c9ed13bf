import pytest

from runs.models import Event, SavedModel
from tests.support.forms import form_in, open_form, submit
from tests.support.model import Fail, Say, finish, use

KEY = "sk-a-key-of-the-page"


def test_a_model_is_tested_saved_and_used_and_its_key_is_never_shown(ws, ada, model_server):
    model_server.script(Fail(401, f"bad {KEY}"), Say("OK"), finish())
    typed = {"name": "openai:paged", "base_url": model_server.url, "api_key": KEY}
    refused = open_form(ada, "/models/", "Save").send(typed, "Test connection")
    assert "refused the API key" in refused.text
    tested = form_in(refused, "Save").send(button="Test connection")
    assert "answers" in tested.text
    assert not SavedModel.objects.exists()

    form_in(tested, "Save").send(button="Save")
    edit = f"/models/{SavedModel.objects.get().pk}/edit/"
    submit(ada, edit, "Save", input_price="2")
    seen = [refused.text, tested.text, ada.get(edit).text, str(list(SavedModel.objects.values()))]
    assert KEY not in "".join(seen)
    assert ws.start(goal="Go").completes().data["usage"]["cost_usd"] > 0
    assert model_server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert "Enter the key again" in submit(ada, edit, "Save", base_url=f"{model_server.url}/b").text


def test_the_test_asks_for_a_tool_call_with_the_settings_that_were_typed(ada, model_server):
    model_server.script(use("echo", word="OK"), Say("OK"))
    typed = {"name": "ollama:smol", "base_url": model_server.url, "images": "False"}
    typed |= {"settings": '{"temperature": 0.1}'}
    tested = open_form(ada, "/models/", "Save").send(typed, "Test connection")
    assert (
        "calls tools. Helix uses a context of 4,096 tokens, and sends it no images" in tested.text
    )
    assert "OLLAMA_CONTEXT_LENGTH" in tested.text
    assert model_server.requests[0].body["temperature"] == 0.1
    assert (
        "did not make the tool call" in form_in(tested, "Save").send(button="Test connection").text
    )

    form_in(tested, "Save").send(button="Save")
    submit(ada, f"/models/{SavedModel.objects.get().pk}/edit/", "Save", effort="low")
    saved = SavedModel.objects.values("images", "settings", "effort").get()
    assert saved == {"images": False, "settings": {"temperature": 0.1}, "effort": "low"}


def test_a_known_model_of_each_hosted_provider_can_be_picked(ada):
    offered = dict(ada.get("/models/").context["form"].fields["known"].choices[1:])
    assert list(offered) == ["Anthropic", "OpenAI", "Google"]
    for models in offered.values():
        submit(ada, "/models/", "Save", known=models[0][0])
    assert SavedModel.objects.count() == 3


def test_only_the_first_model_becomes_the_planner_without_being_asked(ada):
    submit(ada, "/models/", "Save", name="ollama:first")
    submit(ada, "/models/", "Save", name="ollama:second")
    assert SavedModel.objects.get(role="planner").name == "ollama:first"
    said = submit(ada, "/models/", "Save", name="ollama:third", role="planner").text
    assert "ollama:first is no longer the planner" in said


@pytest.mark.parametrize(
    ("typed", "field", "cause"),
    [
        ({"name": "opnai:gpt"}, "name", "Did you mean &#x27;openai"),
        ({"base_url": "http://127.0.0.1:80a/v1"}, "base_url", "port"),
        ({"base_url": "http://127.0.0.1:70000/v1"}, "base_url", "port"),
        ({"base_url": "http://[::1/v1"}, "base_url", "cannot be used"),
        ({"settings": '{"temprature": 1}'}, "settings", "temperature"),
        ({"context": "5"}, "context", "Enter a number"),
    ],
)
@pytest.mark.parametrize("button", ["Save", "Test connection"])
def test_a_mistyped_model_never_displaces_the_planner(ada, typed, field, cause, button):
    submit(ada, "/models/", "Save", name="ollama:working")
    values = {"name": "openai:new", "role": "planner", **typed}
    answer = open_form(ada, "/models/", "Save").send(values, button)
    assert form_in(answer, "Save").invalid_names == [field]
    assert cause in answer.text
    assert SavedModel.objects.get().name == "ollama:working"


def test_a_password_in_an_address_is_kept_but_never_shown_again(ada, model_server):
    model_server.script(Fail(401, "no"))
    address = model_server.url.replace("//", "//ada:sunshine@")
    listed = submit(ada, "/models/", "Save", name="openai:proxied", base_url=address)
    edit = f"/models/{SavedModel.objects.get().pk}/edit/"
    tested = open_form(ada, edit, "Save").send(button="Test connection")
    submit(ada, edit, "Save", input_price="2")
    assert "sunshine" not in listed.text + tested.text + str(list(Event.objects.values()))
    assert SavedModel.objects.get().base_url == address
    moved = submit(ada, edit, "Save", base_url="http://ada:(stored)@127.0.0.1:9")
    assert "Enter the password or key again" in moved.text


@pytest.mark.parametrize(
    "pattern", ["http://{}?key=sunshine", "http://{}?v=1&sunshine", "http://sunshine@{}"]
)
def test_a_key_in_an_address_is_kept_but_never_shown_again(ada, pattern):
    address = pattern.format("127.0.0.1:9/v1")
    listed = submit(ada, "/models/", "Save", name="openai:proxied", base_url=address)
    edit = f"/models/{SavedModel.objects.get().pk}/edit/"
    submit(ada, edit, "Save", input_price="2")
    assert "sunshine" not in listed.text + ada.get(edit).text + str(list(Event.objects.values()))
    assert SavedModel.objects.get().base_url == address


def test_an_error_that_repeats_the_address_does_not_show_its_key(ada, model_server):
    model_server.script(Fail(404, "No route for /v1?key=sunshine"))
    submit(ada, "/models/", "Save", name="openai:x", base_url=f"{model_server.url}?key=sunshine")
    edit = f"/models/{SavedModel.objects.get().pk}/edit/"
    assert "/v1?[redacted]" in open_form(ada, edit, "Save").send(button="Test connection").text


def test_a_hosted_model_that_is_saved_without_a_key_gets_a_warning(ada):
    assert "No API key" not in submit(ada, "/models/", "Save", name="ollama:local").text
    assert "No API key" in submit(ada, "/models/", "Save", name="anthropic:hosted").text


def test_the_first_planner_leads_on_to_adding_a_folder(ada):
    saved = submit(ada, "/models/", "Save", name="ollama:local", role="planner")
    assert "add a folder" in saved.text
