"""Where a path leads, seen from a workspace, and what reading or writing it risks."""

import fnmatch
import hashlib
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from tools.core.risk import Finding, Risk
from tools.git.location import Repository, find_repository
from tools.git.names import IN_GIT

PRIVATE_TMP = Path("/tmp")
SYSTEM_FOLDERS = tuple(
    Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
)
MOST_LINKS = 40  # the kernel's own limit
_DEVICES = re.compile(r"/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd/\d+)")

# Secret files that are mostly settings. Masked, they would send npm to the wrong registry and
# make Terraform forget what it manages, so only their secret values are hidden.
CONFIGURATION_PATTERNS = (".npmrc", "*.tfstate", "*.tfstate.backup", "terraform.tfvars")
# A pattern matches the end of a path, without regard to case.
SECRET_PATTERNS = (
    *(".env", ".env.*", ".env-*", ".env_*", ".envrc", "*.env"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *(".netrc", ".pgpass", ".my.cnf", ".pypirc", ".git-credentials", ".htpasswd", ".vault-token"),
    *("credentials", "*credentials*.json", "credentials.y*ml", "credentials.toml"),
    *("service-account*.json", "service_account*.json", "client_secret*.json"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "kubeconfig", "*.kubeconfig"),
    *("secrets.tfvars", "secrets.auto.tfvars"),
    *CONFIGURATION_PATTERNS,
    *(".ssh/*", ".gnupg/*", ".kube/config", ".docker/config.json", "gh/hosts.yml"),
)
# Whatever matches a pattern has that pattern's longest plain part in it.
_SECRET_WORD = re.compile(
    "|".join(re.escape(max(pattern.split("*"), key=len)) for pattern in SECRET_PATTERNS)
)
_NOT_SECRET = re.compile(
    r"[._-](example|sample|template|dist|defaults?|pub)(\.\w+)?$|^(example|sample|template)\.env$"
    r"|^(cacert|ca-bundle|ca-certificates)\.pem$",
    re.IGNORECASE,
)


class Zone(StrEnum):
    WORKSPACE = "workspace"
    MOUNT = "mount"  # one of the workspace's read-only mounts
    PRIVATE = "private"  # the run's own /tmp and HOME, and devices such as /dev/null
    SYSTEM = "system"  # programs and libraries, which every sandbox sees read-only
    OUTSIDE = "outside"
    HELIX = "helix"  # Helix's own data, which no call may touch


@dataclass(frozen=True)
class Place:
    """A path with its links followed. `name` is relative inside the workspace, else absolute."""

    path: Path
    name: str
    zone: Zone
    secret: bool = False

    def reading(self) -> Finding:
        if self.secret:
            return Finding(Risk.SECRET, f"reads the secret file {self.name}")
        if self.zone in (Zone.OUTSIDE, Zone.HELIX):
            return Finding(Risk.SECRET, f"reads {self.name}, outside the workspace")
        return Finding(Risk.SAFE, f"reads {self.name}")

    def writing(self) -> Finding:
        if self.zone is Zone.PRIVATE:
            return Finding(Risk.SAFE, f"writes {self.name}, which is private to the run")
        if self.zone is not Zone.WORKSPACE:
            return Finding(Risk.DESTRUCTIVE, f"writes {self.name}, outside the workspace")
        if self.secret and os.path.lexists(self.path):
            return Finding(Risk.DESTRUCTIVE, f"changes the secret file {self.name}")
        return Finding(Risk.WRITE, f"writes {self.name}")


@dataclass(frozen=True)
class Origin:
    """The folder that a draft is a copy of, and what was not copied."""

    root: Path
    draft: Path  # the draft's own folder in Helix's data, which holds the copy
    prefix: str = ""  # where `root` is in its repository, if it is a subfolder of one
    secrets: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class WorkspacePaths:
    """A workspace's folder, its mounts and Helix's data. All paths are absolute and resolved."""

    root: Path
    helix_home: Path
    mounts: tuple[Path, ...] = ()
    secret_patterns: tuple[str, ...] = ()
    private_tmp: bool = False
    private_home: bool = False
    origin: Origin | None = None  # set if `root` is a draft

    @property
    def seen_at(self) -> Path:
        """Where commands and planners see `root`. A draft appears at its workspace's own path."""
        return self.origin.root if self.origin else self.root

    def as_seen(self, path: Path) -> Path:
        is_in_a_draft = self.origin and path.is_relative_to(self.root)
        return self.seen_at / path.relative_to(self.root) if is_in_a_draft else path

    def is_not_in_the_draft(self, place: Place) -> bool:
        return self.origin is not None and place.name in self.origin.secrets

    @property
    def key(self) -> str:
        """A name for what Helix keeps about this folder."""
        return hashlib.sha256(bytes(self.origin.draft if self.origin else self.root)).hexdigest()[
            :32
        ]

    @property
    def cache(self) -> Path:
        """A folder that all runs of the workspace share. Losing it costs only time, or a card."""
        return self.origin.draft / "cache" if self.origin else self.helix_home / "caches" / self.key

    @property
    def repository(self) -> Repository | None:
        return find_repository(self.root, self.helix_home)

    @property
    def outer_repository(self) -> Repository | None:
        """The repository, if its git folder lies outside the workspace and commands may see it."""
        return self.if_outside(self.repository)

    def if_outside(self, found: Repository | None) -> Repository | None:
        if found is None or self.origin or found.common_dir.is_relative_to(self.root):
            return None
        # A bare repository that holds its worktrees would show all of them.
        apart = not any(p.is_relative_to(found.common_dir) for p in (self.root, self.helix_home))
        return found if apart and IN_GIT.search(str(found.common_dir)) else None

    def locate(self, path: str, cwd: Path | None = None) -> Place:
        """Where `path` leads on the host. Links are followed, dangling ones too."""
        named = (cwd or self.root) / os.path.expanduser(path)
        real = self._resolve_in_draft(named) if self.origin else Path(os.path.realpath(named))
        zone = self._zone(real)
        name = str(real.relative_to(self.root) if zone is Zone.WORKSPACE else real)
        secret = self.is_secret(name) or self.is_secret(os.path.normpath(path))
        if self.origin and zone is Zone.WORKSPACE and name in self.origin.secrets:
            real = self.origin.root / name
        return Place(real, name, zone, secret and not os.path.isdir(real))

    def _resolve_in_draft(self, named: Path) -> Path:
        """Follow links and `..` as a command would, which sees the draft in place of its origin."""
        seen, pending = Path("/"), list(reversed(self.as_seen(named).parts[1:]))
        links_left = MOST_LINKS
        while pending:
            name = pending.pop()
            seen = seen.parent if name == ".." else seen / name
            if links_left and os.path.islink(link := self._on_the_host(seen)):
                links_left -= 1
                target = seen.parent / os.readlink(link)
                seen = Path("/")
                pending += reversed(target.parts[1:])
        return self._on_the_host(seen)

    def _on_the_host(self, seen: Path) -> Path:
        assert self.origin
        left_out = (self.origin.root / name for name in self.origin.left_out)
        if not seen.is_relative_to(self.seen_at) or any(map(seen.is_relative_to, left_out)):
            return seen
        return self.root / seen.relative_to(self.seen_at)

    def locate_for_command(self, path: str, cwd: Path | None = None) -> Place:
        """Like `locate`, for a command, which also has devices, programs and private folders."""
        named = Path(os.path.normpath(self.as_seen((cwd or self.root) / os.path.expanduser(path))))
        if _DEVICES.fullmatch(str(named)):
            return Place(named, str(named), Zone.PRIVATE)
        place = self.locate(path, cwd)
        if place.zone is not Zone.OUTSIDE:
            return place
        if any(place.path.is_relative_to(folder) for folder in SYSTEM_FOLDERS):
            return Place(place.path, place.name, Zone.SYSTEM, place.secret)
        # A path that leaves the workspace by a link or by `..` is outside, wherever it ends up.
        start = named if path.startswith(("/", "~")) else cwd or self.root
        wandered = self.as_seen(start).is_relative_to(self.seen_at)
        if not wandered and not place.secret and self._is_private(named):
            return Place(named, str(named), Zone.PRIVATE)
        return place

    def locate_for_tool(self, path: str) -> Place:
        """Like `locate`, for a tool that shares the private folders with the run's commands."""
        place = self.locate_for_command(path)
        is_a_device = _DEVICES.fullmatch(place.name)
        return self.locate(path) if place.zone is Zone.SYSTEM or is_a_device else place

    def is_secret(self, name: str) -> bool:
        """Whether a file of this name holds secrets. Examples and public keys do not."""
        if self.secret_patterns and _compile(self.secret_patterns).search(name):
            return True
        if name.isascii() and not _SECRET_WORD.search(name.lower()):
            return False  # as for nearly every file of a large tree, and this test is far quicker
        return bool(_compile(SECRET_PATTERNS).search(name)) and not _NOT_SECRET.search(
            name.rpartition("/")[2]
        )

    def _zone(self, real: Path) -> Zone:
        if real.is_relative_to(self.root):
            return Zone.WORKSPACE
        if self.origin and real.is_relative_to(self.origin.root):
            return Zone.MOUNT  # a folder that was left out of the draft
        if real.is_relative_to(self.helix_home):
            return Zone.HELIX
        if any(real.is_relative_to(mount) for mount in self.mounts):
            return Zone.MOUNT
        return Zone.OUTSIDE

    def _is_private(self, named: Path) -> bool:
        """A path under /tmp or HOME is the run's own, unless the host has one of that name.

        Whoever writes `~/.bashrc` or `/tmp/upload/a.csv` means the host's, and is asked.
        """
        if self.private_tmp and named == PRIVATE_TMP:
            return True
        for folder, private in ((Path.home(), self.private_home), (PRIVATE_TMP, self.private_tmp)):
            if named != folder and named.is_relative_to(folder):
                top = named.relative_to(folder).parts[0]
                settings = folder != PRIVATE_TMP and top.startswith(".")
                return private and not settings and not os.path.lexists(folder / top)
        return False


def is_configuration(name: str) -> bool:
    return bool(_compile(CONFIGURATION_PATTERNS).search(name))


@lru_cache(maxsize=64)
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join(fnmatch.translate(_as_glob(pattern)) for pattern in patterns)
    return re.compile(f"(?:^|/)(?:{choices})", re.IGNORECASE)


def _as_glob(pattern: str) -> str:
    """A pattern that ends in a slash stands for everything in that folder."""
    glob = pattern.removeprefix("**/").strip("/")
    return f"{glob}/*" if pattern.endswith("/") else glob
