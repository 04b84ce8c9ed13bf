"""A real Gitea on loopback."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.programs import daemon, get
from tests.support.server import NO_TLS, free_port
from tests.support.waiting import until
from tools.secrets.code_hosts import CodeHost

INSTALLED = Path(sys.prefix, "gitea", "bin")  # by scripts/test
PASSWORD = "gitea-hush-97531"
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """`token` is that of the user `helix`, who owns the repositories and is no site admin."""

    def __init__(self, url):
        self.url = url
        self.admin = ("root", PASSWORD)
        self.token = ""

    def call(self, method, route, body=None, *, token=None, auth=None):
        """Ask its API, as `helix` unless a `token` or a login is given."""
        headers = {} if auth else {"Authorization": f"token {token or self.token}"}
        options = {"headers": headers, "auth": auth, "trust_env": False, "verify": NO_TLS}
        url = f"{self.url}/api/v1/{route}"
        answer = httpx.request(method, url, json=body, timeout=90, **options)
        assert answer.is_success, f"{method} {route}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def add_user(self, name=None):
        """Return the new user's name and token."""
        name = name or f"user-{secrets.token_hex(4)}"
        user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        self.call("POST", "admin/users", user | {"must_change_password": False}, auth=self.admin)
        wanted = {"name": "tests", "scopes": ["write:repository", "write:issue", "write:user"]}
        return name, self.call("POST", f"users/{name}/tokens", wanted, auth=(name, PASSWORD))[
            "sha1"
        ]

    def add_repository(self, files=None, *, private=True):
        """Return a new repository whose branch `main` has these files, by their paths."""
        wanted = {"name": f"shop-{secrets.token_hex(4)}", "private": private}
        made = self.call("POST", "user/repos", wanted | {"default_branch": "main"})
        repository = GiteaRepository(self, made["full_name"])
        repository.commit(files or {"README.md": "A shop.\n"})
        return repository

    def connection(self, name="gitea"):
        """The body for `POST workspaces/{id}/connections/`."""
        return {"name": name, "code_host": "gitea", "address": self.url, "token": self.token}

    def code_host(self):
        return CodeHost("gitea", "gitea", self.url, self.token)


class GiteaRepository:
    def __init__(self, gitea, name):
        self.gitea, self.name = gitea, name  # as `owner/name`
        self.url = f"{gitea.url}/{name}.git"
        self.url_with_token = self.url.replace("://", f"://helix:{gitea.token}@")

    def call(self, method, route="", body=None, **options):
        return self.gitea.call(method, f"repos/{self.name}/{route}".rstrip("/"), body, **options)

    def commit(self, files, branch="main", message="Change files"):
        """Create or replace files on a branch, and return the commit's id."""
        changes = [
            {"operation": "upload", "path": path, "content": b64encode(text.encode()).decode()}
            for path, text in files.items()
        ]
        made = self.call(
            "POST", "contents", {"branch": branch, "message": message, "files": changes}
        )
        until(lambda: not self.call("GET")["empty"])
        return made["commit"]["sha"]

    def add_collaborator(self, user, permission="write"):
        self.call("PUT", f"collaborators/{user}", {"permission": permission})

    def branches(self):
        """Return each branch's commit, by its name."""
        refs = self.call("GET", "git/refs/heads")
        return {each["ref"].removeprefix("refs/heads/"): each["object"]["sha"] for each in refs}

    def pull_requests(self):
        return self.call("GET", "pulls?state=all&sort=oldest")

    def pull_into(self, git):
        """`git` runs git in a folder whose remote `origin` is this repository."""
        git("fetch", self.url_with_token, "+refs/heads/*:refs/remotes/origin/*")
        git("merge", "--ff-only", "origin/main")

    def read(self, path, branch):
        """A file's text. For a file of Git LFS, that of the large file itself."""
        url = f"{self.gitea.url}/api/v1/repos/{self.name}/media/{path}"
        login = {"Authorization": f"token {self.gitea.token}"}
        return get(url, params={"ref": branch}, headers=login, timeout=90).raise_for_status().text

    def git(self, *arguments):
        """Run git in a fresh copy of the repository. Gitea's own view of a request may lag."""
        with tempfile.TemporaryDirectory() as folder:
            clone = ["git", "clone", "--quiet", "--bare", self.url_with_token, folder]
            subprocess.run(clone, check=True)
            return subprocess.check_output(["git", *arguments], cwd=folder, text=True)

    def changed_by(self, pull):
        """The lines that a request adds and removes."""
        return changed_lines(self.git("diff", f"{pull['base']['ref']}...{pull['head']['label']}"))

    def merge(self, number):
        def is_merged():
            with suppress(AssertionError):  # Gitea may still be checking for conflicts
                return self.call("POST", f"pulls/{number}/merge", {"Do": "squash"}) or True

        until(is_merged, timeout=90)


def changed_lines(diff):
    lines = diff.splitlines()
    return [line for line in lines if line[:1] in "+-" and line[:3] not in ("+++", "---", "")]


@contextmanager
def running_gitea():
    found = shutil.which("gitea", path=f"{INSTALLED}:{os.environ['PATH']}")
    if not found:
        pytest.skip("Gitea is not installed.")
    with tempfile.TemporaryDirectory(prefix="helix-gitea-", ignore_cleanup_errors=True) as folder:
        port, config = free_port(), Path(folder, "app.ini")
        config.write_text(SETTINGS.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": "/usr/local/bin:/usr/bin:/bin"}}
        if os.geteuid() == 0:  # Gitea refuses root, and `nobody` may not be let into .venv
            found = shutil.copy(found, folder)
            for path in (folder, config):
                shutil.chown(path, "nobody")
            options["user"] = "nobody"
            options["env"]["USER"] = "nobody"
        command = [found, "--config", config]
        gitea = Gitea(f"http://127.0.0.1:{port}")
        is_ready = lambda: get(f"{gitea.url}/api/v1/version").is_success  # noqa: E731
        with daemon([*command, "web"], is_ready, **options):
            admin = [
                "--admin",
                "--username=root",
                f"--password={PASSWORD}",
                "--email=r@example.com",
            ]
            add_admin = [*command, "admin", "user", "create", *admin]
            subprocess.run(add_admin, check=True, capture_output=True, **options)
            _, gitea.token = gitea.add_user("helix")
            yield gitea
