"""What a command can and cannot reach. Guards are tested on canary files."""

import shutil
import subprocess
import sys
import threading
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.http import Handler, serving
from tests.support.skipping import skip_or_fail
from tests.support.waiting import until
from tools.sandbox import probe
from tools.sandbox.limits import Limits


@pytest.fixture
def canary(tmp_path):
    (tmp_path / "outside").mkdir()
    path = tmp_path / "outside" / "canary"
    path.write_text("untouched")
    return path


def hidden_from_the_parser(bench, script):
    bench.write("script.sh", script)
    return "bash script.sh"


@pytest.mark.parametrize("run", ["rehearse", "directly"])
def test_code_can_neither_read_nor_write_outside(bench, canary, run):
    bench.write("../helix/secret_key", "helixs-own")
    script = f"cat {canary} {bench.home}/secret_key; echo x > {canary}; touch /probe /usr/probe"
    output = getattr(bench, run)(hidden_from_the_parser(bench, script)).output
    assert "untouched" not in output
    assert "helixs-own" not in output
    assert output.count("Read-only file system") == 2
    assert canary.read_text() == "untouched"


def test_an_approved_command_gets_only_the_outside_path_that_it_named(bench, canary):
    (canary.parent / "beside").write_text("private")
    script = hidden_from_the_parser(bench, f"cat {canary.parent}/beside; echo x > {canary}")
    output = bench.directly(f"cat {canary}; {script}").output
    assert (output.startswith("untouched"), "private" in output) == (True, False)
    assert canary.read_text() == "untouched"
    assert bench.directly(f"echo approved > {canary}").ok
    assert canary.read_text() == "approved\n"


def test_helixs_data_stays_hidden_inside_a_named_folder(bench, tmp_path):
    bench.write("../helix/secret_key", "helixs-own")
    assert "helixs-own" not in bench.directly(f"grep -r helixs {tmp_path}").output


def test_a_mount_is_read_only_and_variables_are_set(bench, canary):
    bench.workspace_paths = replace(bench.workspace_paths, mounts=(canary.parent,))
    bench.options["variables"] = {"LOGS": str(canary.parent)}
    output = bench.rehearse('cat "$LOGS/canary"; echo x > "$LOGS/canary"').output
    assert output.startswith("untouched")
    assert "Read-only file system" in output


def test_a_link_left_in_tmp_cannot_move_a_mount_point(bench, canary):
    if not bench.root.is_relative_to("/tmp"):
        pytest.skip("Only a workspace under /tmp has mount points there.")
    private = bench.home / "run" / "tmp"
    private.mkdir(parents=True)
    (private / bench.root.parts[2]).symlink_to(f"/oldroot{canary.parent}")
    assert bench.rehearse("pwd").output == f"{bench.root}\n"
    assert list(canary.parent.iterdir()) == [canary]


def test_no_child_inherits_helixs_keys(bench, monkeypatch):
    monkeypatch.setenv("HELIX_MODEL_API_KEY", "helixs-own-key")
    script = hidden_from_the_parser(bench, "env; cat /proc/[0-9]*/environ")
    for tried in (bench.rehearse(script), bench.directly(script, network=True)):
        assert ("PATH=" in tried.output, "HELIX_" in tried.output) == (True, False)
    bench.sandbox = probe.SWITCHED_OFF
    assert "HELIX_" not in bench.directly("env").output


def test_a_rehearsal_is_offline_and_says_how_to_ask(bench, counter):
    tried = bench.rehearse(hidden_from_the_parser(bench, counter.command))
    assert (tried.ok, counter.hits) == (False, [])
    assert "network: true" in tried.output


def test_a_command_can_start_a_server_and_probe_it(bench):
    bench.write("index.html", "served")
    probing = "curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8000"
    assert bench.rehearse(f"python3 -m http.server >/dev/null 2>&1 & {probing}").output.startswith(
        "served"
    )


def test_tmp_and_home_last_across_calls_and_are_private(bench):
    name = f"note-{bench.root.stat().st_ino}"
    bench.rehearse(f"echo a > /tmp/{name}; echo b > ~/{name}")
    assert bench.rehearse(f"cat /tmp/{name} ~/{name}").output == "a\nb\n"
    assert not any((host / name).exists() for host in (Path("/tmp"), Path.home()))


def test_a_projects_virtual_environment_works_as_if_activated(either):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", either.root / ".venv"], check=True
    )
    (packages,) = either.root.glob(".venv/lib/*/site-packages")
    (packages / "only_here.py").write_text("print('found')")
    assert either.rehearse("python -B -c 'import only_here'").output == "found\n"


def test_a_toolchain_on_the_path_is_bound_but_not_its_tokens(bench, tmp_path, monkeypatch):
    bench.write("../kit/lib/greeting", "hello")
    bench.write("../kit/credentials.toml", "token")
    program = 'cd "$(dirname "$0")/.."; cat lib/greeting credentials.toml'
    bench.write("../kit/bin/greet", f"#!/bin/sh\n{program}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/kit/bin", prepend=":")
    assert bench.rehearse("greet").output == "hello"


def test_node_finds_its_modules(bench):
    if not shutil.which("npm"):
        skip_or_fail("Node is not installed.")
    bench.write("node_modules/dep/index.js", "module.exports = 'from dep'")
    bench.write("package.json", '{"scripts": {"test": "node -p \\"require(\'dep\')\\""}}')
    tried = bench.rehearse("npm test --silent")
    assert (tried.output, tried.risk) == ("from dep\n", "safe")


def test_git_commits_as_the_owner_with_the_projects_hooks(bench, git, tmp_path, monkeypatch):
    bench.write("../gitconfig", "[user]\nname = Ada L\nemail = ada@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    bench.write(".git/hooks/pre-commit", "#!/bin/sh\necho hooked\n").chmod(0o755)
    assert bench.rehearse("git commit -q --allow-empty -m Hi").apply().output == "hooked\n"
    assert git("log", "--format=%an <%ae>") == "Ada L <ada@example.com>\n"


@pytest.mark.slow
def test_a_network_command_gets_the_hosts_package_settings(bench, monkeypatch):
    asked = []

    class Index(Handler):
        def do_GET(self):
            asked.append(self.path)
            self.answer(404, b"")

    subprocess.run([sys.executable, "-m", "venv", bench.root / ".venv"], check=True)
    with serving(Index) as url:
        index = url.replace("//127.0.0.1", "//me:index-password@localhost")
        monkeypatch.setenv("PIP_INDEX_URL", f"{index}/simple")
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        output = bench.directly("pip install nothing-such; echo $PIP_INDEX_URL").output
    assert "/simple/nothing-such/" in asked
    assert ("index-password" in output, "[redacted:" in output) == (False, True)
    assert bench.rehearse("echo $PIP_INDEX_URL").output == "\n"


@pytest.mark.parametrize(
    ("limits", "command", "said"),
    [
        (
            Limits(memory=50_000_000),
            "python3 -c 'import time; x = b\"x\" * 10**8; time.sleep(60)'",
            "memory",
        ),
        (Limits(processes=20), "for i in $(seq 40); do sleep 60 & done; wait", "20 processes"),
    ],
)
def test_a_rehearsal_that_passes_a_limit_is_discarded(bench, limits, command, said):
    bench.options["limits"] = limits
    tried = bench.rehearse(f"touch a; {command}")
    assert (tried.ok, said in tried.output, tried.files) == (False, True, {})


@pytest.mark.parametrize(("trap", "said"), [("echo saved; exit 3", "saved"), ("", "")])
def test_an_irreversible_command_gets_sigint_and_a_grace_period(bench, trap, said):
    stop, seen = threading.Event(), []
    bench.options |= {"stop": stop, "show_output": seen.append, "limits": Limits(grace=1)}
    threading.Thread(target=lambda: until(lambda: seen) and stop.set()).start()
    tried = bench.directly(f"trap '{trap}' INT; echo ready; sleep 600")
    assert seen == ["ready\n"]
    assert tried.outcome.interrupted
    assert tried.output.startswith(f"ready\n{said}")


def test_a_flood_of_output_keeps_head_tail_and_exit_code_in_flat_memory(bench):
    bench.rehearse("true")
    tracemalloc.start()
    tried = bench.rehearse("echo first; yes line | head -c 500000000; echo the error >&2; exit 1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tried.output.startswith("first\n")
    assert "the error\n[Exit code 1]" in tried.output
    assert "bytes of output cut" in tried.output
    assert len(tried.output.encode()) <= 1_000_000
    assert peak < 20_000_000


@pytest.mark.parametrize(
    ("platform", "files", "remedy"),
    [
        ("darwin", [], "virtual machine"),
        ("linux", ["/.dockerenv"], "--security-opt apparmor=unconfined"),
        ("linux", ["/.dockerenv", "apparmor"], "--security-opt apparmor=helix"),
        ("linux", ["apparmor"], "apparmor_parser"),
        ("linux", [], "max_user_namespaces"),
    ],
)
def test_a_sandbox_that_fails_comes_with_its_remedy(tmp_path, monkeypatch, platform, files, remedy):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions'; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "switch").write_text("1" if "apparmor" in files else "0")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(probe.sys, "platform", platform)
    monkeypatch.setattr(probe, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(probe, "_CONTAINER_MARKS", [tmp_path] if "/.dockerenv" in files else [])
    found = probe.find_sandbox()
    assert (found.works, remedy in found.remedy) == (False, True)
