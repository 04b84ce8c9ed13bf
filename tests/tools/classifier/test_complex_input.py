"""Input that would take hours to read is given up, and is never safe for that. None is run."""

import json
import os
import re
from functools import partial

import pytest

from tests.support.complex_input import JOINS
from tests.support.sql import classify_sql
from tools.classifier.commands import classify
from tools.classifier.http_requests import Request, destruction
from tools.classifier.sql.parsing import sql_allowance
from tools.classifier.sql.risk import read_sql
from tools.core.allowance import Allowance, TooComplex
from tools.core.errors import Interrupted, Refused
from tools.core.isolation import isolated
from tools.core.risk import Risk
from tools.registry import find_tool

ALTERNATIVES = " OR ".join(f"id = {number}" for number in range(1500))


def stop():
    raise Interrupted("Stopped.")


@pytest.mark.parametrize(
    "query",
    [
        JOINS,
        f"EXPLAIN ANALYZE {JOINS}",
        f'SELECT CAST(1 AS "varchar(({JOINS}))")',
        f"DELETE FROM a WHERE {ALTERNATIVES}",
        "SELECT " + "(" * 500 + "1" + ")" * 500,
    ],
    ids=["joins", "explained", "in a type's name", "alternatives", "brackets"],
)
def test_sql_that_is_too_complex_is_not_understood(query):
    reading = read_sql(query, "postgres", Allowance(100_000))
    assert reading.too_complex
    assert reading.riskiest.risk is Risk.WRITE


def test_nested_calls_of_a_function_are_read():
    assert classify_sql(f"SELECT {'sort_array(1, ' * 28}1{')' * 28}", "sqlite").risk is Risk.SAFE


@pytest.mark.parametrize(
    ("query", "risk"),
    [
        ("SELECT 'drop', \"truncate\" FROM a", Risk.WRITE),
        ("DELETE FROM a WHERE id IN (SELECT id FROM b)", Risk.WRITE),
        ("DROP TABLE a", Risk.DESTRUCTIVE),
        ("CREATE OR REPLACE TABLE a (b int)", Risk.DESTRUCTIVE),
        ("DELETE FROM a -- WHERE id = 1", Risk.DESTRUCTIVE),
        ("UPDATE a SET b = (SELECT c FROM d WHERE e)", Risk.DESTRUCTIVE),
        ("WITH gone AS (DELETE FROM a) SELECT 1 WHERE b", Risk.DESTRUCTIVE),
        ('SELECT * FROM pg_catalog."pg_shadow"', Risk.SECRET),
        ("SELECT pg_read_file('a')", Risk.SECRET),
    ],
)
def test_sql_that_was_given_up_is_as_risky_as_its_keywords(query, risk):
    assert read_sql(query, "postgres", Allowance(0)).riskiest.risk is risk


def test_sql_is_judged_the_same_from_any_depth_of_the_stack():
    query = "SELECT " + "(" * 25 + "1" + ")" * 25

    def from_below(frames):
        return from_below(frames - 1) if frames else classify_sql(query, "sqlite")

    assert from_below(700).risk is Risk.SAFE


def test_little_of_a_costly_query_is_parsed_in_this_process(monkeypatch):
    spend, steps_here = Allowance.spend, []

    def counting(allowance, steps):
        steps_here.append(steps)
        spend(allowance, steps)

    monkeypatch.setattr(Allowance, "spend", counting)
    allowance = sql_allowance()
    assert read_sql(JOINS, "sqlite", allowance).too_complex
    assert sum(steps_here) < allowance.spent / 100


def test_a_query_is_judged_and_charged_the_same_in_a_child_process():
    query = "SELECT * FROM pg_shadow"
    fresh, used = sql_allowance(), sql_allowance()
    used.spend(100_000)
    assert read_sql(query, "postgres", fresh).only_reads
    assert read_sql(query, "postgres", used).only_reads
    assert used.spent - 100_000 == fresh.spent


def test_reading_sql_can_be_cancelled():
    with pytest.raises(Interrupted):
        read_sql(JOINS, "sqlite", sql_allowance(stop))


def test_the_statements_of_a_query_share_one_allowance(bench):
    arguments = {"database": "app.db", "query": f"{JOINS};" * 500, "params": None}
    assert find_tool("sql").assess(bench.context(), arguments).risk is Risk.WRITE


def test_a_deletion_is_seen_among_many_costly_queries_of_a_request():
    queries = [f"DELETE FROM a WHERE b IN ({JOINS})"] * 150
    body = json.dumps({"query": [*queries, "DELETE FROM a WHERE 1 = 1", *queries]})
    assert destruction(Request("POST", "/sql", bodies=(body,))) == "DELETE"


def test_a_trigger_that_never_ends_is_refused(bench):
    query = "CREATE TRIGGER a AFTER INSERT ON b BEGIN " + "SELECT 1;" * 1000
    with pytest.raises(Refused, match="no END"):
        find_tool("sql").assess(bench.context(), {"database": "a", "query": query, "params": None})


def test_the_queries_of_a_command_share_one_allowance(bench):
    command = "".join(f"sqlite3 {number}.db '{JOINS}'\n" for number in range(300))
    parts = classify(command, bench.workspace_paths).parts
    assert len(parts) == 300
    assert {part.too_complex for part in parts} == {True}
    assert {part.risk for part in parts} == {Risk.WRITE}


@pytest.mark.parametrize(
    "command",
    [
        "ls|" * 40_000,
        "(( " + "<<<]`" * 20_000,
        "echo a" + " | { cat; cat; }" * 60,
        "awk '" + "print " * 20_000 + "'",
        "ls " + "a " * 60_000,
    ],
    ids=["pipeline", "error recovery", "doubling output", "awk", "words"],
)
def test_a_command_that_was_given_up_counts_as_the_worst(bench, command):
    reading = classify(command, bench.workspace_paths)
    assert reading.parts[-1].too_complex
    assert reading.risk is Risk.DESTRUCTIVE


def test_a_command_that_is_nested_too_deeply_is_marked(bench):
    parts = classify("echo $(" * 50 + ")" * 50, bench.workspace_paths).parts
    assert any(part.too_complex for part in parts)


@pytest.mark.parametrize(
    "command",
    [
        "cat > notes.md <<'END'\n" + "| a table | with (many) rows |\n" * 4000 + "END",
        "sqlite3 a.db <<END\n" + "INSERT INTO a VALUES (1, 'b');\n" * 1000 + "END",
        'for f in *.txt; do grep -n x "$f" | sort; cp "$f" "$f.bak"; diff "$f" a b c d; done',
    ],
    ids=["document", "inserts", "loop"],
)
def test_long_but_ordinary_commands_are_read(bench, command):
    for number in range(1000):
        bench.write(f"{number}.txt")
    assert not any(part.too_complex for part in classify(command, bench.workspace_paths).parts)


def test_reading_a_command_can_be_cancelled(bench):
    with pytest.raises(Interrupted):
        classify("ls; " * 1000, bench.workspace_paths, checkpoint=stop)


ENDLESS = partial(re.fullmatch, "(a+)+", "a" * 60 + "!")


@pytest.mark.parametrize("call", [ENDLESS, partial(bytearray, 2**31)], ids=["time", "memory"])
def test_an_isolated_call_that_takes_too_much_is_given_up_and_the_next_one_works(call):
    with pytest.raises(TooComplex):
        isolated(call, 0.1)
    assert isolated(partial(os.getpid), 1) != os.getpid()


def test_an_isolated_call_can_be_cancelled():
    with pytest.raises(Interrupted):
        isolated(ENDLESS, 600, stop)


def test_an_isolated_call_passes_its_error_on():
    with pytest.raises(ValueError, match="invalid literal"):
        isolated(partial(int, "a"), 1)
