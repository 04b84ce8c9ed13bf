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
from tests.e2e.crashes.workload import Workload
from tests.support import programs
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
VICTIMS = {"busy worker": 10, "idle worker": 3, "web": 3, "keeper": 1, "supervisor": 1}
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

    def __init__(self, stack, folder, backend, fenced, drafts):
        self.points, self.done, self.services = folder / "points", Counter(), {}
        self.points.mkdir()
        if not fenced:
            (self.points / "unfenced").touch()
        settings = {"HELIX_DATABASE_URL": "", "HELIX_REDIS_URL": "", "HELIX_API_RATE": "1e9"}
        settings |= {
            "CRASH_POINTS": str(self.points),
            "PYTHONPATH": os.pathsep.join([str(HERE / "faults"), str(ROOT)]),
        }
        if backend == "postgres":
            postgres = programs.Postgres(stack.enter_context(tempfile.TemporaryDirectory()))
            redis = programs.Redis()
            self.services = {
                "PostgreSQL": Service(stack, postgres.running),
                "Redis": Service(stack, redis.running),
            }
            settings |= {
                "HELIX_DATABASE_URL": postgres.url("postgres"),
                "HELIX_REDIS_URL": redis.url,
            }
        first = Server(folder, **settings).sign_in()
        self.servers = [first, *[first.twin() for _ in range(backend == "postgres")]]
        for server in self.servers:
            stack.callback(server.close)
            server.start()
        (folder / "project").mkdir()
        kind, self.named_points = (DraftWorkload, DRAFT_POINTS) if drafts else (Workload, POINTS)
        self.workload = stack.enter_context(kind(self.servers, folder / "project").running())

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
        time.sleep(chance.uniform(0, 0.5))  # the moment is the point
        with suppress(psutil.NoSuchProcess):
            family = server.family()
            process.kill()
            self.done[victim] += 1
            until(lambda: not alive(process))
            if victim == "supervisor":
                server.gone(family)
                server.start()

    def find(self, victim, server, chance):
        """Nothing until the server's driver is at work again."""
        with suppress(psutil.Error, StopIteration, ValueError):
            (sentinel,) = (keeper := server.child("worker")).children()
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

    def storm(self, kills, seed):
        """Random kills. After every twentieth: a freeze, a named point or a service's restart."""
        chance = random.Random(seed)
        while (count := sum(self.done[victim] for victim in VICTIMS)) < kills:
            self.kill(*chance.choices(list(VICTIMS), list(VICTIMS.values())), chance)
            if count % 20 == 19:
                point = chance.choice(self.named_points)
                extras = [partial(self.freeze, chance), partial(self.at, point)]
                chance.choice(extras + [partial(self.restart, name) for name in self.services])()

    def verdict(self):
        """All that went wrong."""
        faults = self.workload.finish()
        audit = self.servers[0].helix("audit", "verify", expect=None)
        return [*faults, audit.stdout + audit.stderr] if audit.returncode else faults

    def logs(self):
        return "\n".join(server.log.read_text()[-6000:] for server in self.servers)


@contextmanager
def harness(folder, backend=None, fenced=True, drafts=False):
    """By default on the back end that the tests run on."""
    usual = "postgres" if os.environ.get("TEST_POSTGRES_URL") else "sqlite"
    with ExitStack() as stack:
        yield Harness(stack, folder, backend or usual, fenced, drafts)
