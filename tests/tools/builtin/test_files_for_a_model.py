"""Line numbers, replacing everywhere, narrowing a search, and notebooks."""

import json

import pytest

from tests.support.bench import Bench
from tools.sandbox.probe import SWITCHED_OFF

PLOT = "iVBORw0KGgo" * 20_000
NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "metadata": {"source": ["x"]}, "source": "# Café rates"},
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [
                {"output_type": "stream", "text": ["rate is 2\n"]},
                {"output_type": "display_data", "data": {"image/png": PLOT, "text/plain": "<Fig>"}},
                {"output_type": "error", "traceback": ["\x1b[31mValueError\x1b[0m: late"]},
            ],
            "source": ["rate = 2\n", 'plot("a", rate)'],
        },
    ],
    "metadata": {"kernelspec": {"name": "python3"}},
    "nbformat": 4,
}


@pytest.fixture
def bench(folder, tmp_path):
    bench = Bench(folder, tmp_path / "helix", SWITCHED_OFF)
    bench.options["for_a_model"] = True
    return bench


def test_a_model_gets_line_numbers_and_a_program_gets_the_text(bench):
    bench.write("f", "a\r\n\r\nc")
    assert bench.call("read_file", path="f").output == "1\ta\n2\t\n3\tc\n"
    assert bench.call("read_file", path="f", offset=3).output == "3\tc\n[Lines 3-3 of 3.]"
    bench.options.clear()
    assert bench.call("read_file", path="f").output == "a\n\nc"


def test_line_numbers_do_not_uncover_a_secret_of_several_lines(bench):
    bench.options["hidden"] = {"first half\nsecond half": "key"}
    bench.write("f", "first half\nsecond half\n")
    assert bench.call("read_file", path="f").output == "1\t[redacted:key]\n"


def test_old_that_was_pasted_with_its_numbers_is_told_so(bench):
    bench.write("f", "a = 1\n\nb = 2\n")
    tried = bench.call("edit_file", path="f", old="1\ta = 1\n2\t\n3\tb = 2", new="")
    assert not tried.ok
    assert "line numbers" in tried.output


def test_all_replaces_every_match_and_each_line_keeps_its_ending(bench):
    path = bench.write("f", b"x x\r\nx\n" * 15)
    assert "all: true" in bench.call("edit_file", path="f", old="x", new="y").output
    tried = bench.call("edit_file", path="f", old="x", new="x\ny", all=True).apply()
    assert tried.output == "Edited f in 45 places."
    assert path.read_bytes() == b"x\r\ny x\r\ny\r\nx\ny\n" * 15


@pytest.mark.parametrize(
    ("args", "found"),
    [
        ({"glob": "*.py"}, ["a.py", "src/b.py"]),
        ({"glob": "src/**/*.{ts,tsx}"}, ["src/ui/c.ts", "src/ui/d.tsx"]),
        ({"glob": "ui/*.ts", "path": "src"}, ["src/ui/c.ts"]),
        ({"glob": "!*.{py,ts}"}, ["src/ui/d.tsx"]),
        ({"glob": "*a" * 40 + "b"}, []),
    ],
)
def test_a_glob_chooses_the_files_to_search(bench, args, found):
    for name in ("a.py", "src/b.py", "src/ui/c.ts", "src/ui/d.tsx"):
        bench.write(name, "needle\n")
    bench.write("a" * 200, "")
    output = bench.call("search", pattern="needle", **args).output
    assert [line.partition(":")[0] for line in output.split("\n") if ":" in line] == found


def test_context_lines_join_where_they_touch(bench):
    bench.write("f", "hit\nb\nhit\nd\ne\nf\nhit\n")
    output = bench.call("search", pattern="hit", context_lines=1).output
    assert output.split() == ["f:1:hit", "f-2-b", "f:3:hit", "f-4-d", "--", "f-6-f", "f:7:hit"]


def test_a_hit_in_a_huge_line_shows_the_text_around_it(bench):
    bench.write("app.min.js", "a;" * 400_000 + "var needle=7;" + "b;" * 400_000)
    output = bench.call("search", pattern="needle").output
    assert "a;var needle=7;b;" in output
    assert output.endswith("[at character 800,005 of 1,600,013]")
    assert len(output) < 400


def test_a_notebook_is_read_and_searched_as_cells(bench):
    bench.write("n.ipynb", json.dumps(NOTEBOOK))
    shown = bench.call("read_file", path="n.ipynb").output
    assert [line.partition("\t")[2] for line in shown.splitlines()[1:]] == [
        *("[Cell 1: markdown]", "# Café rates", "[Cell 2: code]", "rate = 2", 'plot("a", rate)'),
        *("[Output of cell 2]", "rate is 2", "<Fig>", "[image/png, not shown]", "ValueError: late"),
    ]
    assert bench.call("search", pattern="^plot|KGgo").output == 'n.ipynb:6:plot("a", rate)'
    assert PLOT in bench.call("read_file", path="n.ipynb", raw=True).output


@pytest.mark.parametrize(
    ("style", "newline"),
    [({"indent": 1, "ensure_ascii": False}, "\n"), ({"indent": 2}, "\r\n")],
)
def test_editing_cells_changes_no_other_byte_of_a_notebook(bench, style, newline):
    def stored(notebook):
        return json.dumps(notebook, **style).replace("\n", newline).encode()

    path = bench.write("n.ipynb", stored(NOTEBOOK))
    assert "in cells 1, 2" in bench.call("edit_file", path="n.ipynb", old="rate", new="").output
    bench.call("edit_file", path="n.ipynb", old='2\nplot("a"', new='3\n\nplot("é"').apply()
    bench.call("edit_file", path="n.ipynb", old="rate", new="fee", all=True).apply()
    bench.call("edit_file", path="n.ipynb", old='"python3"', new='"ir"').apply()
    assert not bench.call("edit_file", path="n.ipynb", old='"ir"', new="ir").ok
    text, code = NOTEBOOK["cells"]
    cells = [
        text | {"source": "# Café fees"},
        code | {"source": ["fee = 3\n", "\n", 'plot("é", fee)']},
    ]
    expected = NOTEBOOK | {"cells": cells, "metadata": {"kernelspec": {"name": "ir"}}}
    assert path.read_bytes() == stored(expected)


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"cells": [{"source": 7}]}'])
def test_a_broken_notebook_is_text_like_any_other(bench, text):
    bench.write("n.ipynb", text)
    assert bench.call("read_file", path="n.ipynb").output == f"1\t{text}\n"
