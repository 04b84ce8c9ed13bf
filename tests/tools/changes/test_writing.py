"""Applying more files than fit in one batch."""

import os

import pytest

from tools.changes import writing
from tools.changes.apply import apply
from tools.changes.model import Change, ChangeSet, Entry, Kind
from tools.core.blobs import Blobs
from tools.core.errors import Stale, ToolError
from tools.core.syncing import BATCH

NAMES = [f"folder{number // 50}/{number:03}" for number in range(2 * BATCH + 10)]


@pytest.fixture
def blobs(tmp_path):
    return Blobs(tmp_path / "blobs")


@pytest.fixture
def root(tmp_path):
    for path in (tmp_path / "root" / name for name in NAMES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
        path.chmod(0o644)
    return tmp_path / "root"


@pytest.fixture
def edits(blobs):
    old, new = (Entry(Kind.FILE, 0o644, blobs.put(text), 3) for text in (b"old", b"new"))
    return ChangeSet(tuple(Change(name, old, new) for name in NAMES))


def texts(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.glob("*/*")}


def crash_in_the_second_batch(edits, root, blobs):
    """Leave things as a kill would, which gives nothing the time to tidy up."""
    put = writing._put

    def put_or_die(change, *more):
        if change.path == NAMES[BATCH + 3]:
            raise SystemExit
        put(change, *more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "_put", put_or_die)
        patch.setattr(writing, "_remove_draft", lambda step: None)
        with pytest.raises(SystemExit):
            apply(edits, root, blobs)
    assert len(texts(root)) > len(NAMES)


def test_each_file_is_synced_before_it_takes_its_place(edits, root, blobs, synced_before_renaming):
    apply(edits, root, blobs)
    assert texts(root) == dict.fromkeys(NAMES, "new")
    assert synced_before_renaming == [True] * len(NAMES)


def test_a_folder_is_not_resolved_again_for_each_of_its_files(edits, root, blobs, monkeypatch):
    resolved, realpath = [], os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda path: resolved.append(path) or realpath(path))
    apply(edits, root, blobs)
    assert 0 < len(resolved) < 20


def test_an_apply_that_was_cut_off_is_finished_and_leaves_no_drafts(edits, root, blobs):
    crash_in_the_second_batch(edits, root, blobs)
    apply(edits, root, blobs, resuming=True)
    assert texts(root) == dict.fromkeys(NAMES, "new")


def test_the_drafts_go_even_if_the_apply_cannot_be_finished(edits, root, blobs):
    crash_in_the_second_batch(edits, root, blobs)
    (root / NAMES[-1]).write_text("theirs")
    with pytest.raises(Stale):
        apply(edits, root, blobs, resuming=True)
    assert sorted(texts(root)) == NAMES


def test_a_failure_in_the_last_batch_takes_the_earlier_ones_back(edits, root, blobs):
    unstored = Change(NAMES[-1], edits.changes[-1].before, Entry(Kind.FILE, 0o644, "0" * 64, 3))
    with pytest.raises(ToolError, match="Nothing was applied"):
        apply(ChangeSet((*edits.changes[:-1], unstored)), root, blobs)
    assert texts(root) == dict.fromkeys(NAMES, "old")
