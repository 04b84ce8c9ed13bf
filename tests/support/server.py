"""A real `helix serve`, with its real children."""

import atexit
import itertools
import os
import re
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil
import psycopg

from tests.support.api import Api
from tests.support.waiting import until

HELIX = str(Path(sys.executable).with_name("helix"))
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it trusts nobody, and is quick to make
# A port may be used long after it was picked. So these are below the ones that the kernel gives to
# connections, and each test process has its own. Separate commands begin at different ones.
_FIRST_PORT = 20_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw9")[2:]) % 10 * 1000
_PORTS = (_FIRST_PORT + n % 1000 for n in itertools.count(os.getpid() * 37))


def free_port():
    for port in itertools.islice(_PORTS, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is free.")


def new_database(url, like="template1"):
    name = f"helix_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
    return f"{url.rpartition('/')[0]}/{name}"


def alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes):
    """Wait until they are dead. One may die with another before its own turn has come."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(alive, processes)))


def processes_with(text):
    """The live processes whose command line holds `text`."""
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if text in " ".join(p.info["cmdline"] or ()) and alive(p)]


class Server:
    def __init__(self, folder, **settings):
        self.home, self.log, self.port = folder / "home", folder / "serve.log", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "HELIX_HOME": str(self.home)}
        self.env |= {"HELIX_DRAIN_SECONDS": "1", **settings}
        if (shared := os.environ.get("TEST_POSTGRES_URL")) and "HELIX_DATABASE_URL" not in settings:
            self.env["HELIX_DATABASE_URL"] = new_database(shared)
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.process, self.wrapper = None, []
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=NO_TLS, timeout=30)
        self.api = Api(self.http)

    def helix(self, *arguments, expect=0, **options):
        options = {"stdin": subprocess.DEVNULL, "env": self.env, **options}
        done = subprocess.run([HELIX, *arguments], capture_output=True, text=True, **options)
        assert expect in (done.returncode, None), done.stdout + done.stderr
        return done

    def python(self, code):
        """Run it in a process of this installation, with its models at hand."""
        setup = "from helixsite.cli.start import set_up_django\nset_up_django()\n"
        script = f"{setup}from runs.models import *\n{code}"
        subprocess.run([sys.executable, "-c", script], env=self.env, check=True)

    def start(self, *arguments):
        return self.launch("serve", "--port", str(self.port), *arguments).healthy()

    def launch(self, *arguments):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                [*self.wrapper, HELIX, *arguments],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def twin(self):
        """Another process of the same installation, not yet started."""
        other = Server(self.home.parent, **{"HELIX_DATABASE_URL": ""} | self.env)
        other.log, other.http.headers = self.log.with_name(f"{other.port}.log"), self.http.headers
        return other

    def healthy(self):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get("/healthz").status_code == 200

        until(check, self.log.read_text, timeout=150)
        return self

    def migrated(self):
        """With nobody in it yet."""
        self._begin_as(admin=False)
        return self

    def sign_in(self):
        """With an admin, ada."""
        self.token = self._begin_as(admin=True)
        self.http.headers["Authorization"] = f"Bearer {self.token}"
        return self

    def _begin_as(self, admin):
        """It is a copy where it can be, as migrating takes seconds."""
        url, shared = self.env.get("HELIX_DATABASE_URL"), os.environ.get("TEST_POSTGRES_URL", "")
        if url and url.rpartition("/")[0] != shared.rpartition("/")[0]:
            return admin and self._add_admin()
        model, token = _template(bool(url), admin)
        shutil.copytree(model.home, self.home, dirs_exist_ok=True)
        if url:
            self.env["HELIX_DATABASE_URL"] = new_database(url, model.env["HELIX_DATABASE_URL"])
        return token

    def _add_admin(self):
        self.helix("user", "add", "ada", "--admin")
        return self.helix("token", "create", "ada").stdout.strip()

    @property
    def setup_link(self):
        return re.findall(r"http://\S+/setup/\S+", self.log.read_text())[-1]

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def child(self, name):
        return next(child for child in self.process.children() if child.name() == f"helix {name}")

    def kill(self):
        """SIGKILL to every process at once, as a power cut would do."""
        family = self.family()
        for process in family:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGSTOP)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self.gone(family)

    def gone(self, family):
        self.process.wait(30)
        until(lambda: not any(map(alive, family)), lambda: [p for p in family if alive(p)], 15)

    def close(self):
        self.http.close()
        if self.process and self.process.poll() is None:
            self.kill()


@cache
def _template(on_postgres, admin):
    folder = Path(tempfile.mkdtemp(prefix="helix-template-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings = {"HELIX_REDIS_URL": ""} | ({} if on_postgres else {"HELIX_DATABASE_URL": ""})
    with closing(Server(folder, **settings)) as server:
        if admin:
            return server, server.migrated()._add_admin()
        server.python("from helixsite.cli.start import migrate\nmigrate()")
        return server, None
