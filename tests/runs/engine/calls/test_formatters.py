"""Real formatters at semi: a change of layout needs no card, and any other change does."""

import os
from pathlib import Path

import pytest

from tests.support import messy
from tests.support.api import sh
from tests.support.programs import program

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def put_on_path(monkeypatch):
    def put(name):
        monkeypatch.setenv("PATH", str(Path(program(name)).parent), prepend=os.pathsep)

    return put


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("ruff format", messy.FOR_PYTHON),
        ("black cart.py", {"cart.py": messy.PYTHON}),
        ("prettier --write .", messy.FOR_PRETTIER),
        ("gofmt -w .", messy.FOR_GOFMT),
    ],
    ids=["ruff", "black", "prettier", "gofmt"],
)
def test_a_formatter_tidies_messy_files_without_a_card(ws, put_on_path, command, files):
    put_on_path(command.split()[0])
    for name, text in files.items():
        ws.write(name, text)
    run = ws.run(sh(command)).completes()
    assert run.cards == []
    assert run.calls[0]["risk"] == "safe"
    assert [name for name, text in files.items() if ws.read(name) == text] == []


def test_a_fix_that_removes_an_import_asks_as_a_write(ws, put_on_path):
    put_on_path("ruff")
    ws.write("app.py", "import plugins\n\nprint(1)\n")
    run = ws.run(sh("ruff check --fix --select F401"))
    assert run.card()["risk"] == "write"
    assert "import plugins" in ws.read("app.py")
