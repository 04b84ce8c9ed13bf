"""What a run's page costs the server at step 10 and at step 2,000.

    python -m benchmarks.pages

Two real runs of a runbook are driven to their last step. Opening the page is timed through
Django's whole stack. A live update is what the page's socket does for one step's events.
The released code takes turns with today's, in a process of its own. Times are the processor's.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import PIPE, Popen
from typing import Any

from benchmarks.bench import driving, installation
from benchmarks.released import COMMIT, checked_out

ROUNDS = 30
LENGTHS = (10, 2000)
_IN_THE_RELEASE = f"""
import sys, time
from benchmarks import pages

time.perf_counter = time.thread_time
actor = pages.installation()
with pages.driving():
    work = pages.work_on(actor, pages.waiting_run(actor, {LENGTHS[0]}))
for name in sys.stdin:
    print(*pages.measure(work[name.strip()]), flush=True)
"""


def waiting_run(actor: Any, length: int) -> Any:
    """A run that has made `length` - 1 changes, and waits at the card of its last step."""
    from runs.models import RunStatus
    from runs.services.runs import deciding, starting
    from runs.services.workspaces import workspaces

    steps = [
        f"{{id: t{n}, tool: write_file, args: {{path: f{n}, content: x}}}}"
        for n in range(1, length)
    ]
    steps.append("{id: last, tool: read_file, args: {path: .env}}")
    run = starting.start(
        actor=actor,
        workspace_id=workspaces.create(actor=actor, name=str(length)).pk,
        runbook=f"tasks: [{', '.join(steps)}]",
        budget={"tool_calls": length},
    )
    while not (card := run.approvals.filter(status="pending", kind="call").first()):
        if card := run.approvals.filter(status="pending", kind="plan").first():
            deciding.decide(actor=actor, approval_id=card.pk, choice="approve", digest=card.digest)
        time.sleep(0.1)
    run.refresh_from_db()
    assert run.status == RunStatus.WAITING
    return run


def work_on(actor: Any, run: Any) -> dict[str, Callable[[], object]]:
    from django.test import Client

    from runs.web.run_sockets import RunPage

    browser = Client(headers={"host": "localhost"})
    browser.force_login(actor.user)
    last_change = run.calls.filter(tool="write_file").order_by("number").last()

    def open_page() -> None:
        assert browser.get(run.get_absolute_url()).status_code == 200

    def update() -> None:
        socket = RunPage()
        socket.actor, socket.run, socket.role, socket.query = actor, run, None, {}
        socket.after = last_change.seq - 1
        assert socket.news()[0]["fragments"]

    return {"Open the page": open_page, "A live update": update}


def measure(work: Callable[[], object]) -> tuple[float, int]:
    """Return the processor's milliseconds, and the number of queries."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        work()
    count = len(queries)
    began = time.thread_time()
    work()
    return (time.thread_time() - began) * 1000, count


@contextmanager
def released_measures() -> Iterator[Callable[[str], tuple[float, int]]]:
    """A function that measures the short run once more in the released code."""
    with checked_out() as folder:
        command = [sys.executable, "-c", _IN_THE_RELEASE]
        variables = os.environ | {"PYTHONPATH": str(folder)}
        with Popen(command, cwd=folder, env=variables, stdin=PIPE, stdout=PIPE, text=True) as other:

            def ask(name: str) -> tuple[float, int]:
                assert other.stdin
                assert other.stdout
                print(name, file=other.stdin, flush=True)
                spent, queries = other.stdout.readline().split()
                return float(spent), int(queries)

            yield ask


def main() -> None:
    with released_measures() as released:
        actor = installation()
        with driving():
            short, long = (work_on(actor, waiting_run(actor, length)) for length in LENGTHS)
        print(f"| | {COMMIT}, step {LENGTHS[0]} | Today | Ratio | Target | Step {LENGTHS[1]:,} |")
        print("|---|---|---|---|---|---|")
        for name in short:
            rounds = [
                (released(name), measure(short[name]), measure(long[name])) for _ in range(ROUNDS)
            ]
            times = [statistics.median(each[side][0] for each in rounds) for side in range(3)]
            old, new, later = (
                f"{spent:.1f} ms, {queries} queries"
                for spent, (_, queries) in zip(times, rounds[-1], strict=True)
            )
            print(f"| {name} | {old} | {new} | {times[1] / times[0]:.2f} | near 1 | {later} |")


if __name__ == "__main__":
    main()
