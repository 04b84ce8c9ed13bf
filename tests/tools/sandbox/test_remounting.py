"""Changing whether a running sandbox can write to a folder."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from tools.sandbox.base import Bind, Spec


def test_a_program_cannot_have_another_mount_made_writable(sandbox, tmp_path):
    for name in ("own", "workspace", "canary"):
        (tmp_path / name).mkdir()
    workspace = Bind(tmp_path / "workspace", Path("/own/above/workspace"), writable=True)
    own = Bind(tmp_path / "own", Path("/own"), writable=True)
    canary = Bind(tmp_path / "canary", Path("/canary"))
    script = """
        echo started; read -r _
        mv /own/above /own/moved && mkdir /own/above && ln -s /canary /own/above/workspace
        echo moved; read -r _; touch /canary/written
    """
    spec = Spec(
        ["sh", "-c", script], Path("/"), {"PATH": "/usr/bin:/bin"}, [own, workspace, canary]
    )
    with ExitStack() as stack:
        words = sandbox.command_line(spec, stack).words
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        program = stack.enter_context(subprocess.Popen(words, **pipes))
        program.stdout.readline()
        assert sandbox.remount(program.pid, workspace)
        program.stdin.write(b"\n")
        program.stdout.readline()
        assert (tmp_path / "own/above/workspace").is_symlink()
        assert not sandbox.remount(program.pid, workspace)
    assert not (tmp_path / "canary/written").exists()
