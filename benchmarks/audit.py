"""Verifying the audit trail and opening the admin's lists, at 100,000 and a million events.

    python -m benchmarks.audit

The rows are copies of a real run's, which has twenty calls and two cards. Each copy gets ids of
its own, and is chained by the same function as any event.
"""

import re
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import psutil

from benchmarks.bench import driving, installation, milliseconds, wait_for

SIZES = (100_000, 1_000_000)
LISTS = (
    *("event/", "event/?actor=bench", "event/?actor=nobody", "event/?tool=write_file"),
    *("event/?risk=write&choice=approve", "event/?workspace={workspace}&risk=destructive"),
    *("event/?from={day}&to={day}", "event/?from={day}&to={day}&actor=bench"),
    *("event/?trail=settings", "event/?q={run}", "run/", "run/{run}/story/"),
    *("call/", "call/?risk__exact=destructive", "approval/", "decision/", "observation/", "task/"),
)


def real_run(actor: Any) -> Any:
    from runs.services.runs import deciding, starting
    from runs.services.workspaces import workspaces

    steps = [f"{{id: t{n}, tool: list_files}}" for n in range(19)]
    steps.append("{id: last, tool: write_file, args: {path: a, content: a}}")
    workspace = workspaces.create(actor=actor, name="bench")
    with driving():
        run = starting.start(
            actor=actor, workspace_id=workspace.pk, runbook=f"tasks: [{', '.join(steps)}]"
        )
        for choice in ("step_by_step", "approve"):
            card = wait_for(run.approvals.filter(status="pending").first)
            deciding.decide(actor=actor, approval_id=card.pk, choice=choice, digest=card.digest)
        wait_for(run.events.filter(type="run.status", text__contains="completed").exists)
    run.refresh_from_db()
    return run


class Copier:
    def __init__(self, run: Any) -> None:
        from runs.models import Decision, Observation

        self.run = run
        self.events = list(run.events.order_by("seq"))
        self.made = 0
        self.rows = [
            run,
            *run.tasks.all(),
            *run.calls.exclude(kind="control"),
            *Observation.objects.filter(call__run=run).exclude(call__kind="control"),
            *run.approvals.all(),
            *Decision.objects.filter(approval__run=run),
        ]

    def add(self, copies: int) -> None:
        from django.db import transaction

        from runs.audit import ledger

        with transaction.atomic():
            made = [self._copy() for _ in range(copies)]
            for model in dict.fromkeys(type(row) for row in made[0]):
                model.objects.bulk_create([r for rows in made for r in rows if type(r) is model])
            for run, *_ in made:
                ledger.record("bench", ledger.RUN_CREATED, run.workspace_id, run=run.pk)

    def _copy(self) -> list[Any]:
        from runs.audit import chain
        from runs.engine.state.cards import digest_of
        from runs.models import Approval, Decision
        from runs.models.base import new_id

        self.made += 1
        later = timedelta(minutes=20 * self.made)
        renamed = {row.pk: new_id() for row in self.rows if isinstance(row.pk, str)}
        rows = [_renamed(row, renamed) for row in self.rows]
        for row in rows:
            if isinstance(row, Approval):
                row.call_id = row.call_id if row.kind == "call" else None
                renamed[row.digest] = row.digest = digest_of(row)
            elif isinstance(row, Decision):
                row.digest, row.at = renamed[row.digest], row.at + later
        rows[0].head = ""
        for event in (_renamed(event, renamed) for event in self.events):
            event.at += later
            event.text = re.sub(r"\w{20,}", lambda word: renamed.get(word[0], word[0]), event.text)
            signed = [getattr(event, name) for name in chain.SIGNED]
            event.mac, rows[0].head = chain.link(rows[0].head, signed)
            rows.append(event)
        return rows


def _renamed(row: Any, ids: dict[str, str]) -> Any:
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    references = {k: ids.get(v, v) for k, v in values.items() if k.endswith("_id")}
    return type(row)(**values | references | {"id": ids.get(row.pk)})


def verify() -> tuple[float, float]:
    """Run the real command, and return its seconds and peak megabytes."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "helixsite", "audit", "verify"], stdout=sys.stderr
    ) as process:
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e6


def main() -> None:
    actor = installation()
    from django.test import Client

    from runs.models import Event

    copier = Copier(real_run(actor))
    browser = Client(headers={"host": "localhost"})
    browser.force_login(actor.user)
    run = copier.run
    names = {
        "run": run.pk,
        "workspace": run.workspace_id,
        "day": run.created_at.date() + timedelta(3),
    }

    def get(url: str) -> None:
        assert browser.get(f"/admin/runs/{url.format(**names)}").status_code == 200

    columns = []
    for size in SIZES:
        while Event.objects.count() < size:
            copier.add(100)
        seconds, megabytes = verify()
        columns.append({"`helix audit verify`, s": seconds, "Its peak memory, MB": megabytes})
        for url in LISTS:
            columns[-1][f"`{url}`, ms"] = statistics.median(
                milliseconds(partial(get, url)) for _ in range(7)
            )
    print(f"| | {SIZES[0]:,} | {SIZES[1]:,} | Ratio |\n|---|---|---|---|")
    for name, small in columns[0].items():
        print(f"| {name} | {small:.0f} | {columns[1][name]:.0f} | {columns[1][name] / small:.1f} |")


if __name__ == "__main__":
    main()
