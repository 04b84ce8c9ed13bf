import re

import pytest

from tools.changes import git_summary, undo
from tools.changes.previewing import preview_of

COMMIT = "echo $RANDOM >> a.txt && git commit -qam"


@pytest.fixture(autouse=True)
def history(owner):
    owner.run("echo a > a.txt && echo b > b.txt && git add -A && git commit -qm First")
    owner.run("git branch old && git tag v0")


def without_ids(notes):
    return [re.sub(r"\b[0-9a-f]{7}\b", "ID", note) for note in notes]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("command", "notes"),
    [
        (f"{COMMIT} 'Fix rounding' -m Why", ["New commit ID on main: Fix rounding"]),
        (
            f"git switch -qc fix && {COMMIT} One && {COMMIT} Two",
            [
                "Switched to fix",
                "New branch fix",
                "New commit ID on fix: One",
                "New commit ID on fix: Two",
            ],
        ),
        ("git switch old", ["Switched to old"]),
        ("git branch -d old", ["Deleted branch old, which was at ID"]),
        ("git tag -am One v1 && git tag -d v0", ["Deleted tag v0", "New tag v1"]),
        ("echo 1 > a.txt && git rm -q b.txt && git add -A", ["Staged 2 files"]),
        ("echo 1 > a.txt && git stash -qm Later", ["Stashed: On main: Later"]),
        (
            "git commit -q --amend -m Better",
            ["Rewrote main, which was at ID", "New commit ID on main: Better"],
        ),
        (
            f"{COMMIT} One && echo 2 > b.txt && git add b.txt",
            ["New commit ID on main: One", "Staged 1 file"],
        ),
        (f"{COMMIT} One && git gc -q", ["New commit ID on main: One"]),
        (
            f"git switch -q --detach && {COMMIT} One",
            ["New commit ID on no branch: One", "Switched to commit ID, on no branch"],
        ),
        (
            "git remote add origin https://x.example/a",
            ["Changed git's settings: remote.origin.fetch, remote.origin.url"],
        ),
        (
            "git init -q lib && cd lib && git commit -q --allow-empty -m One",
            ["In lib: New repository", "In lib: New commit ID on master: One"],
        ),
    ],
)
def test_what_git_did_is_named_whether_or_not_it_was_rehearsed(
    bench, owner, command, notes, packed
):
    if packed:
        owner.run("git gc -q")

    assert without_ids(bench.rehearse(command).preview.notes) == notes
    assert without_ids(bench.directly(command, network=True).preview.notes) == notes


def test_the_reason_names_the_commit(bench):
    (finding,) = bench.rehearse("git commit --allow-empty -m Empty").outcome.findings

    assert without_ids([finding.reason]) == ["changes the repository: New commit ID on main: Empty"]


def test_taking_back_is_named(bench, owner):
    owner.run(f"{COMMIT} Second && echo 1 > a.txt && git stash -qm Later && git rm -q b.txt")

    assert bench.rehearse("git reset -q").preview.notes == ("Unstaged 1 file",)
    assert bench.rehearse("git stash drop").preview.notes == ("Removed the stash: On main: Later",)
    assert without_ids(bench.rehearse("git reset --soft old").preview.notes) == [
        "Moved main from ID to ID"
    ]


def test_several_calls_are_named_as_one_even_after_the_repository_has_moved_on(bench, owner):
    tried = [
        bench.rehearse("git switch -c fix && echo 1 > a.txt && git add -A").apply(),
        bench.rehearse("git commit -m One").apply(),
        bench.directly(f"{COMMIT} Two", network=True),
        bench.rehearse(f"{COMMIT} Three && git switch main && git merge -q fix").apply(),
    ]
    owner.run(f"{COMMIT} Mine && git gc -q")

    combined, _ = undo.combine(each.changes for each in tried)

    assert without_ids(preview_of(combined, bench.context()).notes) == [
        "New commit ID on main: One",
        "New commit ID on main: Three",
        "New branch fix",
        "New commit ID on fix: Two",
    ]


def test_a_branch_that_arrives_as_a_pack_is_named(bench, owner):
    owner.run(f"git clone -q . other && cd other && {COMMIT} Packed")
    fetch = "git -c fetch.unpackLimit=1 -c core.logAllRefUpdates=false fetch -q ./other main:fix"
    changes = bench.rehearse(fetch).apply().changes
    assert any(change.path.endswith(".pack") for change in changes.changes)
    owner.run("git gc -q")

    notes = git_summary.of(changes, bench.context())

    assert without_ids(notes) == ["New branch fix", "New commit ID on fix: Packed"]


def test_many_commits_and_tags_and_long_subjects_are_cut_short(bench):
    tried = bench.rehearse(
        "for n in $(seq 40); do git commit -q --allow-empty -m $(seq -s- 500); git tag t$n; done"
    )

    assert tried.preview.notes[0] == "30 earlier commits on main"
    assert tried.preview.notes[-1] == "21 more changes in git"
    assert max(map(len, tried.preview.notes)) == 200


def test_a_secret_in_a_subject_is_redacted(bench):
    bench.write(".env", "TOKEN=abcdef123456\n")
    bench.write("message", "Use abcdef123456")

    tried = bench.rehearse("git commit --allow-empty -F message")

    assert "[redacted:" in tried.preview.notes[0]
    assert "abcdef123456" not in tried.outcome.findings[0].reason


@pytest.mark.parametrize("name", ["HEAD", "index", "refs/heads/main", "packed-refs", "config"])
def test_damaged_records_still_get_a_preview(bench, name):
    tried = bench.rehearse(rf"printf '\0\377junk' > .git/{name}")

    assert tried.ok, tried.output
    assert tried.preview.notes or tried.files
