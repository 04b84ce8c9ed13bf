"""A real `helix serve`, with its real children."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.api import Api
from tests.support.waiting import until

HELIX = str(Path(sys.executable).with_name("helix"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def processes_with(text):
    """The live processes whose command line holds `text`."""
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if text in " ".join(p.info["cmdline"] or ()) and alive(p)]


class Server:
    def __init__(self, folder, **settings):
        self.home, self.log, self.port = folder / "home", folder / "serve.log", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "HELIX_HOME": str(self.home), "HELIX_LEASE_SECONDS": "2"}
        self.env |= {"HELIX_DRAIN_SECONDS": "1", **settings}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.process = None
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)
        self.api = Api(self.http)

    def helix(self, *arguments, expect=0, **options):
        options = {"stdin": subprocess.DEVNULL, "env": self.env, **options}
        done = subprocess.run([HELIX, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    def start(self, *arguments):
        with self.log.open("ab") as log:
            command = [HELIX, "serve", "--port", str(self.port), *arguments]
            self.process = psutil.Popen(
                command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self.healthy()

    def healthy(self):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get("/healthz").status_code == 200

        until(check, self.log.read_text, timeout=60)
        return self

    def sign_in(self, name="ada"):
        self.helix("user", "add", name, "--admin")
        self.token = self.helix("token", "create", name).stdout.strip()
        self.http.headers["Authorization"] = f"Bearer {self.token}"
        return self

    @property
    def setup_link(self):
        return re.findall(r"http://\S+/setup/\S+", self.log.read_text())[-1]

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def child(self, name):
        return next(child for child in self.process.children() if name in child.cmdline())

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
