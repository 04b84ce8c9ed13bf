"""What a run's page costs the server at step 10 and at step 2,000, and a review's by its size.

    python -m benchmarks.pages

Two real runs of a runbook are driven to their last step. Opening the page is timed through
Django's whole stack. A live update is what the page's socket does for one step's events.
Then two real drafts edit 300 and 20,000 files, and wait at their reviews.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.bench import driving, installation, milliseconds, wait_for

ROUNDS = 30
LENGTHS = (10, 2000)
SIZES = (300, 20_000)
_SOURCE = "".join(f"value_{line} = compute({line}, 'old')\n" for line in range(3))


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


def waiting_review(actor: Any, files: int) -> Any:
    """The review of a draft that has edited that many files, in folders of a hundred."""
    from runs.services.runs import starting
    from runs.services.workspaces import workspaces

    workspace = workspaces.create(actor=actor, name=f"{files} files")
    for number in range(files):
        path = workspace.root / f"package{number // 100:03}/module{number:05}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"# Module {number}\n{_SOURCE}")
    command = "find . -name '*.py' | xargs sed -i s/old/new/"
    run = starting.start(
        actor=actor,
        workspace_id=workspace.pk,
        runbook=f'tasks: [{{id: edit, tool: shell, args: {{command: "{command}", timeout: 900}}}}]',
        autonomy="full",
        draft=True,
    )
    return wait_for(lambda: run.approvals.filter(status="pending", kind="review").first())


def work_on_review(actor: Any, card: Any) -> dict[str, Callable[[], object]]:
    from django.test import Client

    browser = Client(headers={"host": "localhost"})
    browser.force_login(actor.user)

    def get(query: str) -> None:
        assert browser.get(f"/cards/{card.pk}/?{query}").status_code == 200

    return {
        "Open the review": partial(get, ""),
        "Fetch thirty more files": partial(get, "part=files&at=package002/module00250.py"),
    }


def measure(work: Callable[[], object]) -> tuple[float, int]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        work()
    count = len(queries)
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000, count


def print_row(name: str, small: Callable[[], object], large: Callable[[], object]) -> None:
    rounds = [(measure(small), measure(large)) for _ in range(ROUNDS)]
    first, last = (statistics.median(pair[side][0] for pair in rounds) for side in (0, 1))
    queries = " and ".join(str(queries) for _, queries in rounds[-1])
    print(f"| {name} | {first:.1f} ms | {last:.1f} ms | {last / first:.2f} | {queries} |")


def compare_runs(actor: Any) -> None:
    with driving():
        short, long = (work_on(actor, waiting_run(actor, length)) for length in LENGTHS)
    print(f"| | Step {LENGTHS[0]} | Step {LENGTHS[1]:,} | Ratio | Queries |\n|---|---|---|---|---|")
    for name in short:
        print_row(name, short[name], long[name])


def compare_reviews(actor: Any) -> None:
    with driving():
        warm_up, small, large = (
            work_on_review(actor, waiting_review(actor, files)) for files in (2, *SIZES)
        )
    warm_up["Open the review"]()
    first, last = (milliseconds(work["Open the review"]) for work in (small, large))
    print(f"| | {SIZES[0]} files | {SIZES[1]:,} files | Ratio | Queries |\n|---|---|---|---|---|")
    print(f"| The very first request | {first:.1f} ms | {last:.1f} ms | {last / first:.2f} | |")
    for name in small:
        print_row(name, small[name], large[name])


def main() -> None:
    actor = installation()
    compare_runs(actor)
    print()
    compare_reviews(actor)


if __name__ == "__main__":
    main()
