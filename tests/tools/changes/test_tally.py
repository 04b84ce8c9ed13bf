import pytest
from django.template.loader import render_to_string

from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole
from tools.changes.preview import FileChange, Preview


def removal(path, role):
    return ChangeSet((Change(path, Entry(Kind.FILE), None, role),))


def test_a_change_of_caches_is_known_whatever_its_note_says():
    changes = removal("__pycache__/a.pyc", PathRole.CACHE)
    assert Preview(notes=("Worded in another way.",)).tally(changes).only_caches


@pytest.mark.parametrize(
    "changes",
    [
        removal(".git/refs/heads/old", PathRole.GIT),
        ChangeSet(unrecorded=("1 file changed in node_modules/",)),
    ],
)
def test_no_wording_of_a_note_makes_other_changes_count_as_caches(changes):
    assert not Preview(notes=("1 file changed in caches",)).tally(changes).only_caches


def test_a_preview_adds_up_the_lines_of_its_files():
    files = [FileChange(path=name, change="modified", added=2, removed=1) for name in "ab"]
    shown = render_to_string("parts/tally.html", {"tally": Preview(files=files)})
    assert "+4" in shown
    assert "−2" in shown  # noqa: RUF001
