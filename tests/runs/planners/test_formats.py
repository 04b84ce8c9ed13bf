"""A whole conversation in each provider's format. Any refusal by its server fails the test."""

import base64

import pytest

from runs.data import vault
from runs.models import SavedModel, Turn
from tests.support.model import FORMATS, Fail, Say, finish, use
from tests.support.model_scripts import EVERY_FORMAT
from tests.support.pictures import png

CHART = png((200, 0, 0))
# Each format hands over to the next, and to another model of its own provider.
NEXT = dict(zip(FORMATS, [*list(FORMATS)[1:], "openai"], strict=True))
SIBLINGS = {
    "openai": "openai:gpt-5.6-luna",
    "responses": "openai:gpt-6.1-sol",
    "anthropic": "anthropic:claude-opus-5-5",
    "gemini": "google:gemini-4-argon",
    "ollama": "ollama:other",
}


def reasoned(*calls, text=""):
    return Say(text, list(calls), reasoning="Let me think it over.")


def read(path):
    return use("read_file", path=path)


def save(name, address, **more):
    key = vault.seal("scripted-key")
    SavedModel.objects.create(name=name, base_url=address, sealed_key=key, context=16_000, **more)


@pytest.mark.parametrize(("model", "format"), [(f, f) for f in FORMATS], indirect=["model"])
def test_a_conversation_survives_an_image_other_models_and_a_compaction(ws, model, format):
    own, path = FORMATS[format]
    foreign, foreign_path = FORMATS[NEXT[format]]
    save(own, model.url + path, role="planner")
    save(SIBLINGS[format], model.url + path)
    save(foreign, model.url + foreign_path)
    model.ollama.context = 16_000
    ws.write("chart.png", CHART)
    ws.write("notes", "The moon is made of brie.")

    model.script(reasoned(read("notes"), read("chart.png"), text="Both."), reasoned(finish()))
    run = ws.start(goal="Study the chart").completes()
    assert list(map(base64.b64decode, model.requests[-1].images)) == [CHART]
    assert "think it over" in model.requests[-1].text

    def change_to(name, call):
        def reply(request):
            ws.api.patch(f"conversations/{run.conversation}/", {"model": name})
            return reasoned(call)

        return reply

    order = [SIBLINGS[format], foreign, own]
    model.script(*(change_to(name, use("search", pattern=name)) for name in order))
    model.script(reasoned(text="It is red."))
    run = run.say("Which colour is it?").completes()
    asked = model.requests[2:]
    assert [each.model for each in asked] == [name.partition(":")[2] for name in [own, *order]]
    assert all("made of brie" in each.text and each.images for each in asked)
    assert not any("think it over" in each.text for each in asked[1:3])

    for number in range(8):
        ws.write(str(number), f"part {number} " + "word " * 1000)
        model.script(reasoned(read(str(number))))
    model.notes.append(reasoned(text="The chart is red."))
    model.script(reasoned(finish()))
    run.say("Now read every part").completes()
    assert Turn.objects.filter(compaction__isnull=False).exists()
    after = next(each for each in model.requests if "The chart is red." in each.text)
    assert "Now read every part" in after.text
    assert "made of brie" not in after.text


@EVERY_FORMAT
def test_a_server_that_refuses_an_image_is_asked_without_it(ws, model):
    model.ollama.context = 16_000
    ws.write("chart.png", CHART)
    script = iter([read("chart.png"), finish()])
    refusal = Fail(500, "image input is not supported")  # as llama.cpp says
    model.otherwise = lambda request: refusal if request.images else next(script)
    run = ws.start(goal="Look").completes()
    assert "refused it" in model.requests[-1].results[0]
    assert any("refused an image" in warning for warning in run.data["warnings"])
