"""One busy workspace cannot starve the others."""

import threading

from runs.cluster import executor, leases, queue
from runs.engine.jobs import Job
from tests.support.api import step


def test_workspaces_take_turns_and_none_gets_all_the_room(idle_ws, monkeypatch):
    monkeypatch.setattr(queue, "MOST_RUNS", 10)
    for _ in range(12):
        idle_ws.run(step("list_files"))
    lease = leases.take("by hand")
    held = [journal.run for journal in queue.claim(lease, [])]
    late = idle_ws.api.workspace_of_its_own().run(step("list_files"))
    assert (len(held), [journal.run.pk for journal in queue.claim(lease, held)]) == (8, [late.id])


def test_a_workspace_with_many_slow_tools_leaves_threads_for_another():
    gate = threading.Event()
    slow = [executor.start(Job(gate.wait), "busy") for _ in range(executor.THREADS + 10)]
    try:
        assert executor.start(Job(lambda: "served"), "other").result(20) == "served"
    finally:
        gate.set()
    assert all(future.result(20) for future in slow)
