"""Which tests `scripts/test --quick` leaves out, besides those in tests/e2e."""

# Fixtures that start a server program. Helix itself is one.
SERVERS = {"server", "upgrade", "postgres", "gitea"}
# Fixtures with which a run starts real processes.
PROCESSES = {"sandbox", "plugin"}


def is_slow(fixtures):
    """A driver is only a thread, and one command is quick. Whole runs of commands are not."""
    fixtures = set(fixtures)
    return bool(fixtures & SERVERS or ("start_driver" in fixtures and fixtures & PROCESSES))
