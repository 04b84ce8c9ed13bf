"""What Helix keeps in its data folder beside the database."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from helix_operator import DEFAULT_URL
from runs.wakeups import wakeups
from tools.changes.preview import Preview
from tools.core.blobs import Blobs
from tools.external.plugins.catalog import Catalog, catalog

GONE = Preview(notes=("Its changes are no longer stored.",))


def home() -> Path:
    folder: Path = settings.HELIX_HOME
    return folder


def blobs() -> Blobs:
    return Blobs(home() / "blobs")


def preview(sha: str) -> Preview:
    """Load a preview by its hash. An empty hash gives an empty preview."""
    try:
        return _preview(sha)
    except FileNotFoundError:
        return GONE


@lru_cache(maxsize=32)
def _preview(sha: str) -> Preview:
    return Preview.load(blobs(), sha)


def address() -> str:
    """Where people reach Helix: HELIX_URL, or else where it was last served."""
    last = home() / "address"
    return settings.HELIX_URL or (last.read_text() if last.exists() else DEFAULT_URL)


def remember_address(url: str) -> None:
    (home() / "address").write_text(url)


def note_own_port(port: int) -> None:
    """Note that this process serves Helix on a port of this machine, for as long as it lives."""
    folder = wakeups.folder_for_sockets() / "ports"
    folder.mkdir(exist_ok=True)
    (folder / str(port)).write_text(str(os.getpid()))


def own_ports() -> list[int]:
    files = (wakeups.folder_for_sockets() / "ports").glob("*")
    return [int(file.name) for file in files if Path("/proc", file.read_text() or "0").exists()]


def workspaces_folder() -> Path:
    return home() / "workspaces"


def plugins() -> Catalog:
    """Return the plug-ins. They are read only once, so a change to one needs a restart."""
    return catalog(home() / "plugins")


def scratch_folder(run_id: str) -> Path:
    """The run's private /tmp and HOME and its rehearsal layers. Removed when the run ends."""
    return home() / "scratch" / run_id


def write_live(run_id: str, key: str, text: str) -> None:
    """Show watchers the output so far of a call or of the model. This is not recorded."""
    path = scratch_folder(run_id) / "live"
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(f"{key}\n{text}".encode(errors="replace"))
        os.replace(draft, path)
    wakeups.send(wakeups.Audience.WATCHERS, run_id)


def read_live(run_id: str) -> tuple[str, str]:
    """The key and the text that were last given to `write_live`."""
    try:
        key, _, text = (scratch_folder(run_id) / "live").read_bytes().decode().partition("\n")
    except OSError:
        return "", ""
    return key, text
