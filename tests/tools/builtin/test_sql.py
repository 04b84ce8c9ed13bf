import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.api import runbook, step
from tests.support.paths import DATA
from tests.support.waiting import until

CORPUS = [json.loads(line) for line in (DATA / "sql.jsonl").read_text().splitlines()]
SCHEMA = (
    "CREATE TABLE orders (id %s PRIMARY KEY, note text);"
    "INSERT INTO orders (note) VALUES ('a'), ('b'), (NULL)"
)


class Shop:
    def __init__(self, ws, name, ask, mark):
        self.ws, self.name, self.ask, self.mark = ws, name, ask, mark

    def run(self, *queries, params=None, **options):
        """Past the first use of a connection."""
        steps = [step("sql", database=self.name, query=query, params=params) for query in queries]
        run = self.ws.run(step("sql", database=self.name, query="SELECT 1"), *steps, **options)
        return run.approve() if self.name == "db" else run

    @property
    def notes(self):
        return [note for (note,) in self.ask("SELECT note FROM orders ORDER BY id")]


POSTGRES = pytest.param("postgres", marks=pytest.mark.slow)


@pytest.fixture(params=["sqlite", POSTGRES])
def shop(request, ws):
    ws.grant("sql")
    if request.param == "sqlite":

        def ask(query):
            with closing(sqlite3.connect(ws / "shop é?.db", isolation_level=None)) as file:
                return [file.execute(each).fetchall() for each in query.split(";")][-1]

        ask(SCHEMA % "integer")
        return Shop(ws, "shop é?.db", ask, "?")
    postgres, database = map(request.getfixturevalue, ("postgres", "database"))
    postgres.ask(SCHEMA % "serial", database)
    ws.connect("db", variables={"DATABASE_URL": postgres.url(database)})
    return Shop(ws, "db", lambda query: postgres.ask(query, database), "%s")


def test_the_policy_check_agrees_with_the_corpus(idle_ws):
    found = [
        idle_ws.check("sql", query=case["sql"], dialect=case["dialect"])["risk"] for case in CORPUS
    ]
    assert found == [case["class"] for case in CORPUS]


@pytest.mark.parametrize(
    ("where", "risk"),
    [
        ("id = 5", "write"),
        ("1 = 1", "destructive"),
        ("id = id", "destructive"),
        ("EXISTS (SELECT id FROM u)", "destructive"),
        ("EXISTS (SELECT 1 FROM u WHERE u.id = t.id)", "write"),
        ("id = 5 OR (true)", "destructive"),
    ],
)
def test_only_a_real_where_makes_a_delete_a_write(idle_ws, where, risk):
    assert (
        idle_ws.check("sql", database="a.db", query=f"DELETE FROM t WHERE {where}")["risk"] == risk
    )


def test_a_read_flows_and_shows_as_a_table(shop):
    run = shop.run(f"SELECT id, note FROM orders WHERE id > {shop.mark}", params=[1]).completes()
    assert run.output == "id | note\n---+-----\n2  | b\n3  | NULL\n(2 rows)"


def test_an_endless_read_is_cut(shop):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"
    assert (
        shop.run(endless)
        .completes()
        .output.endswith("1000\n(the first 1,000 rows; there are more)")
    )


def test_a_cancel_stops_a_query(shop):
    run = shop.run(
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n"
    )
    until(lambda: run.statuses == ["succeeded", "running"])
    run.do("cancel")
    run.reaches("cancelled")


def test_a_write_asks_with_its_count_and_goes_stale_if_that_changes(shop):
    run = shop.run("DELETE FROM orders WHERE note IS NOT NULL")
    card = run.card()
    assert (card["risk"], card["reasons"][0], shop.notes) == (
        "write",
        "It affects 2 rows.",
        ["a", "b", None],
    )
    shop.ask("UPDATE orders SET note = 'c' WHERE id = 3")
    assert run.approve().card()["reasons"][0] == "It affects 3 rows."
    assert (run.approve().completes().output, shop.notes) == ("DELETE: 3 rows affected", [])


def test_statements_run_in_one_transaction(shop):
    run = shop.run(
        "BEGIN; UPDATE orders SET note = 'x' WHERE id = 1; DELETE FROM nowhere WHERE a = 1; COMMIT",
        autonomy="full",
    )
    assert "Nothing was changed" in run.rests("failed").output
    run = shop.run(
        "UPDATE orders SET note = 'x' WHERE id = 1; COMMIT; SELECT nonsense", autonomy="full"
    )
    assert ("Leave out COMMIT" in run.rests("failed").output, shop.notes) == (
        True,
        ["a", "b", None],
    )


def test_a_trial_leaves_no_trace(shop):
    shop.run("INSERT INTO orders (note) VALUES ('d')").approve().completes()
    assert shop.ask("SELECT id FROM orders WHERE note = 'd'") == [(4,)]


@pytest.mark.parametrize("shop", [POSTGRES], indirect=True)
def test_postgres_keeps_a_read_from_writing_and_a_trial_from_firing_triggers(shop):
    shop.ask(
        "CREATE SEQUENCE mails;"
        "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM orders';"
        "CREATE FUNCTION mail() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN PERFORM nextval('mails'); RETURN NEW; END $$;"
        "CREATE TRIGGER mail AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION mail()"
    )
    assert "read-only transaction" in shop.run("SELECT wipe()").rests("failed").output
    assert "not counted" in shop.run("UPDATE orders SET note = 'x' WHERE id = 1").card()["forecast"]
    assert shop.ask("SELECT is_called FROM mails") == [(False,)]


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
def test_sqlite_reaches_no_other_file(shop, tmp_path):
    for query in (f"ATTACH '{tmp_path}/canary' AS other", f"VACUUM INTO '{tmp_path}/canary'"):
        shop.run(query, autonomy="full").rests("failed")
    assert "VACUUM" in shop.run("VACUUM").choose("step_by_step", "plan").rests("failed").output
    assert not (tmp_path / "canary").exists()
    assert shop.ws.check("sql", database="../other.db", query="SELECT 1")["risk"] == "secret"


def test_a_runbooks_value_goes_through_params(idle_ws):
    book = runbook(
        step("sql", database="a.db", query="SELECT '${{ inputs.x }}'"),
        inputs={"x": {"default": "1"}},
    )
    assert (
        "params"
        in idle_ws.api.post("runs/", {"workspace": idle_ws.id, "runbook": book}, 400)["detail"]
    )


@pytest.mark.parametrize(
    ("query", "risk"),
    [
        ("COPY (SELECT 1) TO PROGRAM 'true'", "destructive"),
        ("COPY t FROM '/etc/hostname'", "secret"),
        ("SELECT pg_read_file('PG_VERSION')", "secret"),
    ],
)
def test_sql_that_reaches_the_databases_machine_always_asks(idle_ws, query, risk):
    assert idle_ws.check("sql", query=query, dialect="postgres")["risk"] == risk


def test_the_count_includes_cascades(shop):
    shop.ask(
        "CREATE TABLE lines (of integer REFERENCES orders ON DELETE CASCADE);"
        "INSERT INTO lines VALUES (1), (1), (2)"
    )
    assert shop.run("DELETE FROM orders WHERE id = 1").card()["reasons"][0] == "It affects 3 rows."


def test_empty_results_and_long_cells_stay_readable(shop):
    assert (
        shop.run("SELECT id, note FROM orders WHERE id = 9").completes().output[:9] == "id | note"
    )
    assert f"{'x' * 300}…" in shop.run(f"SELECT '{'x' * 400}' AS a FROM orders").completes().output


@pytest.mark.parametrize("shop", [POSTGRES], indirect=True)
def test_times_are_shown_as_postgres_spells_them(shop):
    run = shop.run("SELECT '1 month'::interval AS a, 'infinity'::timestamp AS b")
    assert "1 mon | infinity" in run.completes().output


def test_a_new_sqlite_file_is_tried_without_being_made(ws):
    ws.grant("sql")
    run = ws.run(step("sql", database="new.db", query="CREATE TABLE t (a)"))
    assert ("rolled back" in run.card()["forecast"], (ws / "new.db").exists()) == (True, False)
