"""Text that would take too long to colour or to render is still shown, plainly and escaped."""

from runs.web import text
from runs.web.diffs import DiffBudget

HEADER = "--- a\n+++ b\n@@ -1,1 +1,1 @@\n"


def test_an_ordinary_diff_has_colours_and_marked_words():
    rows = DiffBudget().rows_of_diff(f"{HEADER}-return int(x)\n+return round(x)\n", "total.py")
    assert '<span class="tk">return</span>' in rows
    assert "<mark>" in rows


def test_a_diff_that_is_too_costly_to_mark_is_shown_plainly():
    pair = f"-{'a,' * 240}<b>\n+{'a,' * 240}<i>\n same\n"
    rows = DiffBudget(seconds=0.05).rows_of_diff(HEADER + pair * 100, "rows.costly")
    assert rows.count("&lt;i&gt;") == 100
    assert "<mark>" not in rows


def test_the_diffs_of_a_page_share_its_time():
    budget = DiffBudget(seconds=0.05, room=10**9)
    diff = HEADER + "-return int(x)\n+return round(x)\n" * 20
    rendered = [budget.rows_of_diff(diff, "total.py") for _ in range(200)]
    assert "round" in rendered[-1]
    assert "<mark>" not in rendered[-1]


def test_invisible_characters_count_at_the_size_that_they_take_to_show():
    assert DiffBudget(room=10_000).rows_of_diff(HEADER + "+" + "\u200b" * 1000 + "\n", "a") is None


def test_long_markdown_is_rendered():
    assert text.markdown("Some **bold** words.\n\n" * 100).count("<strong>") == 100


def test_markdown_that_expands_to_millions_of_cells_is_shown_as_written():
    table = "|<b>" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n"
    assert text.markdown(table * 60).startswith("<pre>|&lt;b&gt;|")
