"""Diffs are right and small, whatever the files hold, and a preview's share one time limit."""

import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.changes import diff, previewing
from tools.changes.diff import unified
from tools.changes.model import Change, ChangeSet, Entry, Kind
from tools.changes.previewing import preview_of
from tools.core.errors import Interrupted

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "\f", "d"]), max_size=40).map(
    "".join
)


def patched(folder, old, patch):
    (folder / "file").write_bytes(old.encode())
    if patch:
        subprocess.run(["git", "apply", "-"], input=patch.encode(), cwd=folder, check=True)
    return (folder / "file").read_bytes().decode()


def removed_lines(patch):
    return [line[1:] for line in patch.split("\n")[2:] if line.startswith("-")]


@pytest.mark.parametrize("window", [4, 10_000])
@given(old=TEXTS, new=TEXTS)
def test_git_turns_the_old_text_into_the_new_with_the_diff(tmp_path_factory, window, old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff, "_WINDOW", window)
        made = unified(old, new, "a/file", "b/file")
    assert patched(tmp_path_factory.mktemp("patched"), old, made) == new


@pytest.mark.parametrize("rows", [9_000, 90_000])
@pytest.mark.parametrize("filler", ["null", "1"])
def test_a_diff_of_repetitive_rows_is_no_longer_than_the_change(tmp_path, rows, filler):
    old = "".join(f"{row % 7},{row % 5 if row % 3 else 'NA'}\n" for row in range(rows))
    new = old.replace("NA", filler)
    made = unified(old, new, "a/file", "b/file")
    assert len(removed_lines(made)) <= old.count("NA")
    assert patched(tmp_path, old, made) == new


def test_a_long_insertion_does_not_hide_what_stayed():
    kept = "".join(f"line {number}\n\n" for number in range(20_000))
    inserted = "".join(f"new {number}\n" for number in range(30_000))
    assert removed_lines(unified(f"{kept}end\n", inserted + kept, "a", "b")) == ["end"]


def test_a_diff_can_be_stopped_while_lines_are_matched():
    chance = random.Random(0)
    old, new = ("".join(chance.choices(["a\n", "b\n"], k=50_000)) for _ in range(2))

    def stop():
        raise Interrupted("Stopped.")

    with pytest.raises(Interrupted):
        unified(old, new, "a", "b", stop)


def entry(bench, text):
    return Entry(Kind.FILE, 0o644, bench.blobs.put(text.encode()), len(text))


@pytest.fixture
def changes(bench):
    before, after = entry(bench, "old\n"), entry(bench, "new\n")
    return ChangeSet((Change("a.txt", before, after), Change("b.txt", before, after)))


def test_files_past_the_time_limit_are_listed_and_say_why(bench, changes, monkeypatch):
    monkeypatch.setattr(previewing, "_SECONDS_FOR_ALL_DIFFS", 0)
    files = preview_of(changes, bench.context()).files
    assert [file.path for file in files] == ["a.txt", "b.txt"]
    assert files[1].diff == ""
    assert "would take too long" in files[1].note


def test_cancelling_ends_the_preview_of_a_proposal(bench, changes):
    context = bench.context()
    context.proposing = True
    context.stop.set()
    with pytest.raises(Interrupted):
        preview_of(changes, context)


def test_changes_already_made_are_shown_after_a_cancel_and_a_timeout(bench, changes):
    context = bench.context()
    context.start_clock(0)
    context.stop.set()
    assert [file.added for file in preview_of(changes, context).files] == [1, 1]


def test_many_equal_files_that_move_are_paired_by_name(bench):
    same = entry(bench, "x\n")
    names = [f"{number}.txt" for number in range(20_000)]
    left = [Change(f"old/{name}", same, None) for name in ["odd.txt", *names]]
    came = [Change(f"new/{name}", None, same) for name in [*reversed(names), "even.txt"]]
    expected = {f"old/{name}": f"new/{name}" for name in names} | {"old/odd.txt": "new/even.txt"}
    assert ChangeSet((*came, *left)).renames() == expected
