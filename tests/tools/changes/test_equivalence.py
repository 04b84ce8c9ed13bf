"""Rehearsing and applying is the same as running; undoing is the same as not having run."""

import os
import random
import shutil

import pytest

from tests.support.bench import tree
from tests.support.random_commands import plant, run_directly, script
from tools.changes import apply as applying
from tools.changes.undo import reverse

pytestmark = pytest.mark.slow  # hundreds of real commands


@pytest.mark.parametrize("seed", range(40))
def test_rehearse_then_apply_is_running_and_undo_is_the_first_tree(either, tmp_path, seed):
    rng, root = random.Random(seed), either.root
    plant(rng, root)
    first, twin = tree(root), shutil.copytree(root, tmp_path / "twin", symlinks=True)
    applied = []
    for _ in range(3):
        command, before = script(rng, 6), tree(root)
        tried = either.rehearse(command)
        assert tree(root) == before, command
        applied.append(tried.apply().changes)
        run_directly(command, twin)
        assert tree(root) == tree(twin), command

    reversal = reverse(applied, root)
    assert (reversal.conflicts, reversal.cannot) == ((), ())
    applying.apply(reversal.changes, root, either.blobs, resuming=True)
    assert tree(root) == first


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("seed", range(15))
def test_an_apply_cut_off_at_any_point_is_finished_exactly(bench, tmp_path, monkeypatch, seed):
    rng, root = random.Random(seed), bench.root
    plant(rng, root)
    command = script(rng, 10)
    start = shutil.copytree(root, tmp_path / "start", symlinks=True)
    tried = bench.rehearse(command)
    expected = tree(tried.apply().bench.root)

    for allowed in range(1000):
        shutil.rmtree(root)
        shutil.copytree(start, root, symlinks=True)
        left = iter(range(allowed))

        def cutting(real, left=left):
            def call(*args, **kwargs):
                if next(left, None) is None:
                    raise PowerCut
                return real(*args, **kwargs)

            return call

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "rmdir", "mkdir", "chmod", "symlink", "fchmod"):
                patch.setattr(os, name, cutting(getattr(os, name)))
            try:
                tried.apply()
                return
            except PowerCut:
                pass
        assert tree(tried.apply(resuming=True).bench.root) == expected, (command, allowed)
    pytest.fail("The apply never finished.")
