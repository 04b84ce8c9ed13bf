"""What a command sees of the file system."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from tools.classifier.reading import Access
from tools.context import Context
from tools.launch import outer_repository
from tools.launch.toolchains import PACKAGE_STORES, outermost, toolchains
from tools.sandbox.base import Bind, Blank, Layer, Mount
from tools.workspace.paths import PRIVATE_TMP, Zone

# Every bind costs a third of a millisecond, so the small files of /etc are copied for each run.
_ETC_FILES = (
    *("ld.so.cache", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "os-release"),
    *("services", "protocols", "mime.types", "gai.conf", "ssl/openssl.cnf"),
    *("timezone", "debian_version", "lsb-release", "papersize", "magic"),
)
# Debian keeps parts of these programs in /etc, and they do not start without them.
_ETC_FOLDERS = frozenset(
    {"alternatives", "fonts", "maven", "php", "chromium", "chromium.d", "firefox-esr", "R", "texmf"}
    | {"ghostscript", "libreoffice", "groovy", "mono", "dotnet", "groff", "xml", "sgml"}
)
_ETC_VERSIONED = ("java-", "ImageMagick-")
_ETC_ONLINE = (
    "resolv.conf",
    "hosts",
    "ssl/certs",
    "ca-certificates",
    "pki/ca-trust",
    "pki/tls/certs",
)
# Sockets stay connectable through a read-only bind, and these are where the host keeps them.
_NEVER = ("/run/", "/var/run/", "/proc/", "/sys/", "/dev/")


@dataclass(frozen=True)
class View:
    """What one command sees in addition to what every command sees."""

    workspace: Bind | Layer
    masked: tuple[Path, ...] = ()
    network: bool = False
    package_credentials: bool = True  # with the network, whether it gets the host's tokens too
    settings: tuple[Path, ...] = ()  # the host's package settings
    named: tuple[Access, ...] = ()  # outside paths that a person approved
    lent: tuple[Bind, ...] = ()  # a connection's files, and pre-commit's installed hooks
    ignored: tuple[str, ...] = ()  # further patterns for git to ignore
    home: Path | None = None  # in place of the run's own
    git_folder: Bind | Layer | None = None  # one outside the workspace, which is else read-only
    runs_git: bool = False


def mounts_for(context: Context, view: View) -> tuple[list[Mount], list[Path]]:
    """The mounts in their order, and the folders that become read-only after them."""
    workspace_paths = context.workspace_paths
    home = Path.home()
    private = {PRIVATE_TMP: context.scratch / "tmp", home: view.home or context.scratch / "home"}
    if home == Path("/"):
        del private[home]
    outer = context.outer_repository
    programs = toolchains(workspace_paths)
    read_only = [*programs, *_stores(context, view), *view.settings, *workspace_paths.mounts]
    writable = [opening(access) for access in view.named if access.writes]
    read_only += [access.place.path for access in view.named if not access.writes]
    read_only, writable = (
        outermost([path for path in paths if bindable(path)]) for paths in (read_only, writable)
    )
    for target in (
        *read_only,
        *writable,
        *(bind.target for bind in view.lent),
        *([outer.common_dir] if outer else []),
        workspace_paths.seen_at,
        home,
    ):
        _clear_way(target, private)

    mounts: list[Mount] = [*_etc(context, view)]
    read_only_at_last = [Path("/etc")]
    for target, source in private.items():
        source.mkdir(parents=True, exist_ok=True)
        mounts.append(Bind(source, target, writable=True))
    top = outer_repository.top_above(workspace_paths, outer)
    if top and not any(map(top.is_relative_to, read_only + writable)):
        mounts += outer_repository.surroundings(top, context)
        # Git may pass through other commits, as in a rebase, and has to write their files.
        read_only_at_last += [] if view.runs_git else [top]
    mounts += [Bind.in_place(path) for path in read_only]
    mounts += [Bind.in_place(path, writable=True) for path in writable]
    mounts += view.lent
    if any(workspace_paths.helix_home.is_relative_to(path) for path in read_only + writable):
        mounts.append(Blank(workspace_paths.helix_home))
        read_only_at_last.insert(0, workspace_paths.helix_home)
    if outer:
        mounts += (
            [view.git_folder] if view.git_folder else outer_repository.read_only(outer, context)
        )
    mounts.append(view.workspace)
    mounts += _not_in_the_draft(context, view)
    mounts += _masks(context, [*view.masked, *_beside_programs(context, programs)])
    return mounts, read_only_at_last


def _not_in_the_draft(context: Context, view: View) -> list[Bind]:
    """A draft's commands get the originals of what was not copied, read-only."""
    if (origin := context.workspace_paths.origin) is None:
        return []
    unmasked = [name for name in origin.secrets if context.root / name not in view.masked]
    pairs = [(origin.root / name, context.root / name) for name in (*origin.left_out, *unmasked)]
    return [
        Bind(original, stand_in)
        for original, stand_in in pairs
        if all(
            path.exists() and os.path.realpath(path) == str(path) for path in (original, stand_in)
        )
    ]


def outside(accesses: tuple[Access, ...]) -> tuple[Access, ...]:
    return tuple(access for access in accesses if access.place.zone is Zone.OUTSIDE)


def _etc(context: Context, view: View) -> list[Bind]:
    """The parts of /etc to mount. All of it would show root password hashes and private keys."""
    host, own = Path("/etc"), context.scratch / "etc"
    if not (own / "helix" / "copied").exists():
        for name in _ETC_FILES:
            (own / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                shutil.copyfile(host / name, own / name)
        (own / "helix" / "copied").touch()
    names = [n for n in os.listdir(host) if n in _ETC_FOLDERS or n.startswith(_ETC_VERSIONED)]
    paths = (f"/etc/{name}" for name in (*sorted(names), *(_ETC_ONLINE if view.network else ())))
    shown = (Bind.in_place(Path(path)) for path in paths if os.path.exists(path))
    return [Bind(own, host, writable=True), *shown]


def _stores(context: Context, view: View) -> list[Path]:
    """The owner's downloaded packages, until the run downloads its own."""
    if view.network:
        return []
    own = context.scratch / "home"
    stores = (name for name in PACKAGE_STORES if os.path.isdir(os.path.expanduser(f"~/{name}")))
    return [Path.home() / name for name in stores if not glob("*", root_dir=own / name)]


def opening(access: Access) -> Path:
    """The path to mount for an access. Creating, replacing or removing a file needs its folder."""
    path = access.place.path
    if not access.writes:
        return path
    folder = next(parent for parent in path.parents if parent.is_dir()) if path.parents else path
    return path if folder == Path("/") else folder


def bindable(path: Path) -> bool:
    socket_home = str(path) in ("/", "/var") or f"{path}/".startswith(_NEVER)
    return os.path.exists(path) and (not socket_home or path.is_file())


def _clear_way(target: Path, private: dict[Path, Path]) -> None:
    """Remove links that a command left on the way to a mount point, as bubblewrap follows them."""
    for top, own in private.items():
        if (inner := str(target)).startswith(f"{top}/"):
            way = str(own)
            for name in inner.removeprefix(f"{top}/").split("/"):
                if os.path.islink(way := f"{way}/{name}"):
                    os.unlink(way)


def _beside_programs(context: Context, programs: list[Path]) -> list[Path]:
    """The secret files that toolchains keep beside their programs, such as Cargo's credentials."""
    return [
        Path(entry.path)
        for folder in programs
        if os.path.isdir(folder) and os.access(folder, os.R_OK)
        for entry in list(os.scandir(folder))
        if entry.name.startswith((".", "cred"))
        and entry.is_file(follow_symlinks=False)
        and context.workspace_paths.is_secret(entry.name)
    ]


def _masks(context: Context, paths: list[Path]) -> list[Bind]:
    empty = context.scratch / "empty"
    empty.touch()
    return [Bind(empty, path) for path in paths]
