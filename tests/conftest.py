import gc
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import httpx
import hypothesis
import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished
from django.db import connection
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from hypothesis.internal.conjecture import providers

from runs.audit import ledger
from runs.cluster.driver import Driver
from runs.cluster.keeper.server import Keeper
from runs.data import storage
from runs.models import Run
from runs.planners.model import traits
from runs.services.access import Actor
from runs.services.accounts import accounts, tokens
from tests.support import programs
from tests.support.api import Api
from tests.support.bench import Bench
from tests.support.git import Owner
from tests.support.gitea import running_gitea
from tests.support.http import Counter
from tests.support.model import FORMATS, Model
from tests.support.network import Site, serving
from tests.support.server import Server, free_port
from tests.support.skipping import skip_or_fail
from tests.support.slow import is_slow
from tests.support.triggers import EXAMPLE
from tools.external.plugins import loading, pool
from tools.external.plugins.catalog import catalog
from tools.sandbox.probe import find_sandbox

gc.set_threshold(50_000)

# A background job starts with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The same examples on any machine, however slow it is.
hypothesis.settings.register_profile(
    "steady",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("steady")
# Even with a seed, it would draw constants from whichever modules earlier tests have imported.
providers._get_local_constants = providers.Constants

# Helix does not use Django's permissions, which would be made again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@receiver(request_finished)
def close_another_threads_connection(**_):
    """The test's own thread keeps its one, as connecting takes longer than most requests."""
    if threading.current_thread() is not threading.main_thread():
        connection.close()


def pytest_itemcollected(item):
    if is_slow(item.fixturenames):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def sandbox():
    found = find_sandbox()
    if not found.works:
        skip_or_fail(found.problem)
    return found


class ApiInThisProcess(Api):
    def status_of(self, run_id):
        """A whole request for each look would take the driver's time."""
        return Run.objects.values_list("status", flat=True).get(pk=run_id)


@pytest.fixture
def api_for(transactional_db):
    """Gives the API as a new user sees it."""
    transport = httpx.WSGITransport(WSGIHandler())

    ledger.anchor_path().unlink(missing_ok=True)  # it is of the database of the test before
    cache.clear()

    def sign_in(name, admin=False, **token):
        known = User.objects.filter(username=name).first()
        user = known or accounts.add_user(username=name, admin=admin)
        headers = {"Authorization": f"Bearer {tokens.create(actor=Actor(user), **token)[1]}"}
        api = ApiInThisProcess(
            httpx.Client(transport=transport, base_url="http://testserver", headers=headers)
        )
        api.user = user
        return api

    return sign_in


@pytest.fixture
def api(api_for):
    return api_for("ada", admin=True)


class DriverThread(threading.Thread):
    """The real driver, on a thread instead of in a cluster."""

    def __init__(self, **options):
        super().__init__(daemon=True)
        self.driver = Driver("tests", **options)
        self.start()

    def run(self):
        try:
            self.driver.run()
        finally:
            connection.close()

    def stop(self):
        self.driver.shut_down()
        self.join(30)
        assert not self.is_alive()
        for regular_job in (self.driver.drafts, self.driver.schedules):
            regular_job.finish(30)  # the driver itself has no time to wait for them


@pytest.fixture
def start_driver(transactional_db, settings):
    settings.HELIX_DRAIN_SECONDS = 0
    threads = []
    yield lambda **options: threads.append(DriverThread(**options)) or threads[-1]
    for thread in threads:
        thread.stop()


@pytest.fixture
def keeper(transactional_db):
    """The keeper of background processes that the drivers in this process ask."""
    started = Keeper("tests")
    yield started
    started.close()


@pytest.fixture
def driver(start_driver):
    return start_driver()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def idle_ws(api, folder):
    """A workspace whose runs nobody drives."""
    return api.workspace(folder)


@pytest.fixture
def ws(idle_ws, driver):
    return idle_ws


@pytest.fixture
def ada(client, api):
    """The admin's browser, without JavaScript."""
    client.force_login(api.user)
    return client


@pytest.fixture
def member(idle_ws, api_for):
    """Gives the API as a member of the workspace sees it."""

    def join(name, role="operator", **token):
        api = api_for(name, **token)
        idle_ws.api.post(f"workspaces/{idle_ws.id}/members/", {"username": name, "role": role}, 201)
        return api

    return join


@pytest.fixture
def plugin():
    """Puts a file into the data folder's plugins, as if Helix had been started with it."""
    folder = storage.home() / "plugins"
    folder.mkdir()

    def forget():
        catalog.cache_clear()
        loading.load.cache_clear()
        pool.close()

    yield lambda name, text: ((folder / name).write_text(text), forget())
    shutil.rmtree(folder)
    forget()


@pytest.fixture
def git(folder):
    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        return subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True
        ).stdout

    run("init", "-q", "-b", "main")
    return run


@pytest.fixture
def counter():
    with Counter().running() as running:
        yield running


@pytest.fixture
def model_server(monkeypatch, tmp_path):
    # It has no TLS, and each new client would take long to load the machine's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    traits.LEARNT.clear()  # an earlier server may have had the same port
    with Model().running() as running:
        yield running
    assert not running.refusals


@pytest.fixture
def model(model_server, settings, request):
    """A scripted model, set as Helix's. Parametrize it indirectly for another wire format."""
    settings.HELIX_MODEL, path = FORMATS[getattr(request, "param", "openai")]
    settings.HELIX_MODEL_BASE_URL = model_server.url + path
    settings.HELIX_MODEL_API_KEY = "scripted-key"
    return model_server


@pytest.fixture
def server(tmp_path):
    """Not yet started."""
    server = Server(tmp_path)
    yield server
    server.close()


@pytest.fixture
def short_lease(server):
    """For tests that kill a worker. With it, a busy machine can also make a worker seem dead."""
    server.env["HELIX_LEASE_SECONDS"] = "2"


@pytest.fixture
def helix(server):
    """Running, with an admin's token."""
    return server.sign_in().start()


@pytest.fixture
def bench(folder, tmp_path, sandbox):
    return Bench(folder, tmp_path / "helix", sandbox)


@pytest.fixture(params=["overlay", "copy"])
def either(bench, request):
    """The same, rehearsing each of the two ways."""
    if request.param == "overlay" and not bench.sandbox.overlay:
        pytest.skip("This bubblewrap has no overlays.")
    bench.sandbox = replace(bench.sandbox, overlay=request.param == "overlay")
    return bench


@pytest.fixture
def owner(tmp_path, folder, monkeypatch):
    """The workspace is a new repository, and git has no settings but the owner's name."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "SSH_"))]:
        monkeypatch.delenv(name)
    owner = Owner(tmp_path / "home", folder)
    monkeypatch.setenv("HOME", str(owner.home))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(owner.write("../system-gitconfig", "")))
    owner.configure("[user]\nname = Ada\nemail = ada@example.com")
    owner.run("git init -q -b main")
    return owner


@pytest.fixture(scope="module")
def postgres():
    with programs.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def gitea():
    """One real Gitea for all tests of a process. Each test makes its own repository."""
    with running_gitea() as server:
        yield server


@pytest.fixture
def database(postgres):
    name = f"db_{secrets.token_hex(4)}"
    postgres.ask(f"CREATE DATABASE {name}", "postgres")
    return name


@pytest.fixture
def toolchain(monkeypatch, sandbox):
    """Commands get this Python, which has Django, and the programs that scripts/test installed."""
    folders = [Path(sys.executable).parent, Path(sys.base_prefix, "bin"), programs.INSTALLED]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


@pytest.fixture
def shop(monkeypatch):
    """The example's shop. Call it with an order's number to get that order's retries."""
    port = free_port()
    monkeypatch.setenv("SHOP_URL", f"http://127.0.0.1:{port}")
    with programs.daemon(
        [sys.executable, EXAMPLE / "shop.py", str(port)], programs.listening(port)
    ):

        def retries(order):
            return programs.get(f"{retries.url}/orders/{order}").json()["retries"]

        retries.url = f"http://127.0.0.1:{port}"
        yield retries


@pytest.fixture
def site():
    with serving(Site()) as server:
        yield server


@pytest.fixture
def other_site():
    with serving(Site()) as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """Every name under `.test` is this machine's loopback, outside the sandbox. No other exists."""
    real, asked = socket.getaddrinfo, []

    def resolve(host, *rest, **options):
        asked.append(host)
        if host.endswith(".test"):
            host = "127.0.0.1"
        elif host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return asked
