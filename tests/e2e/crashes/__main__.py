"""The long form: `python -m tests.e2e.crashes --kills 500 --backend postgres --seed 1`."""

import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import click

from tests.e2e.crashes.harness import POINTS_OF, harness

TALLY_SECONDS = 30
OPERATORS_PAUSE = 0.8  # answering more eager operators would take half of the processor


@click.command()
@click.option("--kills", default=500, show_default=True)
@click.option("--minutes", default=float("inf"), help="Stop killing after this long, and check.")
@click.option("--backend", type=click.Choice(["sqlite", "postgres"]), default="sqlite")
@click.option("--seed", default=1, show_default=True)
def main(kills, minutes, backend, seed):
    """Kill Helix's processes at random while it works. Exits 1 if anything went wrong.

    SIGUSR1 ends the killing early, and what has happened so far is checked.
    """
    enough = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: enough.set())
    sys.stdout.reconfigure(line_buffering=True)
    folder = Path(tempfile.mkdtemp(prefix="helix-crashes-"))
    print(f"On {backend}, with seed {seed}. The data and the logs are in {folder}.")
    with harness(folder, backend, kinds=dict.fromkeys(POINTS_OF, 1)) as hurt:
        for each in hurt.workloads:
            each.pause = OPERATORS_PAUSE
        try:
            storm(hurt, kills, minutes, seed, enough)
        except AssertionError:  # what has happened so far is still checked
            hurt.faults.append(traceback.format_exc())
        faults = hurt.verdict()
        report(hurt)
    print("\n".join([*faults, f"{folder} is kept."] if faults else ["Nothing went wrong."]))
    if not faults:
        shutil.rmtree(folder)
    sys.exit(bool(faults))


def storm(hurt, kills, minutes, seed, enough):
    began, next_tally = time.monotonic(), TALLY_SECONDS
    for _ in hurt.storm(seed):
        seconds = time.monotonic() - began
        is_over = hurt.kills >= kills or seconds >= minutes * 60 or enough.is_set()
        if is_over or seconds >= next_tally:
            next_tally = seconds + TALLY_SECONDS
            ended = ", ".join(f"{len(each.ended)} {each.name}" for each in hurt.workloads)
            faults = len(hurt.faults) + sum(len(each.faults) for each in hurt.workloads)
            rate = f"{hurt.kills * 60 / seconds:.0f} a minute"
            print(f"{seconds:.0f} s: {hurt.kills} kills, {rate}. Runs: {ended}. Faults: {faults}.")
        if is_over:
            return


def report(hurt):
    print(f"Done to Helix: {dict(hurt.done)}")
    for each in hurt.workloads:
        print(f"\n{each.name.capitalize()}: {len(each.runs)} runs")
        print(f"  Cards: {dict(each.cards)}")
        print(f"  Questions: {dict(each.questions)}")
        print(f"  A driver was lost after: {dict(each.stages.most_common())}")
    print()


main()
