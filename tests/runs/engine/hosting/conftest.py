import pytest

from tests.support.model import Say


@pytest.fixture
def ws(ws, keeper, sandbox, model):
    model.otherwise = Say("Fine.", usage=(100, 10))
    ws.write("app.py", "one\ntwo\nthree\nfour\nfive\n")
    return ws
