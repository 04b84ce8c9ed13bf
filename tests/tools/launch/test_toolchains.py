import os
import shutil

import pytest

from tests.support.browser import chromium
from tests.support.skipping import skip_or_fail


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    return tmp_path / "bin"


def program(bench, name, script):
    path = bench.write(name, f'#!/bin/sh\ncd "$(dirname "$(realpath "$0")")"\n{script}\n')
    path.chmod(0o755)
    return path.resolve()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("go/bin/tool", "../pkg/tool/data"),
        ("npm/lib/node_modules/tool/cli.js", "../dependency/data"),
    ],
)
def test_a_program_that_path_links_to_comes_with_its_installation(bench, on_path, name, data):
    bench.write(os.path.normpath(f"../{name}/../{data}"), "hello")
    program(bench, f"../{name}", f"cat {data}")
    (on_path / "tool").symlink_to(f"../{name}")

    assert bench.rehearse("tool").output == "hello"


def test_a_lone_program_comes_without_its_neighbours(bench, on_path):
    bench.write("../downloads/tax-return")
    (on_path / "tool").symlink_to(program(bench, "../downloads/tool", "ls"))

    assert bench.rehearse("tool").output == "tool\n"


def test_a_script_on_path_finds_its_interpreter(bench, on_path):
    bench.write("../kit/lib/data", "hello")
    interpreter = program(bench, "../kit/bin/interpreter", "cat ../lib/data")
    bench.write("../bin/tool", f"#!{interpreter}\n").chmod(0o755)

    assert bench.rehearse("tool").output == "hello"


@pytest.mark.parametrize("way", ["folder on PATH", "link from PATH"])
def test_a_link_in_the_workspace_shows_nothing(bench, on_path, monkeypatch, way):
    bench.write("../kit/lib/data", "hello")
    (bench.root / "tool").symlink_to(program(bench, "../kit/bin/tool", "cat ../lib/data"))
    if way == "folder on PATH":
        monkeypatch.setenv("PATH", str(bench.root), prepend=":")
    else:
        (on_path / "tool").symlink_to(bench.root / "tool")

    assert "not found" in bench.rehearse("tool").output


def test_chromium_runs(bench):
    bench.write("page.html", "<script>document.write(6 * 7)</script>")
    if not chromium():
        skip_or_fail("Chromium is not installed.")
    browser = os.path.basename(shutil.which("chromium") or chromium())
    quiet = "--disable-gpu --disable-background-networking --disable-component-update"

    tried = bench.rehearse(f"{browser} --headless --no-sandbox {quiet} --dump-dom page.html")

    assert "<body>42" in tried.output
