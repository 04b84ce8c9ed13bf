"""Which tests `scripts/test --quick` leaves out, besides those in tests/e2e."""

# Fixtures that start a server program. Helix itself is one.
SERVERS = {"server", "upgrade", "postgres", "gitea"}
# Fixtures that drive whole runs, or start commands.
WORK = {"start_driver", "sandbox"}


def is_slow(fixtures):
    return not (SERVERS | WORK).isdisjoint(fixtures)
