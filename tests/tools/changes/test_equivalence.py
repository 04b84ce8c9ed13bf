"""Rehearsing and applying is the same as running; undoing is the same as not having run."""

import os
import random
import shutil
import subprocess

import pytest

from tests.support.bench import tree
from tools.changes import apply as applying
from tools.changes.undo import reverse

pytestmark = pytest.mark.slow  # hundreds of real commands

NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", "g", "g/h", "é x"]
RENAME = "rename($ARGV[0], $ARGV[1]) or die $!"  # mv would fall back on copying
OPERATIONS = [
    "echo {word} > {p}",
    "echo {word} >> {p}",
    ": > {p}",
    ": >> {p}",
    "printf '\\0\\377{word}' > {p}",
    "mkdir -p {p}",
    "rm -rf {p}",
    "rmdir {p}",
    "rm -rf {p} && mkdir {p}",
    "rm -rf {p} && echo {word} > {p}",
    "rm -rf {p} && ln -s {name} {p}",
    "mv {p} {q}",
    "cp -r {p} {q}",
    f"perl -e '{RENAME}' {{p}} {{q}}",
    "chmod {mode} {p}",
    "sed -i s/o/0/ {p}",
]


def script(rng, length):
    def one():
        p, q = (f"'{name}'" for name in rng.sample(NAMES, 2))
        mode, word = rng.choice(["700", "755", "750"]), rng.choice(["one", "two", "three"])
        return rng.choice(OPERATIONS).format(
            p=p, q=q, mode=mode, word=word, name=rng.choice("abdg")
        )

    return "; ".join(one() for _ in range(length)) + "; true"


def run_directly(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, check=True)


def plant(rng, root):
    run_directly("mkdir -p d/e g; echo one > a; echo two > d/a; echo three > d/e/f", root)
    run_directly(script(rng, 4), root)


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
