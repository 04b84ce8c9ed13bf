"""Which server to talk to, and as whom."""

from helix_operator import DEFAULT_URL
from helixsite import environment
from helixsite.environment import BadSetting


def address_and_token() -> tuple[str, str]:
    """Raises BadSetting."""
    home = environment.home()
    last = home / "address"
    try:
        environment.load_file(home)
        address = environment.url("HELIX_URL")
        if not address and last.is_file():
            address = last.read_text(errors="replace").strip().rstrip("/")
    except OSError as error:
        raise BadSetting(f"{error.filename} cannot be read: {error.strerror}.") from None
    token = environment.text("HELIX_TOKEN")
    if not (token and token.isascii() and token.isprintable()):
        raise BadSetting("Set HELIX_TOKEN to an API token. `helix token create NAME` makes one.")
    return address or DEFAULT_URL, token
