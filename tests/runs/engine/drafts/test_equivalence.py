"""A draft and its merge are the same as working in place."""

import random
import shutil

import pytest

from runs.models import Draft, folder_of_draft
from tests.support.bench import tree
from tests.support.drafts import in_draft, no_copy_is_left
from tests.support.random_commands import ODD_NAMES, plant, run_directly, script

FOLDER_TO_FILE = "mkdir -p g/h && rm -r g && echo file > g; true"


@pytest.fixture(params=range(8))
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def commands(ws, rng):
    """Random commands on a random tree. The last one makes sure that there is a change."""
    plant(rng, ws.root, ODD_NAMES)
    return [*(script(rng, 12, ODD_NAMES) for _ in range(2)), f"echo x > last; {FOLDER_TO_FILE}"]


def test_a_merge_gives_the_same_tree_and_undo_and_discard_give_the_first(ws, commands, tmp_path):
    first, twin = tree(ws.root), shutil.copytree(ws.root, tmp_path / "twin", symlinks=True)
    for command in commands:
        run_directly(command, twin)

    merged, discarded = in_draft(ws, *commands), in_draft(ws, *commands)
    merged.review()
    discarded.end_review("discard").rests("cancelled")
    assert tree(ws.root) == first, commands
    merged.end_review("approve").completes()
    assert tree(ws.root) == tree(twin), commands
    merged.do("undo")
    assert tree(ws.root) == first, commands
    no_copy_is_left()


def with_what_is_in_the_way(picked, card):
    """A file and a folder that trade places can only be taken together."""
    groups = [{file["path"], file["old_path"]} - {None} for file in card["changes"]]
    taken = set(picked)
    for group in groups * len(groups):
        pairs = ((f"{ours}/", f"{theirs}/") for ours in group for theirs in taken)
        if any(a.startswith(b) or b.startswith(a) for a, b in pairs):
            taken |= group
    return sorted(taken)


def test_merging_file_by_file_gives_the_same_tree(ws, rng, commands, tmp_path):
    twin = shutil.copytree(ws.root, tmp_path / "twin", symlinks=True)
    for command in commands:
        run_directly(command, twin)

    run = in_draft(ws, *commands)
    paths = [change["path"] for change in run.review()["changes"]]
    picked = rng.sample(paths, len(paths) // 2 or 1)
    run.end_review("approve", paths=with_what_is_in_the_way(picked, run.review())).completes()
    if run.api.all("drafts/"):
        run.ask_for_review().end_review("approve").completes()
    assert tree(ws.root) == tree(twin), commands


def test_a_fork_has_exactly_the_tree_of_its_step(ws, rng, commands, tmp_path):
    twin = shutil.copytree(ws.root, tmp_path / "twin", symlinks=True)
    run_directly(commands[0], twin)

    run = in_draft(ws, *commands)
    run.review()
    if ending := rng.choice(["", "approve", "discard"]):
        run.end_review(ending).stands_still()
    body = {"call": run.calls[0]["id"]}
    fork = run.api.post(f"conversations/{run.conversation}/fork/", body, 201)
    copy = folder_of_draft(Draft.objects.get(conversation=fork["id"]).pk)
    assert tree(copy.tree) == tree(twin), (ending, commands)
