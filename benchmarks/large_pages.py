"""What the pages of a change of 20,000 files cost the server.

    python -m benchmarks.large_pages [--files N]

A real run edits that many files in place, and another does in a draft. Each page is requested
through Django's whole stack. For its first request, the server has nothing of the change in memory.
"""

import argparse
import gc
import time
from typing import Any

from benchmarks.bench import driving, installation, plant_modules, wait_for
from benchmarks.large_change import RUNBOOK

TARGET = "1 s and 1 MB"


def start(actor: Any, files: int, *, draft: bool) -> Any:
    from runs.services.runs import starting
    from runs.services.workspaces import workspaces

    workspace = workspaces.create(actor=actor, name=f"{files} files, draft {draft}")
    plant_modules(workspace.root, files)
    return starting.start(
        actor=actor, workspace_id=workspace.pk, runbook=RUNBOOK, autonomy="full", draft=draft
    )


def approve(actor: Any, card: Any) -> None:
    from runs.services.runs import deciding

    deciding.decide(actor=actor, approval_id=card.pk, choice="approve", digest=card.digest)


def card_of(actor: Any, run: Any, kind: str) -> Any:
    """Approve the run's cards until it has one of that kind."""
    while (card := wait_for(run.approvals.filter(status="pending").first, 0.2)).kind != kind:
        approve(actor, card)
    return card


def pages_at_a_card(card: Any) -> dict[str, str]:
    kind = f"a {card.kind} card"
    return {
        f"The page of {kind}": f"/cards/{card.pk}/",
        "Thirty more of its files": f"/cards/{card.pk}/?part=files&at=package000/module00050.py",
        f"The inbox, with {kind}": f"/inbox/?card={card.pk}",
        f"The run's page, with {kind}": card.run.get_absolute_url(),
        f"The page of the call of {kind}": f"/calls/{card.call_id}/",
        f"The admin's record of {kind}": f"/admin/runs/approval/{card.pk}/change/",
        "The admin's record of its call": f"/admin/runs/call/{card.call_id}/change/",
        f"The admin's story, with {kind}": f"/admin/runs/run/{card.run_id}/story/",
    }


def pages_of_changes(run: Any) -> dict[str, str]:
    place = "in a draft" if run.conversation.in_draft else "in place"
    return {
        f"The changes page, {place}": f"/runs/{run.pk}/changes/",
        f"The undo page, {place}": f"/runs/{run.pk}/undo/",
    }


def forget_changes() -> None:
    from runs.data import storage
    from runs.services.runs import comparisons

    for module in (storage, comparisons):
        for value in vars(module).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()
    gc.collect()


def request(browser: Any, address: str) -> tuple[float, float, bytes]:
    """Return the seconds of the processor and by the clock, and the page."""
    used, began = time.thread_time(), time.perf_counter()
    answer = browser.get(address)
    if answer.status_code != 200:
        raise SystemExit(f"{address} answered {answer.status_code}.")
    return time.thread_time() - used, time.perf_counter() - began, answer.content


def print_rows(browser: Any, pages: dict[str, str]) -> None:
    for name, address in pages.items():
        request(browser, address)  # so that the code and the templates are loaded
        forget_changes()
        used, first, page = request(browser, address)
        _, again, _ = request(browser, address)
        if b"module00" not in page:
            raise SystemExit(f"{address} names none of the files.")
        print(
            f"| {name} | {first:.2f} s | {used:.2f} s | {again:.2f} s "
            f"| {len(page) / 1e6:.2f} MB | {TARGET} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=20_000)
    files = parser.parse_args().files
    actor = installation()
    from django.test import Client

    browser = Client(headers={"host": "localhost"})
    browser.force_login(actor.user)
    print(f"| {files:,} files | First request | Its CPU | Again | Size | Target, under |")
    print("|---|---|---|---|---|---|")
    with driving():
        card = card_of(actor, run := start(actor, files, draft=False), "call")
        print_rows(browser, pages_at_a_card(card))
        approve(actor, card)
        wait_for(run.workspace.runs.filter(status="completed").exists, 0.2)
        print_rows(browser, pages_of_changes(run))
        review = card_of(actor, start(actor, files, draft=True), "review")
        print_rows(browser, pages_at_a_card(review) | pages_of_changes(review.run))


if __name__ == "__main__":
    main()
