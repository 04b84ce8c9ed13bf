"""All of a run's tools see the same /tmp and HOME."""

import secrets
from pathlib import Path

import pytest

from tests.support.api import sh, step
from tests.support.pictures import png

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def own():
    """A folder that this machine does not have."""
    return f"/tmp/{secrets.token_hex(8)}"


@pytest.mark.parametrize("top", ["/tmp", "~"])
def test_the_file_tools_and_the_shell_share_their_files_with_no_card(ws, top):
    own = f"{top}/{secrets.token_hex(8)}"
    seen = Path(own).expanduser()
    ws.write("make.sh", f"mkdir {own}; echo page > {own}/a; ln -s {own}/a {own}/link")
    run = ws.run(
        sh("sh make.sh"),
        step("read_file", path=f"{own}/link"),
        step("write_file", path=f"{own}/new/b", content="one\n"),
        step("edit_file", path=f"{own}/new/b", old="one", new="one two"),
        step("list_files", path=f"{own}/new"),
        step("search", pattern="two", path=own),
        sh(f"cat {own}/new/b"),
    ).completes()
    outputs = [call["observations"][0]["output"] for call in run.calls]
    assert outputs[1] == "page\n"
    assert outputs[4:] == [f"{seen}/new/b", f"{seen}/new/b:1:one two", "one two\n"]
    assert not run.cards
    assert not seen.exists()


def test_an_image_that_a_command_left_there_can_be_looked_at(bench, own):
    bench.write("page.png", png((255, 0, 0)))
    assert bench.rehearse(f"cp page.png {own}.png").ok
    assert bench.call("read_file", path=f"{own}.png").outcome.images


def test_sql_reads_a_database_that_a_command_made_there(ws, own):
    ws.grant("sql")
    ws.write("make.py", f"import sqlite3; sqlite3.connect('{own}').execute('create table t(zip)')")
    query = step("sql", database=own, query="select * from t")
    assert "zip" in ws.run(sh("python3 make.py"), query).completes().output


def test_what_write_file_put_there_cannot_steer_an_approved_command(ws, own):
    ws.write("deploy.sh", f". {own}\n")
    plant = step("write_file", path=own, content="touch steered\n")
    run = ws.run(plant, sh("sh deploy.sh", network=True)).approve().rests("failed")
    assert f"It did not see {own}" in run.output
    assert not (ws / "steered").exists()


def test_no_link_is_followed_out_of_the_private_folders(bench, own, tmp_path):
    canary = bench.write("../outside/canary", "untouched")
    targets = [canary.parent.resolve(), "../../../outside", f"{own}2"]
    links = "".join(f"ln -s {target} {own}{index}\n" for index, target in enumerate(targets))
    bench.write("links.sh", links)
    assert bench.rehearse("sh links.sh").ok
    for link in (f"{own}{index}" for index in range(len(targets))):
        assert not bench.call("read_file", path=f"{link}/canary").ok
        assert "canary" not in bench.call("list_files", path=link).output
        bench.call("write_file", proposing=False, path=f"{link}/canary", content="changed")
    assert "untouched" not in bench.call("search", pattern=".", path="/tmp").output
    assert canary.read_text() == "untouched"


def test_an_edit_that_is_made_again_after_a_crash_happens_once(bench, own):
    bench.call("write_file", proposing=False, path=own, content="a")
    bench.options["idempotency_key"] = "one call"
    for _ in range(2):
        assert bench.call("edit_file", proposing=False, path=own, old="a", new="ab").ok
    assert bench.call("read_file", path=own).output == "ab"
