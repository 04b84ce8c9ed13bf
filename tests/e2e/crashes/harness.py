"""A real installation at work, and the ways in which it is hurt."""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from tests.e2e.crashes.draft_workload import DraftWorkload
from tests.e2e.crashes.process_workload import AgentWorkload, ProcessWorkload
from tests.e2e.crashes.workload import Workload
from tests.support import programs
from tests.support.model import Model, Say
from tests.support.paths import ROOT
from tests.support.server import Server, alive
from tests.support.waiting import until

HERE = Path(__file__).parent
POINTS = (
    *("before-intent", "after-intent", "before-effect", "after-effect", "before-observation"),
    *("after-observation", "mid-apply", "after-apply", "mid-decision", "after-decision"),
)
DRAFT_POINTS = (
    *("mid-copy", "after-copy", "mid-merge", "mid-pack", "mid-branch", "after-branch"),
    *("mid-closing", "mid-discard", "after-discard", "mid-removal"),
)
PROCESS_POINTS = ("before-process", "after-process", "after-start")
AGENT_POINTS = ("after-prompt", "mid-news", "mid-changes")
POINTS_OF = {
    Workload: POINTS,
    DraftWorkload: DRAFT_POINTS,
    ProcessWorkload: PROCESS_POINTS,
    AgentWorkload: AGENT_POINTS,
}
VICTIMS = {"busy worker": 24, "idle worker": 5, "web": 5, "keeper": 5, "supervisor": 1}
# At least. With none, a kill may land in the recovery.
CALLS_BETWEEN_KILLS = (0, 0, 0, 0, 0, 0, 1, 3)
LEASE_SECONDS = 2


class Service:
    """PostgreSQL or Redis, which can be stopped without warning and started again."""

    def __init__(self, stack, running):
        self.stack, self.running = stack.enter_context(ExitStack()), running
        self.restart()

    def restart(self):
        self.stack.close()
        self.stack.enter_context(self.running())


class Harness:
    """On SQLite one `helix serve`; on PostgreSQL and Redis, two."""

    def __init__(self, stack, folder, backend, fenced, kinds):
        self.points, self.done, self.services = folder / "points", Counter(), {}
        self.faults = []
        self.points.mkdir()
        if not fenced:
            (self.points / "unfenced").touch()
        settings = {"HELIX_DATABASE_URL": "", "HELIX_REDIS_URL": "", "HELIX_API_RATE": "1e9"}
        settings |= {
            "HELIX_LEASE_SECONDS": str(LEASE_SECONDS),
            "CRASH_POINTS": str(self.points),
            "PYTHONPATH": os.pathsep.join([str(HERE / "faults"), str(ROOT)]),
        }
        if AgentWorkload in kinds:
            model = stack.enter_context(Model().running())
            model.otherwise = Say("Fine.")
            settings |= {
                "HELIX_MODEL": "openai:scripted",
                "HELIX_MODEL_BASE_URL": f"{model.url}/v1",
            }
        if backend == "postgres":
            settings |= self.start_services(stack)
        first = Server(folder, **settings).sign_in()
        self.servers = [first, *[first.twin() for _ in range(backend == "postgres")]]
        for server in self.servers:
            stack.callback(server.close)
            server.start()
        self.workloads = []
        for kind, at_once in kinds.items():
            (project := folder / kind.__name__).mkdir()
            workload = kind(self.servers, project, at_once)
            self.workloads.append(stack.enter_context(workload.running()))
        self.workload = self.workloads[0]

    def start_services(self, stack):
        postgres = programs.Postgres(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = programs.Redis()
        self.services = {
            "PostgreSQL": Service(stack, postgres.running),
            "Redis": Service(stack, redis.running),
        }
        return {"HELIX_DATABASE_URL": postgres.url("postgres"), "HELIX_REDIS_URL": redis.url}

    @property
    def kills(self):
        return sum(self.done[victim] for victim in VICTIMS)

    def at(self, point, how=signal.SIGKILL):
        """Gives the process that got there."""
        reached = self.points / f"{point}.reached"
        reached.unlink(missing_ok=True)
        (self.points / "draft").write_text(str(int(how)))
        (self.points / "draft").rename(self.points / point)
        self.done[point] += 1
        return int(until(lambda: reached.exists() and reached.read_text(), self.logs, 90))

    def kill(self, victim, chance):
        server = chance.choice(self.servers)
        process = until(lambda: self.find(victim, server, chance), self.logs, 90)
        time.sleep(chance.uniform(0, 0.3))  # the moment is the point
        with suppress(psutil.NoSuchProcess):
            takes_along = victim in ("keeper", "supervisor")
            family = [process, *(process.children(recursive=True) if takes_along else ())]
            process.kill()
            self.done[victim] += 1
            with suppress(AssertionError):
                until(lambda: not any(map(alive, family)))
            self.faults += [f"{each} outlived the {victim}." for each in filter(alive, family)]
            if victim == "supervisor":
                process.wait(30)
                server.start()

    def find(self, victim, server, chance):
        """Nothing until the server's driver is at work again."""
        with suppress(psutil.Error, StopIteration, ValueError):
            keeper = server.child("worker")
            sentinel = min(keeper.children(), key=psutil.Process.create_time)
            *idle, busy = sorted(filter(alive, sentinel.children()), key=lambda p: p.num_threads())
            if busy.num_threads() > 2 and idle:
                others = {
                    "keeper": keeper,
                    "web": server.child("web"),
                    "supervisor": server.process,
                }
                return ({"busy worker": busy, "idle worker": chance.choice(idle)} | others)[victim]
        return None

    def freeze_before_an_effect(self):
        """It wakes only once another worker has made that very effect."""
        doubts, frozen = (
            self.workload.cards["in_doubt"],
            psutil.Process(self.at("before-effect", signal.SIGSTOP)),
        )
        workload, begun = self.workload, set(self.workload.runs)
        until(
            lambda: workload.cards["in_doubt"] > doubts and begun <= set(workload.ended),
            self.logs,
            90,
        )
        frozen.resume()
        until(
            lambda: (self.points / "fenced-off").exists() or max(workload.hits.values()) > 1,
            self.logs,
        )

    def freeze(self, chance):
        """At any moment, even in a transaction, and for longer than its lease."""
        process = until(
            lambda: self.find("busy worker", chance.choice(self.servers), chance), self.logs, 90
        )
        with self.workload.may_judge, suppress(psutil.NoSuchProcess):
            time.sleep(chance.uniform(0, 0.5))
            process.suspend()
            time.sleep(LEASE_SECONDS + chance.uniform(1, 5))
            process.resume()
            time.sleep(1)
            self.done["freeze"] += 1

    def restart(self, name):
        self.services[name].restart()
        self.done[name] += 1

    def wait_for_progress(self, calls):
        """Counted in work and not in seconds, so that a slow machine gets as far between kills."""

        def progress():
            return sum(each.progress for each in self.workloads)

        goal = progress() + calls
        until(lambda: progress() >= goal, self.logs, 180)

    def storm(self, seed):
        """Random kills, for as long as it is iterated.

        After every fiftieth comes a freeze, a kill at a named point or a service's restart.
        """
        chance = random.Random(seed)
        points = [point for each in self.workloads for point in POINTS_OF[type(each)]]
        while True:
            self.wait_for_progress(chance.choice(CALLS_BETWEEN_KILLS))
            self.kill(*chance.choices(list(VICTIMS), list(VICTIMS.values())), chance)
            yield
            if self.kills % 50 == 0:
                point = chance.choice(points)
                extras = [partial(self.freeze, chance), partial(self.at, point)]
                chance.choice(extras + [partial(self.restart, name) for name in self.services])()

    def verdict(self):
        """All that went wrong."""
        for each in self.workloads:
            each.feeding = False
        faults = [f"{each.name}: {fault}" for each in self.workloads for fault in each.finish()]
        copies = partial(self.servers[0].home.glob, "drafts/*")
        with suppress(AssertionError):
            until(lambda: not any(copies()))
        faults += self.faults + [f"The copy {copy.name} was left behind." for copy in copies()]
        audit = self.servers[0].helix("audit", "verify", expect=None)
        return [*faults, audit.stdout + audit.stderr] if audit.returncode else faults

    def logs(self):
        return "\n".join(server.log.read_text()[-3000:] for server in self.servers)


@contextmanager
def harness(folder, backend=None, fenced=True, kinds=None):
    """By default on the back end that the tests run on. `kinds`: each workload's runs at once."""
    usual = "postgres" if os.environ.get("TEST_POSTGRES_URL") else "sqlite"
    with ExitStack() as stack:
        yield Harness(stack, folder, backend or usual, fenced, kinds or {Workload: 4})
