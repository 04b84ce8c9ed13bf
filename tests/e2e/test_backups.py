"""Backups, restores and migrations, through the real commands."""

import os
import tarfile

import pytest
from click import ClickException

from helixsite.data import archive
from tests.support.api import runbook, sh, step
from tests.support.drafts import LINES, in_draft
from tests.support.hooks import add_hook, deliver, outcomes
from tests.support.server import Server
from tests.support.triggers import LOOK, saved
from tests.support.waiting import until
from tools.core.blobs import LARGE

LATER = """
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
MigrationRecorder(connection).record_applied("runs", "9999_later")
"""
CUT_OFF = """
import os, pathlib
from helixsite.data import restoring, schema
schema.bring_up_to_date = lambda: os._exit(0)  # the rows are in, and no run is paused yet
restoring.restore(pathlib.Path(%r))
"""


@pytest.fixture
def elsewhere(tmp_path):
    """A new installation, on the back end that the tests run on."""
    (tmp_path / "new").mkdir()
    server = Server(tmp_path / "new")
    yield server
    server.close()


def test_a_running_installation_on_sqlite_moves_whole(server, elsewhere, tmp_path, sandbox):
    server.env |= {"HELIX_DATABASE_URL": "", "HELIX_REDIS_URL": ""}
    api = server.sign_in().start().api
    ws = api.workspace_of_its_own()
    api.post(f"workspaces/{ws.id}/secrets/", {"name": "KEY", "value": "hush-hush-1234"}, 201)
    done = ws.run(sh("echo é > a; ln -s a link"), autonomy="full").completes()
    waiting = ws.run(sh("printenv KEY | wc -c", secrets=["KEY"], timeout=1e3))
    card, asleep = waiting.card(), ws.run(step("wait", seconds=3600)).reaches("sleeping")
    server.helix("backup", file := str(tmp_path / "my backup.tgz"))
    assert (
        os.stat(file).st_mode & 0o777,
        "holds data" in server.helix("restore", file, expect=1).stderr,
    ) == (0o600, True)

    assert "Paused 1 run" in elsewhere.helix("restore", file).stdout
    elsewhere.http.headers = server.http.headers
    new = elsewhere.start().api
    assert done.seen_by(new).events == done.events
    restored = waiting.seen_by(new).card()
    assert "may have gone further" in restored["notes"].pop()
    assert (restored, asleep.seen_by(new).status) == (card, "paused")
    assert waiting.seen_by(new).approve().completes().output == "15\n"
    moved = elsewhere.home / "workspaces" / ws.id
    assert ((moved / "a").read_text(), os.readlink(moved / "link")) == ("é\n", "a")
    done.seen_by(new).do("undo")
    assert (list(moved.iterdir()), ws.read("a")) == ([], "é\n")
    assert "own files" in server.helix("backup", f"{server.home}/secret_key", expect=1).stderr
    elsewhere.helix("backup", again := str(tmp_path / "again.tgz"))
    (tmp_path / "cut.tgz").write_bytes((tmp_path / "again.tgz").read_bytes()[:-10])
    server.env["HELIX_HOME"] = str(tmp_path / "third")
    assert "is damaged" in server.helix("restore", str(tmp_path / "cut.tgz"), expect=1).stderr
    server.helix("restore", again)
    server.helix("audit", "verify")


def test_open_drafts_can_be_reviewed_and_merged_after_a_restore(
    helix, elsewhere, tmp_path, sandbox, folder, git
):
    ws = helix.api.workspace(folder)
    ws.write("a.txt", LINES)
    git("add", ".")
    git("commit", "-m", "First")
    failed = in_draft(ws, "sed -i 1d a.txt", "false").rests("failed")
    waiting = in_draft(ws, "echo c > c.txt; git add c.txt; git commit -m Add; echo d > d.txt")
    card = waiting.review()
    helix.helix("backup", file := str(tmp_path / "backup.tgz"))
    helix.kill()
    ws.write("a.txt", LINES + "person\n")

    elsewhere.helix("restore", file)
    elsewhere.http.headers = helix.http.headers
    new = elsewhere.start().api
    waiting.seen_by(new).decide(card, "branch", branch="b")
    waiting.seen_by(new).completes()
    failed.seen_by(new).ask_for_review().end_review("approve").completes()

    assert git("log", "--format=%s", "b~1") == "Add\nFirst\n"
    assert git("diff", "--name-only", "main", "b") == "c.txt\nd.txt\n"
    assert ws.read("a.txt") == LINES.removeprefix("line 1\n") + "person\n"


def test_a_backup_is_whole_without_the_contents_that_were_freed(
    helix, elsewhere, tmp_path, sandbox, folder
):
    def large_contents(server):
        return [path for path in server.home.glob("blobs/??/*") if path.stat().st_size > LARGE]

    ws = helix.api.workspace(folder)
    ws.write("big", original := "o" * (LARGE + 1))
    applied = ws.run(sh("echo kept >> big")).approve().completes()
    cancelled = ws.run(sh("echo freed >> big"))
    card = cancelled.card()
    cancelled.do("cancel")
    until(lambda: not any(helix.home.glob("claims/*")))
    helix.helix("backup", file := str(tmp_path / "backup.tgz"))

    elsewhere.helix("restore", file)
    assert len(large_contents(elsewhere)) == 2
    elsewhere.helix("audit", "verify")
    elsewhere.http.headers = helix.http.headers
    new = elsewhere.start().api
    restored = new.get(f"approvals/{card['id']}/")
    assert (restored["digest"], restored["changes"]) == (card["digest"], card["changes"])
    applied.seen_by(new).do("undo")
    assert ws.read("big") == original


def test_a_migration_is_preceded_by_a_backup_and_a_newer_database_is_refused(server, elsewhere):
    server.sign_in()
    server.python(
        "from django.core.management import call_command as do\ndo('migrate', 'runs', '0001')",
    )
    assert "backed up in" in server.helix("audit", "verify").stderr
    (backup,) = (server.home / "backups").iterdir()
    elsewhere.python(CUT_OFF % str(backup))
    assert "not finished" in elsewhere.helix("serve", "--port", "0", expect=1).stderr
    assert "holds no files" in elsewhere.helix("restore", str(backup)).stdout
    elsewhere.helix("token", "create", "ada")

    server.python(LATER)
    assert "newer Helix" in server.helix("serve", "--port", "0", expect=1).stderr


def test_a_file_that_shrinks_meanwhile_is_backed_up_as_it_was_read(api, tmp_path, monkeypatch):
    log = api.workspace_of_its_own().write("build.log", "long " * 1000)
    describe = tarfile.TarFile.gettarinfo

    def then_shrink(*arguments, **options):
        member = describe(*arguments, **options)
        if member.name.endswith(f"{log.parent.name}/build.log"):
            log.write_text("short")
        return member

    monkeypatch.setattr(tarfile.TarFile, "gettarinfo", then_shrink)
    assert archive.write(tmp_path / "backup") == []
    with tarfile.open(tmp_path / "backup") as made:
        assert made.extractfile(f"home/workspaces/{log.parent.name}/build.log").read() == b"short"


LINK = "home/workspaces/link"


def member(name, kind=tarfile.REGTYPE, link="", mode=0o644):
    made = tarfile.TarInfo(name)
    made.type, made.linkname, made.mode = kind, link, mode
    return made


def unpack(folder, *members):
    with tarfile.open(folder / "backup", "w:gz") as made:
        for each in members:
            made.addfile(each)
    (stage := folder / "stage").mkdir()
    (stage / "manifest.json").write_text('{"format": 1}')
    archive.unpack(folder / "backup", stage)
    return stage


def test_links_and_modes_are_unpacked_as_they_were_except_setuid(tmp_path):
    links = member("same", tarfile.LNKTYPE, "run", 0o775), member(LINK, tarfile.SYMTYPE, "/usr")
    stage = unpack(tmp_path, member("run", mode=0o4775), *links, member("x", mode=0o4600))
    assert (stage / "same").samefile(stage / "run")
    assert os.readlink(stage / LINK) == "/usr"
    assert [(stage / name).stat().st_mode & 0o7777 for name in ("run", "x")] == [0o775, 0o600]


@pytest.mark.parametrize(
    "members",
    [
        lambda canary: [member("../canary")],
        lambda canary: [member(str(canary))],
        lambda canary: [member(LINK, tarfile.SYMTYPE, "../../.."), member(f"{LINK}/canary")],
        lambda canary: [member(LINK, tarfile.SYMTYPE, str(canary)), member(LINK)],
        lambda canary: [member(LINK, tarfile.LNKTYPE, "../canary"), member(LINK)],
        lambda canary: [member("home/workspaces/.", tarfile.SYMTYPE, str(canary.parent))],
    ],
    ids=["dots", "absolute", "via a folder", "via a link", "via a hard link", "to move it in"],
)
def test_a_backup_cannot_reach_outside_its_stage(tmp_path, members):
    (canary := tmp_path / "canary").write_text("untouched")
    with pytest.raises(ClickException, match="is damaged"):
        unpack(tmp_path, *members(canary))
    assert canary.read_text() == "untouched"


def test_a_hook_moves_with_its_secret_its_log_and_what_it_has_seen(server, elsewhere, tmp_path):
    api = server.sign_in().start().api
    ws = api.workspace_of_its_own()
    add_hook(ws, "standard", runbook=saved(ws, runbook(LOOK)))
    run = deliver(api, "standard", {"type": "paid"}, id="first")
    server.helix("backup", file := str(tmp_path / "backup.tgz"))
    elsewhere.helix("restore", file)
    elsewhere.http.headers["Authorization"] = f"Bearer {server.token}"
    api = elsewhere.start().api
    assert deliver(api, "standard", {"type": "paid"}, 200, id="first")["run"] == run["id"]
    deliver(api, "standard", {"type": "paid"}, id="second")
    assert outcomes(api) == ["started", "repeated", "started"]
