"""`helix eval`."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import click

from helixsite.cli.start import ready

_MODELS = "_HELIX_EVAL_MODELS"  # how the isolated process is told which models to use


@click.command("eval")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--autonomy",
    type=click.Choice(["semi", "full"]),
    default="semi",
    show_default=True,
    help="The autonomy level of the runs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and send the table to stderr.")
@click.option("--isolated", is_flag=True, hidden=True)
def evaluate(folder: Path, autonomy: str, as_json: bool, isolated: bool) -> None:
    """Run the scenarios in DIR against the configured model.

    Exits with 1 unless all of them pass.
    """
    with ready(may_create=True):
        if isolated:
            sys.exit(_run_all(folder, autonomy, as_json))
        settings = _model_settings()
    # Use a separate data folder, so that these runs stay out of the inbox and the audit trail.
    with tempfile.TemporaryDirectory(prefix="helix-eval-", ignore_cleanup_errors=True) as home:
        own = {
            **os.environ,
            **settings,
            "HELIX_HOME": home,
            "HELIX_DATABASE_URL": "",
            "HELIX_REDIS_URL": "",
        }
        command = [
            sys.executable,
            "-P",
            "-m",
            "helixsite",
            "eval",
            "--isolated",
            "--autonomy",
            autonomy,
        ]
        if as_json:
            command.append("--json")
        sys.exit(subprocess.call([*command, "--", str(folder)], env=own))


def _model_settings() -> dict[str, str]:
    from runs.engine.context.tool_context import sandbox
    from runs.planners.model.settings import NO_MODEL, configured_model, critic_model

    if not (confinement := sandbox()).works:
        raise click.ClickException(
            f"Nobody watches these runs, so they need the sandbox. {confinement.problem}"
        )
    if (model := configured_model()) is None:
        raise click.ClickException(NO_MODEL)
    critic = critic_model()
    models = {"planner": asdict(model), "critic": asdict(critic) if critic else None}
    return {_MODELS: json.dumps(models)}


def _run_all(folder: Path, autonomy: str, as_json: bool) -> int:
    from helixsite.evaluation import scenario, trial
    from runs.services.access import Actor
    from runs.services.accounts import accounts
    from runs.services.system import language_models

    scenarios = scenario.find(folder)
    actor = Actor(accounts.add_user(username="eval", admin=True))
    chosen = json.loads(os.environ.pop(_MODELS))
    for role in ("critic", "planner"):
        if chosen[role]:
            language_models.save(actor=actor, role=role, **chosen[role])
    width = max(len("scenario"), *(len(each.folder.name) for each in scenarios)) + 2
    click.echo(
        f"{'scenario':{width}}check  run        turns  cards    tokens      cost", err=as_json
    )
    trials: list[trial.Trial] = []
    with trial.driving():
        for each in scenarios:
            has_answered = any(done.tokens for done in trials)
            trials.append(done := trial.attempt(actor, each, autonomy, has_answered=has_answered))
            click.echo(
                f"{done.scenario:{width}}{'pass' if done.passed else 'FAIL':7}"
                f"{done.shown_status:10}{done.turns:6}{done.cards:7}"
                f"{done.tokens:10,}{f'${done.cost_usd:.4f}':>10}"
                f"  {done.stopped_at.partition(chr(10))[0][:100]}".rstrip(),
                err=as_json,
            )
    passed = sum(1 for done in trials if done.passed)
    cost = sum(done.cost_usd for done in trials)
    click.echo(f"{passed} of {len(trials)} passed, for ${cost:.4f}.", err=as_json)
    if as_json:
        totals = {
            "model": chosen["planner"]["name"],
            "passed": passed,
            "total": len(trials),
            "cost_usd": cost,
        }
        click.echo(json.dumps({**totals, "scenarios": list(map(asdict, trials))}, indent=2))
    return 0 if passed == len(trials) else 1
