"""The long form: `python -m tests.e2e.crashes --kills 500 --backend postgres --seed 1`."""

import sys
import tempfile
from pathlib import Path

import click

from tests.e2e.crashes.harness import harness


@click.command()
@click.option("--kills", default=500, show_default=True)
@click.option("--backend", type=click.Choice(["sqlite", "postgres"]), default="sqlite")
@click.option("--seed", default=1, show_default=True)
@click.option("--drafts", is_flag=True, help="Merge, branch and discard drafts.")
def main(kills, backend, seed, drafts):
    """Kill Helix's processes at random while it works. Exits 1 if anything went wrong."""
    with (
        tempfile.TemporaryDirectory() as folder,
        harness(Path(folder), backend, drafts=drafts) as hurt,
    ):
        hurt.storm(kills, seed)
        faults = hurt.verdict()
        print(f"On {backend}, with seed {seed}: {dict(hurt.done)}")
        print(f"{len(hurt.workload.runs)} runs, with these cards: {dict(hurt.workload.cards)}")
        print("\n".join([*faults, hurt.logs()] if faults else ["Nothing went wrong."]))
    sys.exit(bool(faults))


main()
