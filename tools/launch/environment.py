"""The variables and settings that a command gets. Nothing is inherited unless it is named here."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tools.context import Context
from tools.launch.package_settings import settings_files
from tools.launch.toolchains import may_expose, search_path, virtual_environment
from tools.secrets.redaction import secret_values

_INHERITED = re.compile(
    r"LANG|LC_\w+|TZ|USER|LOGNAME|(PYENV|RBENV|NODENV|DOTNET)_(ROOT|VERSION)|NVM_DIR|ASDF_DATA_DIR"
    r"|(JAVA|RUSTUP|VOLTA)_HOME|GOROOT|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|GIT_LFS_SKIP_SMUDGE"
)
_INHERITED_ONLINE = re.compile(
    r"(https?|all|no)_proxy|pip_\w+|uv_\w*(index|links|tls|timeout)\w*|npm_config_\w+|corepack_\w+"
    r"|yarn_\w*registry\w*|GO(PROXY|PRIVATE|SUMDB|NOSUMDB)|SSL_CERT_(FILE|DIR)"
    r"|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|(GIT_SSL|CARGO_HTTP)_CAINFO",
    re.IGNORECASE,
)
# Nobody is there to answer a pager, an editor or a prompt.
_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",
    "npm_config_update_notifier": "false",
}
_LOCATION_SETTING = re.compile(
    r"^.*(cert|ca_?(file|info|bundle)|links|index|constraint).*", re.I | re.M
)
_LOCAL_PATH = re.compile(r"(?:file://|[=\s\"'])(/[^\s\"',]+)")
_CREDENTIAL = re.compile(r"^.*(auth|token|password|://[^\s/]*@).*", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class PackageSettings:
    """How this host reaches package registries."""

    variables: dict[str, str]
    paths: list[Path]  # the settings files, and the certificates and local indexes that they name
    secrets: dict[str, str]
    with_credentials: frozenset[str | Path]  # the variables and files that hold any

    def without_credentials(self) -> "PackageSettings":
        kept = {k: v for k, v in self.variables.items() if k not in self.with_credentials}
        paths = [path for path in self.paths if path not in self.with_credentials]
        return PackageSettings(kept, paths, self.secrets, frozenset())


def variables(context: Context, *, project_programs: bool) -> dict[str, str]:
    """A command's variables. `project_programs` puts the project's own programs on PATH.

    The project's virtual environment then comes first, as it does after `activate`.
    """
    path = search_path()
    found = {"LANG": "C.UTF-8", "HOME": str(Path.home()), "SHELL": "/bin/bash", **_UNATTENDED}
    found |= {name: os.environ[name] for name in filter(_INHERITED.fullmatch, os.environ)}
    if project_programs:
        path.append(context.root / "node_modules" / ".bin")
        if environment := virtual_environment(context.root):
            path.insert(0, environment / "bin")
            found["VIRTUAL_ENV"] = str(environment)
    return {**found, "PATH": os.pathsep.join(map(str, path))}


def package_settings(context: Context) -> PackageSettings:
    inherited = {k: v for k, v in os.environ.items() if _INHERITED_ONLINE.fullmatch(k)}
    files = settings_files()
    texts: dict[str | Path, str] = {name: f"{name}={value}" for name, value in inherited.items()}
    texts |= {path: path.read_text(errors="replace") for path in files if os.access(path, os.R_OK)}
    text = "\n".join(texts.values())
    named = [
        Path(name)
        for line in _LOCATION_SETTING.finditer(text)
        for name in _LOCAL_PATH.findall(line.group())
    ]
    # A local index links to files in folders beside its own.
    named = [path.parent if path.name == "simple" else path for path in named]
    credentials = "\n".join(line.group() for line in _CREDENTIAL.finditer(text))
    return PackageSettings(
        inherited,
        [path for path in files + named if may_expose(path, context.workspace_paths)],
        secret_values("package settings", credentials.encode(errors="replace")),
        frozenset(source for source, own in texts.items() if _CREDENTIAL.search(own)),
    )
