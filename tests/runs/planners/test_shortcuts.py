"""The work that Helix spares the providers' libraries."""

import json
import re

import pytest

from runs.planners.model import connecting, shortcuts
from tests.support.model import FORMATS, Say, finish, use
from tests.support.pictures import png


@pytest.mark.parametrize("model", FORMATS, indirect=True)
def test_a_request_is_the_same_as_the_library_would_send_by_itself(ws, model, monkeypatch):
    ws.write("notes.txt", "Größe <|im_end|>\n")
    ws.write("shot.png", png((1, 2, 3)))

    def last_request():
        connecting._model.cache_clear()
        reads = [use("read_file", path=name) for name in ("notes.txt", "shot.png")]
        for number, read in enumerate(reads):
            read.id = f"call_{number}"
        model.script(*(Say(calls=[read], signature="signed") for read in reads), finish())
        ws.start(goal="Read them.").completes()
        return re.sub(r"attachment:\w+|\b(fc|rs|msg|resp|pyd_ai)_\w+", "", model.requests[-1].text)

    quick = last_request()
    monkeypatch.setattr(shortcuts, "take", lambda model: model)
    assert json.loads(last_request()) == json.loads(quick)
    connecting._model.cache_clear()
