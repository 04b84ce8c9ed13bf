"""pytest, with Helix on a PostgreSQL and a Redis of its own. Arguments go to pytest."""

import os
import subprocess
import sys

import pytest

from tests.support import programs


def main():
    redis = programs.Redis()
    try:
        with programs.postgres() as postgres, redis.running():
            urls = {"TEST_POSTGRES_URL": postgres.url("postgres"), "TEST_REDIS_URL": redis.url}
            return subprocess.call(
                [sys.executable, "-m", "pytest", *sys.argv[1:]], env=os.environ | urls
            )
    except pytest.skip.Exception as missing:
        print(f"{missing} The tests on PostgreSQL and Redis are skipped.", file=sys.stderr)
        return os.environ.get("CI") == "true"


if __name__ == "__main__":
    sys.exit(main())
