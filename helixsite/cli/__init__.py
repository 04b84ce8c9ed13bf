"""The `helix` command. Django is imported only once a subcommand needs it.

Each module has one subcommand or a few related ones, except `start`, which sets Django up for them.
"""

import click

from helixsite.cli import accounts, audit, data, doctor, evaluate, hook, receipt, run, serve


@click.group(
    commands=[
        serve.serve,
        serve.web,
        serve.worker,
        accounts.user,
        accounts.token,
        run.run,
        hook.hook,
        audit.group,
        receipt.receipt,
        data.backup,
        data.restore,
        data.prune,
        doctor.doctor,
        evaluate.evaluate,
    ]
)
@click.version_option(package_name="helix-operator")
def main() -> None:
    """Helix: a self-hosted control room for autonomous agents."""
