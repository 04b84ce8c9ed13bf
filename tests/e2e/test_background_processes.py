"""Background processes and the gateway, in a real `helix serve`."""

import signal

import pytest

from tests.support.api import sh
from tests.support.network import tried
from tests.support.server import kill, processes_with
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


class Sleeper:
    """A process that notes each of its starts, and that can be told from any other test's."""

    def __init__(self, folder):
        self.marker = f"sleep 600.{folder.stat().st_ino}"
        self.silent = sh(f"echo x >> starts; {self.marker}", background="it")
        serve = f"setsid {self.marker} & python3 -m http.server 8123"
        self.listening = sh(serve, background="it")

    @property
    def running(self):
        return [each for each in processes_with(self.marker) if each.name() == "sleep"]

    def is_gone(self):
        until(lambda: not processes_with(self.marker), lambda: processes_with(self.marker))


@pytest.fixture
def sleeper(folder):
    return Sleeper(folder)


def statuses(run):
    return [each["status"] for each in run.api.all(f"conversations/{run.conversation}/processes/")]


def becomes(run, status):
    until(lambda: statuses(run) == [status], lambda: statuses(run), 60)


def start(ws, sleeper):
    run = ws.run(sleeper.listening, draft=True, autonomy="full").completes(60)
    until(lambda: sleeper.running)
    return run


def sentinel(helix):
    return [each for each in helix.child("worker").children() if each.name() != "bwrap"]


def pool(helix):
    return sentinel(helix)[0].children()


def namespace_helper(helix):
    """The keeper's one: bubblewrap, then the program itself."""
    children = helix.child("worker").children()
    (outer,) = [each for each in children if "namespace_helper" in each.cmdline()[-1]]
    return [outer, *outer.children()]


def test_it_outlives_the_web_server_and_the_driver(helix, folder, sleeper):
    ws = helix.api.workspace(folder)
    run = start(ws, sleeper)
    before = sleeper.running
    kill([helix.child("web"), *pool(helix)])
    helix.healthy()
    ws.run(sh("true")).completes(60)
    assert sleeper.running == before
    assert statuses(run) == ["running"]


def test_whichever_of_its_owners_is_killed_it_ends_and_the_api_says_so(helix, folder, sleeper):
    ws = helix.api.workspace(folder)
    for victims, status in (
        (lambda: namespace_helper(helix)[:1], "lost"),
        (lambda: namespace_helper(helix)[1:], "lost"),
        (lambda: [helix.child("worker")], "lost"),
        (lambda: sentinel(helix), "stopped"),  # the worker then stops in order, and starts again
    ):
        run = start(ws, sleeper)
        kill(victims())
        sleeper.is_gone()
        becomes(run, status)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "lost")])
def test_it_does_not_outlive_helix(helix, folder, sleeper, how, status):
    run = start(helix.api.workspace(folder), sleeper)
    family = helix.family()
    helix.process.send_signal(how)
    helix.gone(family)
    assert sleeper.running == []
    helix.start()
    becomes(run, status)
    assert "Traceback" not in helix.log.read_text()


@pytest.mark.parametrize(
    ("victims", "status"), [(pool, "running"), (lambda helix: [helix.child("worker")], "lost")]
)
def test_a_crash_in_the_starting_call_never_starts_two(helix, folder, sleeper, victims, status):
    run = helix.api.workspace(folder).run(sleeper.silent, draft=True, autonomy="full")
    until(lambda: sleeper.running, run.story, 60)
    kill(victims(helix))
    run.stands_still(60)
    becomes(run, status)
    (starts,) = helix.home.glob("drafts/*/tree/starts")
    assert starts.read_text() == "x\n"


def test_helixs_own_port_is_unreachable_even_if_it_is_listed(helix, folder):
    places = [f"{name}:{helix.port}" for name in ("127.0.0.1", "localhost")]
    ways = [f"curl -fs {way} {p}/healthz" for p in places for way in ("", "-p", "--noproxy '*'")]
    ws = helix.api.workspace(folder, network="listed")
    run = ws.run(sh(" || ".join(ways), hosts=places)).approve().rests("failed")
    assert tried(run.calls[0]) == dict.fromkeys(places, False)


def test_the_doctor_tries_the_gateway_and_asks_the_keeper(helix):
    said = helix.helix("doctor", expect=None).stdout
    assert "ok    gateway" in said
    assert "ok    keeper" in said
