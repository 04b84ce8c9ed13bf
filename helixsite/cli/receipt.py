"""`helix receipt`. It starts neither Django nor a database."""

import json
import sys
from typing import BinaryIO

import click


@click.group()
def receipt() -> None:
    """Check a promotion's signed receipt."""


@receipt.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--key",
    "trusted",
    metavar="KEY",
    help="The signer's public key. Default: the key of this installation.",
)
def verify(file: BinaryIO, trusted: str | None) -> None:
    """Check the signature of the receipt in FILE.

    Exits with 0 if the receipt is unchanged since it was signed, and otherwise with 1.
    """
    from helix_operator import receipts
    from helixsite.terminal.text import one_line

    try:
        found = receipts.verify(file.read(), _own_key() if trusted is None else trusted)
    except receipts.BadReceipt as error:
        click.echo(f"The receipt is not valid. {one_line(str(error))}")
        sys.exit(1)
    what, authority = found.what, found.authority
    lines = [
        f"The receipt is valid, as issued on {found.issued_at:%Y-%m-%d at %H:%M} UTC.",
        f"What: {what.tool} {json.dumps(what.args)}: {what.result} ({what.source})",
        f"Authority: {', '.join(each.name for each in authority.approvers) or authority.why}",
        f"Evidence: {', '.join(f'{e.name} ({e.source})' for e in found.evidence) or 'none'}",
        f"Outcome: {found.outcome.status if found.outcome else 'none was declared'}",
    ]
    click.echo("\n".join(map(one_line, lines)))


@receipt.command()
def key() -> None:
    """Print this installation's public key."""
    click.echo(_own_key())


@receipt.command()
def schema() -> None:
    """Print the JSON Schema of a receipt."""
    from helix_operator.receipts import SignedReceipt

    click.echo(json.dumps(SignedReceipt.model_json_schema(), indent=2))


def _own_key() -> str:
    from helix_operator import receipts
    from helixsite import environment, keys

    try:
        environment.load_file(home := environment.home())
        secret = keys.audit_key(home, may_make=False)
    except environment.BadSetting as error:
        raise click.ClickException(str(error)) from None
    except OSError:
        raise click.ClickException(
            "No Helix is installed here. Give --key with the public key that `helix receipt key` "
            "prints on the server that signed the receipt."
        ) from None
    return receipts.public_key_of(receipts.key_from(secret))
