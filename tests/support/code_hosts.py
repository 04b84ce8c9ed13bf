"""Stand-ins for GitHub and GitLab, and a front for any host that can fail or hold a request.

The stand-ins follow the published descriptions of the routes that Helix uses. Their git is real.
"""

import json
import os
import re
import socket
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

from tests.support.http import Handler, serving
from tests.support.server import NO_TLS
from tools.secrets.code_hosts import CodeHost

TOKEN = "stand-in-hush-86420"
NAME = "acme/shop"
PAGE = 2  # items, so that a short list has several pages


@contextmanager
def refusing_address():
    """The address of a host that is down. Its port is held, so that no server gets it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@dataclass
class Asked:
    method: str
    target: str  # the path and the query
    headers: dict
    body: bytes

    @property
    def line(self):
        return f"{self.method} {self.target}"

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def reply(status, body, headers=()):
    return status, json.dumps(body).encode(), {"Content-Type": "application/json", **dict(headers)}


@dataclass
class Trap:
    """It catches the next request whose method and path match, before or after its effect."""

    pattern: str
    after: bool
    answer: tuple | None  # without one, the request is held until `release` and gets no answer
    sprung: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


class Host:
    def __init__(self):
        self.asked, self.traps = [], []

    def trap(self, pattern, answer=None, *, after=False):
        self.traps.append(Trap(pattern, after, answer))
        return self.traps[-1]

    def count(self, pattern):
        """How many such requests took effect."""
        return sum(
            1 for asked, status in self.asked if status < 300 and re.search(pattern, asked.line)
        )

    def serve(self, asked):
        raise NotImplementedError

    def _answer(self, asked):
        waiting = (trap for trap in self.traps if not trap.sprung.is_set())
        has_a_token = "authorization" in asked.headers  # git first tries without
        trap = next((t for t in waiting if has_a_token and re.search(t.pattern, asked.line)), None)
        if trap is None or trap.after:
            answer = self.serve(asked)
            self.asked.append((asked, answer[0]))
        if trap is None:
            return answer
        trap.sprung.set()
        if trap.answer is None:
            trap.release.wait(120)
        return trap.answer

    @contextmanager
    def running(self):
        host = self

        class Serve(Handler):
            def do_GET(self):
                headers = {name.lower(): value for name, value in self.headers.items()}
                body = self.rfile.read(int(headers.get("content-length", 0)))
                if answer := host._answer(Asked(self.command, self.path, headers, body)):
                    self.answer(*answer)

            do_POST = do_PUT = do_PATCH = do_GET

        with serving(Serve) as self.url:
            try:
                yield self
            finally:
                for trap in self.traps:
                    trap.release.set()


class Front(Host):
    """It passes everything on to a real server."""

    def __init__(self, upstream):
        super().__init__()
        self.upstream = upstream

    def serve(self, asked):
        headers = {name: value for name, value in asked.headers.items() if name != "host"}
        options = {"headers": headers, "content": asked.body, "trust_env": False, "verify": NO_TLS}
        answer = httpx.request(asked.method, self.upstream + asked.target, timeout=90, **options)
        kept = ("content-type", "www-authenticate", "link")
        return (
            answer.status_code,
            answer.content,
            {n: answer.headers[n] for n in kept if n in answer.headers},
        )


@dataclass
class Pull:
    number: int
    branch: str
    base: str = "main"
    title: str = ""
    body: str = ""
    state: str = "open"  # or closed, or merged
    from_a_fork: bool = False


class StandIn(Host):
    """It has one repository, NAME. `access` is each user's permission in GitHub's words."""

    kind = git_user = prefix = ""
    routes = {}

    def __init__(self, folder):
        super().__init__()
        self.folder, self.pulls = folder, []
        self.access = {"helix": "write", "ada": "admin", "rita": "read"}
        self.git_dir = folder / f"{NAME}.git"
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.git_dir], check=True)

    def git(self, *arguments):
        command = ["git", f"--git-dir={self.git_dir}", *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def code_host(self):
        return CodeHost("host", self.kind, self.url, TOKEN)

    def add_pull(self, branch, **more):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, **more))
        return self.pulls[-1]

    def serve(self, asked):
        if not asked.path.startswith(self.prefix):
            return self._serve_git(asked)
        if asked.headers.get("authorization") != f"Bearer {TOKEN}":
            return self.refusal(401)
        for pattern, name in self.routes.items():
            if found := re.fullmatch(
                pattern, f"{asked.method} {asked.path.removeprefix(self.prefix)}"
            ):
                return getattr(self, name)(asked, *map(unquote, found.groups()))
        return self.refusal(404)

    def get_pull(self, asked, number):
        pull = self._pull(number)
        return reply(200, self.shown(pull)) if pull else self.refusal(404)

    def _pull(self, number):
        return next((pull for pull in self.pulls if pull.number == int(number)), None)

    def _is_open(self, branch):
        return any(
            (p.branch, p.state, p.from_a_fork) == (branch, "open", False) for p in self.pulls
        )

    def _head_of(self, pull):
        return self.git("rev-parse", "--verify", "--quiet", f"refs/heads/{pull.branch}") or "0" * 40

    def _page(self, asked, items):
        page = int(asked.query.get("page", 1))
        following = f"{self.url}{asked.path}?{urlencode(asked.query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * PAGE else {}
        return reply(200, items[(page - 1) * PAGE : page * PAGE], link)

    def _serve_git(self, asked):
        login = b64encode(f"{self.git_user}:{TOKEN}".encode()).decode()
        if asked.headers.get("authorization") != f"Basic {login}":
            return 401, b"", {"WWW-Authenticate": 'Basic realm="git"'}
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "helix",
            "REQUEST_METHOD": asked.method,
            "PATH_INFO": asked.path,
            "QUERY_STRING": urlsplit(asked.target).query,
            "CONTENT_TYPE": asked.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": asked.headers.get("content-encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=asked.body, env=variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), body, headers


class GitHub(StandIn):
    """As GitHub Enterprise Server, whose API is under its own address."""

    kind, git_user, prefix = "github", "x-access-token", "/api/v3/"
    routes = {
        "GET user": "get_user",
        f"GET repos/{NAME}": "get_repository",
        f"GET repos/{NAME}/collaborators/([^/]+)/permission": "get_permission",
        f"GET repos/{NAME}/pulls": "list_pulls",
        f"POST repos/{NAME}/pulls": "create_pull",
        rf"GET repos/{NAME}/pulls/(\d+)": "get_pull",
        rf"PATCH repos/{NAME}/pulls/(\d+)": "update_pull",
    }

    def refusal(self, status):
        return reply(status, {"message": {401: "Bad credentials", 404: "Not Found"}[status]})

    def rate_limit(self, reset):
        headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(reset)}
        return reply(403, {"message": "API rate limit exceeded for user ID 1."}, headers)

    def get_user(self, asked):
        return reply(200, {"login": "helix", "id": 1})

    def get_repository(self, asked):
        permissions = {"admin": False, "pull": True, "push": self.access["helix"] != "read"}
        return reply(200, {"id": 1, "default_branch": "main", "permissions": permissions})

    def get_permission(self, asked, user):
        if user not in self.access:
            return self.refusal(404)
        return reply(200, {"permission": self.access[user], "role_name": self.access[user]})

    def list_pulls(self, asked):
        state, head = asked.query.get("state", "open"), asked.query.get("head")
        pulls = [self.shown(pull) for pull in reversed(self.pulls)]
        pulls = [each for each in pulls if state in ("all", each["state"])]
        return self._page(asked, [each for each in pulls if head in (None, each["head"]["label"])])

    def create_pull(self, asked):
        given = json.loads(asked.body)
        if self._is_open(given["head"]):
            why = f"A pull request already exists for acme:{given['head']}."
            errors = [{"resource": "PullRequest", "code": "custom", "message": why}]
            return reply(422, {"message": "Validation Failed", "errors": errors})
        return reply(201, self.shown(self.add_pull(given.pop("head"), **given)))

    def update_pull(self, asked, number):
        self._pull(number).body = json.loads(asked.body)["body"]
        return self.get_pull(asked, number)

    def shown(self, pull):
        """A fork has the same owner here, so that the filter on the head does not tell it apart."""
        source = {"id": 2 if pull.from_a_fork else 1}
        head = {"ref": pull.branch, "label": f"acme:{pull.branch}", "sha": self._head_of(pull)}
        return {
            "number": pull.number,
            "state": "open" if pull.state == "open" else "closed",
            "title": pull.title,
            "body": pull.body or None,
            "created_at": "2026-01-01T00:00:00Z",
            "merged_at": "2026-01-02T00:00:00Z" if pull.state == "merged" else None,
            "head": head | {"repo": source},
            "base": {"ref": pull.base, "label": "acme:main", "sha": "0" * 40, "repo": {"id": 1}},
        }


class GitLab(StandIn):
    kind, git_user, prefix = "gitlab", "oauth2", "/api/v4/"
    project = "projects/acme%2Fshop"
    routes = {
        "GET user": "get_user",
        "GET users": "list_users",
        f"GET {project}": "get_project",
        rf"GET {project}/members/all/(\d+)": "get_member",
        f"GET {project}/merge_requests": "list_pulls",
        f"POST {project}/merge_requests": "create_pull",
        rf"GET {project}/merge_requests/(\d+)": "get_pull",
        rf"PUT {project}/merge_requests/(\d+)": "update_pull",
    }

    def refusal(self, status):
        return reply(status, {"message": {401: "401 Unauthorized", 404: "404 Not found"}[status]})

    def rate_limit(self, reset):
        return 429, b"Retry later\n", {"RateLimit-Remaining": "0", "RateLimit-Reset": int(reset)}

    def get_user(self, asked):
        return reply(200, {"id": 0, "username": "helix"})

    def list_users(self, asked):
        users = [{"id": id, "username": name} for id, name in enumerate([*self.access, "sam"])]
        return self._page(asked, [u for u in users if asked.query["username"] == u["username"]])

    def get_project(self, asked):
        return reply(200, {"id": 1, "default_branch": "main"})

    def get_member(self, asked, id):
        if not (access := dict(enumerate(self.access.values())).get(int(id))):
            return self.refusal(404)
        level = {"read": 20, "write": 30, "admin": 50}[access]
        return reply(200, {"id": int(id), "state": "active", "access_level": level})

    def list_pulls(self, asked):
        state, branch = asked.query.get("state", "all"), asked.query.get("source_branch")
        pulls = [self.shown(pull) for pull in reversed(self.pulls) if branch in (None, pull.branch)]
        return self._page(asked, [each for each in pulls if state in ("all", each["state"])])

    def create_pull(self, asked):
        given = json.loads(asked.body)
        if self._is_open(branch := given["source_branch"]):
            why = "Another open merge request already exists for this source branch: !1"
            return reply(409, {"message": [why]})
        pull = self.add_pull(branch, base=given["target_branch"], title=given["title"])
        self._describe(pull, given["description"])
        return reply(201, self.shown(pull))

    def update_pull(self, asked, number):
        self._describe(self._pull(number), json.loads(asked.body)["description"])
        return self.get_pull(asked, number)

    def _describe(self, pull, text):
        """GitLab obeys a quick action at the start of a line, and drops that line."""
        pull.body, actions = re.subn(r"(?m)^/merge$", "", text.replace("\r", ""))
        pull.state = "merged" if actions else pull.state

    def shown(self, pull):
        return {
            "iid": pull.number,
            "state": "opened" if pull.state == "open" else pull.state,
            "title": pull.title,
            "description": pull.body or None,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "sha": self._head_of(pull),
            "source_project_id": 2 if pull.from_a_fork else 1,
            "target_project_id": 1,
        }
