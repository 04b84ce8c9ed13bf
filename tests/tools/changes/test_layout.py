"""Telling a change of layout from a change of meaning."""

import random
import re
import subprocess

import pytest

from tests.support import messy
from tests.support.programs import program
from tests.tools.changes.layout_pairs import DIFFERENT, SAME
from tools.changes.judging import layout
from tools.changes.judging.layout.readers import read_alike

MESSY = messy.FOR_PYTHON | messy.FOR_PRETTIER | messy.FOR_GOFMT
ENDLESS_PIPELINE = "a|" * 400_000


def is_layout(name, before, after, checkpoint=lambda: None):
    sides = (side.encode() if isinstance(side, str) else side for side in (before, after))
    path = f"src/a{name}" if name.startswith(".") else name
    return layout.only_layout_differs(path, *sides, checkpoint)


@pytest.mark.parametrize(("name", "before", "after"), SAME)
def test_a_change_of_layout_is_recognized(name, before, after):
    assert is_layout(name, before, after)


@pytest.mark.parametrize(("name", "before", "after"), DIFFERENT)
def test_a_change_of_meaning_is_never_layout(name, before, after):
    assert not is_layout(name, before, after)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("ruff format --no-cache .", messy.FOR_PYTHON),
        ("black --no-cache --workers 1 --line-length 40 .", messy.FOR_PYTHON),
        ("prettier --write .", messy.FOR_PRETTIER),
        (
            "prettier --write --no-semi --single-quote --use-tabs --print-width 40 .",
            messy.FOR_PRETTIER,
        ),
        ("gofmt -w .", messy.FOR_GOFMT),
    ],
)
def test_what_a_real_formatter_does_is_layout(tmp_path, command, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    formatter, *arguments = command.split()
    subprocess.run([program(formatter), *arguments], cwd=tmp_path, check=True, capture_output=True)
    for name, text in files.items():
        formatted = (tmp_path / name).read_bytes()
        assert formatted != text.encode(), name
        assert is_layout(name, text, formatted), name


@pytest.mark.parametrize("name", MESSY)
def test_changing_removing_or_repeating_a_word_is_never_layout(name):
    text, chance = MESSY[name], random.Random(1)
    words = list(re.finditer(r"[A-Za-z_]{2,}", text))
    for word in chance.choices(words, k=60):
        other = chance.choice(
            ["", word[0] + "z", f"{word[0]} {word[0]}", f"{word[0][0]} {word[0][1:]}"]
        )
        mutated = text[: word.start()] + other + text[word.end() :]
        assert not is_layout(name, text, mutated), mutated


@pytest.mark.parametrize(
    "name", [".py", ".js", ".ts", ".rs", ".sh", ".json", ".toml", ".yml", ".md"]
)
def test_deep_nesting_is_given_up_without_an_error(name, monkeypatch):
    monkeypatch.setattr(layout, "SECONDS_PER_FILE", 0.5)
    nested = {".md": "> " * 5000 + "a", ".sh": "( " * 5000 + "a" + " )" * 5000}
    text = nested.get(name, "[" * 50_000 + "]" * 50_000)
    text = f"a = {text}" if name == ".toml" else text
    assert not is_layout(name, text, text + "\n")


def test_yaml_aliases_are_not_expanded():
    levels = (f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
    text = "a0: &a0 x\n" + "".join(levels)
    assert is_layout(".yml", text, text.replace(", ", " , "))


def test_a_file_over_the_size_limit_is_not_read():
    assert not is_layout(".py", "x = 1", "x = 1" + "\n" * layout.SIZE_LIMIT)


def test_a_file_that_would_cost_the_parser_gigabytes_is_given_up(monkeypatch):
    monkeypatch.setattr(layout, "SECONDS_PER_FILE", 0.3)
    assert not is_layout(".sh", ENDLESS_PIPELINE, ENDLESS_PIPELINE + " ")


def test_a_cancelled_call_stops_a_comparison_that_has_begun():
    class Cancelled(Exception):
        pass

    allowed = iter(range(2))

    def checkpoint():
        if next(allowed, None) is None:
            raise Cancelled

    with pytest.raises(Cancelled):
        is_layout(".sh", ENDLESS_PIPELINE, ENDLESS_PIPELINE + " ", checkpoint)


def test_the_parsers_print_no_warnings(capfd):
    assert read_alike("a.py", b"x='\\d'", b"x = '\\d'")
    assert capfd.readouterr().err == ""
