"""What a model gets of attachments and of tools' images."""

import base64
import itertools
import re

import pytest

from runs.models import SavedModel
from tests.support.api import Run
from tests.support.model import FORMATS, Say, use
from tests.support.pictures import png

IMAGES = [png((shade, 0, 0)) for shade in (10, 20, 30, 40)]
ASK = use("helix_ask", question="Which one?")


def images_in(request):
    return [base64.b64decode(each) for each in request.images]


def attach(ws, data, name="shot.png"):
    return [ws.attach(name, data)["id"]]


@pytest.mark.parametrize("model", FORMATS, indirect=True)
def test_images_of_goals_answers_and_tools_stay_in_place_from_request_to_request(ws, model):
    model.ollama.context = 32_768
    ws.write("chart.png", IMAGES[1])
    model.script(use("read_file", path="chart.png"), ASK, Say("Red."), ASK, ASK)
    run = ws.start(goal="Look", attachments=attach(ws, IMAGES[0]))
    run.card("question")
    run.say("This one", attachments=attach(ws, IMAGES[2])).completes()
    following = run.say("And this?", attachments=attach(ws, IMAGES[3]))
    following.choose("answer", "question", comment="The last").card("question")
    assert [images_in(each) for each in model.requests] == [IMAGES[:n] for n in (1, 2, 3, 4, 4)]
    assert "chart.png is an image" in model.requests[1].results[0]
    said = [list(each.format.said(each.body)) for each in model.requests]
    assert all(later[: len(sooner)] == sooner for sooner, later in itertools.pairwise(said))


def test_a_model_that_cannot_see_is_told_of_an_image_and_so_is_the_operator(ws, model):
    address = f"{model.url}/v1"
    SavedModel.objects.create(name="openai:blind", base_url=address, role="planner", images=False)
    ws.write("chart.png", IMAGES[1])
    model.script(use("read_file", path="chart.png"), ASK)
    run = ws.start(goal="Look", attachments=attach(ws, IMAGES[0])).rests("waiting")
    assert model.requests[1].images == []
    assert model.requests[1].text.count("You cannot see images") == 2
    assert any("only told that shot.png" in warning for warning in run.data["warnings"])


def test_a_long_text_is_cut_with_notice_and_the_rest_can_be_read(ws, model):
    log = "".join(f"entry {number}\n" for number in range(1, 100_001))
    (id,) = attach(ws, log.encode(), "app.log")
    (foreign,) = attach(ws.api.workspace_of_its_own(), b"not yours", "a.txt")
    path = f"attachment:{id}"
    reads = [
        use("read_file", path=path, offset=50_000, limit=1),
        use("search", path=path, pattern="entry 77777"),
        use("read_file", path=f"attachment:{foreign}"),
        use("write_file", path=path, content=""),
    ]
    model.script(reads, ASK)
    ids = [id, *attach(ws, b"short and whole", "note.txt")]
    run = ws.start(goal="Explain", attachments=ids, autonomy="full").rests("waiting")
    opening = model.requests[0].last
    cut = re.search(r"entry (\d+)\n\[Lines (\d+) to (\d+) are cut.*\nentry (\d+)", opening)
    before, first, last, after = map(int, cut.groups())
    assert (first, last) == (before + 1, after - 1)
    assert "entry 100000" in opening
    assert "short and whole" in opening
    assert any("app.log is too long" in warning for warning in run.data["warnings"])
    read, found, refused, written = model.requests[1].results
    assert "entry 50000" in read
    assert "77777:entry 77777" in found
    assert "does not exist" in refused
    assert "read-only" in written


def test_images_fill_the_context_and_attachments_can_be_named_after_that(ws, model, sandbox):
    for number in range(20):
        ws.write(f"{number}.png", png((number, 0, 0), 1400, 900))
    model.script(ASK, *(use("read_file", path=f"{number}.png") for number in range(20)), ASK)
    run = ws.start(goal="Look")
    run.card("question")
    (id,) = attach(ws, IMAGES[0])
    run.say("This one", attachments=[id]).rests("waiting", 120)
    assert model.summaries
    assert max(len(each.images) for each in model.requests) < 15
    assert IMAGES[0] not in images_in(model.requests[-1])
    assert f"shot.png as attachment:{id}" in model.requests[-1].text

    run.do("cancel")
    fork = ws.api.post(f"conversations/{run.conversation}/fork/", {}, 201)["id"]
    model.script(use("read_file", path=f"attachment:{id}"), ASK)
    started = ws.api.post("runs/", {"conversation": fork, "goal": "Again"}, 202)
    Run(ws.api, started).card("question")
    assert f"shot.png as attachment:{id}" in model.requests[-2].text
    assert images_in(model.requests[-1]) == [IMAGES[0]]
