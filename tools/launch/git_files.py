"""The files that the owner's git settings name, and which of them a sandbox gets."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from tools.context import Context
from tools.git import settings
from tools.git.settings import Setting
from tools.git.sharing import holds_credential
from tools.launch.toolchains import installation_of, may_expose
from tools.secrets.secret_files import SecretFiles
from tools.workspace.paths import SYSTEM_FOLDERS

INSIDE = Path("/etc/helix")

_PATH_IN_COMMAND = re.compile(r"""(["'])((?:/|\$HOME/).*?)\1|(?<![^\s!])((?:~|\$HOME)?/[^\s;]+)""")
_SCRIPTS = (".py", ".sh", ".js", ".pl", ".rb", ".sed", ".awk", ".jq")
_PUBLIC_KEY = re.compile(rb"(ssh|ecdsa|sk)-\S+ AAAA")


@dataclass
class GitFiles:
    """Collects what one command's git needs. Everything is read-only in the sandbox."""

    context: Context
    shown: list[Path] = field(default_factory=list)  # paths of the host, seen where they are
    masked: list[Path] = field(default_factory=list)  # the secret files among them

    def store(self, label: str, data: bytes) -> str:
        """Put a file into the sandbox's /etc, and give its path there.

        It is named after its content, so a later call with the same settings writes nothing.
        """
        name = f"{label}-{hashlib.sha256(data).hexdigest()[:16]}"
        path = self.context.scratch / f"etc/helix/{name}"
        if not path.exists() or path.stat().st_size != len(data):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return f"{INSIDE}/{name}"

    def read(self, setting: Setting) -> bytes:
        """The content of the file that a setting names."""
        path = self.context.root / os.path.expanduser(setting.value)
        may_read = os.path.exists(path) and self._may_share(path, setting)
        return settings.read_small_file(path) if may_read else b""

    def show_folder(self, setting: Setting) -> None:
        """Show a folder of hooks or templates, and the files that its links lead to."""
        folder = Path(os.path.expanduser(setting.value))
        if not self._show(folder, setting):
            return
        for entry in (*folder.glob("*"), *folder.glob("hooks/*")):
            if entry.is_symlink() and entry.is_file():
                self._show(entry.resolve(), setting)
        around = replace(
            self.context.workspace_paths, root=folder.resolve(), mounts=(), origin=None
        )
        secret = list(SecretFiles.find(around).paths)
        if any(map(holds_credential, settings.of_repository(folder))):
            secret.append(around.root / "config")
        for path in secret:
            if path.is_relative_to(around.root):
                self.masked += {path, folder / path.relative_to(around.root)}

    def show_programs(self, setting: Setting) -> None:
        """Show the programs and scripts that a command line names. Other files may be keys."""
        for _, quoted, bare in _PATH_IN_COMMAND.findall(setting.value):
            path = Path(os.path.expanduser((quoted or bare).replace("$HOME", "~", 1)))
            is_program = os.access(path, os.X_OK) or path.suffix in _SCRIPTS
            if is_program and os.path.isfile(path) and self._show(path, setting):
                installed = installation_of(str(path), self.context.workspace_paths)
                # A virtual environment is needed whole. The folder of a lone script is not.
                own_folders = (path.parent, path.resolve().parent)
                self.shown += [each for each in installed if each not in own_folders]

    def show_public_key(self, signing_key: str) -> None:
        """Show the public half of a signing key, by which git asks an SSH agent for the key."""
        path = Path(os.path.expanduser(signing_key.removesuffix(".pub") + ".pub"))
        is_public = path.is_absolute() and _PUBLIC_KEY.match(settings.read_small_file(path))
        if is_public and may_expose(path, self.context.workspace_paths):
            self.shown.append(path)

    def is_visible(self, path: Path) -> bool:
        workspace_paths = self.context.workspace_paths
        folders = (*SYSTEM_FOLDERS, workspace_paths.seen_at, *workspace_paths.mounts, *self.shown)
        return any(path.is_relative_to(folder) for folder in folders)

    def _show(self, path: Path, setting: Setting) -> bool:
        if not path.is_absolute() or not self._may_share(path, setting):
            return False
        forms = {path, path.resolve()}
        if not all(may_expose(form, self.context.workspace_paths) for form in forms):
            return False
        self.shown += forms
        return True

    def _may_share(self, path: Path, setting: Setting) -> bool:
        workspace_paths = self.context.workspace_paths
        real = path.resolve()
        if real.is_relative_to(workspace_paths.root):
            return not workspace_paths.is_secret(str(real))
        # A run can edit a config file or a link in its workspace, as in a repository of dotfiles.
        editable = any(
            each.is_relative_to(workspace_paths.root) for each in (path, setting.origin.resolve())
        )
        secret = workspace_paths.is_secret(str(real)) or real.is_relative_to(
            workspace_paths.helix_home
        )
        return not editable and not secret
