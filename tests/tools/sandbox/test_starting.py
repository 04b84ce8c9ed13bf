"""The moment between a sandbox's start and its program's."""

from pathlib import Path

from tests.support.waiting import until
from tools.sandbox.base import Bind, Spec


def test_a_program_never_runs_if_helix_is_gone_before_its_sandbox_is_set_up(sandbox, tmp_path):
    spec = Spec(["touch", "/out/ran"], Path("/"), mounts=[Bind(tmp_path, Path("/out"), True)])
    with sandbox.start(spec) as process:
        process._child.stdin.close()  # as Helix's death would
        until(lambda: process._child.poll() is not None)
    assert not (tmp_path / "ran").exists()
    with sandbox.start(spec) as process:
        until(lambda: process.ends_within(0.1))
    assert (tmp_path / "ran").exists()
