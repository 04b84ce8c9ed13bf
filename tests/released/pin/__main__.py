"""Pins a release: `python -m tests.released.pin CHECKOUT` writes `data/VERSION/`.

The checkout's own code runs as `helix serve`, with the dependencies of this environment.
"""

import gzip
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from contextlib import closing
from pathlib import Path

import click

from tests.released.clients import TokenApi, proxy_settings
from tests.released.names import commands, python
from tests.released.pin import runs, setting
from tests.released.release import BOOKKEEPING, DATA, ORIGIN, Release, count_rows, sql
from tests.support.http import Inbox
from tests.support.model import Model
from tests.support.server import Server
from tests.support.waiting import until

FAR_FUTURE = "2999-01-01 02:00:00"
PARTS = {
    "workspaces": "members agents memories rules receivers connections secrets runbooks triggers",
    "conversations": "",
    "runs": "calls events changes promotions",
    "approvals": "",
}


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    final = DATA / project["version"]
    for folder in (final, ORIGIN):
        if folder.exists():
            raise click.ClickException(f"{folder} exists, and nothing is overwritten.")
    os.umask(0o022)
    ORIGIN.mkdir()
    try:
        (draft := ORIGIN / "pinned").mkdir()
        pin(checkout, Release(draft))
        require_no_local_path(draft, checkout)
        shutil.copytree(draft, final)
    finally:
        shutil.rmtree(ORIGIN)
    click.echo(f"Pinned in {final}.")


def pin(checkout, release):
    with Model().running() as model, Inbox().running() as inbox, closing(Server(ORIGIN)) as server:
        # Nothing is inherited, so that no key or setting of this machine can get into the data.
        server.env = {"PATH": os.defpath, "HOME": str(ORIGIN / "user"), "LANG": "C.UTF-8"}
        server.env |= {"PYTHONPATH": str(checkout), "HELIX_HOME": str(server.home)}
        server.env |= proxy_settings(inbox)
        record_names(server, checkout, release)
        (server.home / "plugins").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("plugin.py"), server.home / "plugins/disks.py")
        (server.home / "helix.env").write_text("HELIX_COMMAND_PROCESSES=256\n")
        facts = fill(server.start(), model)
        put_off_deadlines(server)
        until(lambda: not sql(server, "SELECT 1 FROM runs_delivery"), "an empty outbox")
        facts |= record_data(server, release)
        server.helix("backup", str(release.backup))
        server.kill()  # a clean stop would take the driver's task out of the queue
    (release.folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
    with tarfile.open(release.files, "w:xz") as archive:
        for part in ("home", "project"):
            archive.add(ORIGIN / part, part, filter=without_this_machine)


def record_names(server, checkout, release):
    def run_python(*arguments):
        command = [sys.executable, "-P", *arguments]
        return subprocess.check_output(command, env=server.env, text=True)

    loaded = run_python("-c", "import helix_operator; print(helix_operator.__file__)")
    if not Path(loaded.strip()).is_relative_to(checkout):
        raise click.ClickException(f"Python loads {loaded.strip()}, and not the checkout's code.")
    release.save_snapshot("python", json.loads(run_python(python.__file__)))
    release.save_snapshot("commands", commands.all_commands(server))


def fill(server, model):
    tokens = setting.add_people(server)
    setting.save_model(server, model.url)
    shop = setting.add_shop(server, tokens)
    project, webhook_secret = setting.add_project(server)
    made = runs.promotions(shop)
    setting.earn_a_rule(shop)
    made |= runs.finished_runbooks(shop)
    made |= runs.model_runs(shop, model) | runs.plugin_runs(shop) | runs.gate_threads(shop)
    made |= runs.waiting_runbooks(shop, project, TokenApi(server, tokens["bob"]))
    return {
        "note": "Every key, token and password in this folder is a throw-away one, for tests.",
        "tokens": tokens,
        "passwords": setting.PASSWORDS,
        "secrets": setting.SECRETS | {"webhook": webhook_secret},
        "workspaces": {"shop": shop.id, "project": project.id},
        "runs": {name: run.id for name, run in made.items()},
        "requests": {"started once": runs.STARTED_ONCE, "fired once": runs.FIRED_ONCE},
    }


def put_off_deadlines(server):
    """The only rows that Helix did not write as they are: it sets no date this far ahead."""
    sql(server, "UPDATE runs_rule SET expires_at = %s WHERE earned", FAR_FUTURE)
    sql(server, "UPDATE runs_trigger SET next_at = %s WHERE cron != ''", FAR_FUTURE)
    assert not sql(server, "SELECT id FROM runs_run WHERE wake_at IS NOT NULL")
    assert not sql(server, "SELECT id FROM runs_approval WHERE expires_at IS NOT NULL")


def record_data(server, release):
    release.save_snapshot("openapi", server.api.get("schema/?format=json"))
    release.save_snapshot("answers", {route: server.api.get(route) for route in routes(server.api)})
    replays = [f"runs/{run['id']}/replay/" for run in server.api.all("runs/")]
    release.save_snapshot("replays", {route: server.api.get(route) for route in replays})
    trail = server.helix("audit", "export").stdout.splitlines()
    release.save_snapshot("audit", [json.loads(line) for line in trail])
    tables = sql(server, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
    ((key, payload),) = sql(server, "SELECT key, payload FROM django_q_ormq")
    return {
        "receipt_key": server.helix("receipt", "key").stdout.strip(),
        "queued_task": {"key": key, "payload": payload},
        "rows": count_rows(
            server, [name for (name,) in tables if not name.startswith(BOOKKEEPING)]
        ),
    }


def routes(api):
    """Every route that reads stored data, for every object."""
    found = ["tokens/", "mcp-servers/"]
    for kind, parts in PARTS.items():
        found.append(f"{kind}/")
        for item in api.all(f"{kind}/"):
            found.append(f"{kind}/{item['id']}/")
            found += [f"{kind}/{item['id']}/{part}/" for part in parts.split()]
    for route in [route for route in found if re.fullmatch("runs/.*/promotions/", route)]:
        found += [f"calls/{promotion['call']}/receipt/" for promotion in api.all(route)]
    return found


def without_this_machine(member):
    """Leaves out the files' owner, and the copy of /etc that the sandbox makes for each run."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    is_local = re.fullmatch(r"home/(scratch/\w+/etc|plugins/__pycache__|hints-\w+)", member.name)
    return None if is_local else member


def require_no_local_path(folder, checkout):
    """It searches the archives whole, so also their headers and the database's free pages."""
    local = {checkout, Path(sys.prefix), Path.home(), DATA.parents[2]}
    for file in folder.iterdir():
        decompress = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(file.suffix, bytes)
        content = decompress(file.read_bytes())
        for path in local:
            if found := re.search(rb"(?s).{0,80}" + re.escape(bytes(path)) + rb"\b", content):
                raise click.ClickException(f"{file.name} names {path}: {found[0]!r}")


if __name__ == "__main__":
    main()
