"""A failed command gets a hint only where it fits."""

import pytest

from tools.secrets.connections import Connection, Keyring

NETWORK, CONNECTION, SECRETS = "network: true", "add connections", "looked empty"


@pytest.fixture
def hints_for(bench, git):
    bench.write(".env", "SHOP_PASS=correct-horse-battery\n")
    bench.write(".git/info/exclude", "*")
    offered = [
        Connection(name="forge", programs=["git"]),
        Connection(name="db", development=True, variables={"PGHOST": "db"}),
    ]
    bench.options["keyring"] = Keyring({each.name: each for each in offered})

    def run(command, test=""):
        bench.write("test_it.py", test)
        bench.write("app.log", "Connection refused: wrong password\n")
        tried = bench.rehearse(command)
        assert not tried.ok
        return [hint for hint in (NETWORK, CONNECTION, SECRETS) if hint in tried.outcome.remark]

    return run


def test_an_ordinary_failure_gets_no_hint(hints_for):
    for command in (
        "which no-such-program",
        "no-such-program",
        "git -c user.name=A -c user.email=a@example.com commit -m nothing",
        "git checkout no-such-branch",
        "grep absent app.log",
        "cat app.log missing.log",
    ):
        assert hints_for(command) == [], command
    assert hints_for("python3 -m unittest", "assert 1 == 2") == []


@pytest.mark.parametrize(
    ("test", "fitting"),
    [
        ("import socket; socket.create_connection(('127.0.0.1', 5432))", [NETWORK, CONNECTION]),
        ("import os; os.environ['PGHOST']", [CONNECTION]),
        ("import os; os.environ['SHOP_PASS']", [SECRETS]),
    ],
)
def test_a_failure_that_shows_its_cause_gets_that_hint(hints_for, test, fitting):
    assert hints_for("python3 -m unittest", test) == fitting
