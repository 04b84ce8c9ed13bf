"""What a run's page costs the server at step 10 and at step 2,000.

    python -m benchmarks.pages

Two real runs of a runbook are driven to their last step. Opening the page is timed through
Django's whole stack. A live update is what the page's socket does for one step's events.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

from benchmarks.bench import driving, installation

ROUNDS = 30
LENGTHS = (10, 2000)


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
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        work()
    count = len(queries)
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000, count


def main() -> None:
    actor = installation()
    with driving():
        short, long = (work_on(actor, waiting_run(actor, length)) for length in LENGTHS)
    print(f"| | Step {LENGTHS[0]} | Step {LENGTHS[1]:,} | Ratio | Queries |\n|---|---|---|---|---|")
    for name in short:
        rounds = [(measure(short[name]), measure(long[name])) for _ in range(ROUNDS)]
        first, last = (statistics.median(pair[side][0] for pair in rounds) for side in (0, 1))
        queries = " and ".join(str(queries) for _, queries in rounds[-1])
        print(f"| {name} | {first:.1f} ms | {last:.1f} ms | {last / first:.2f} | {queries} |")


if __name__ == "__main__":
    main()
