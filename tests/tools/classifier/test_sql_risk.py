"""The risk of SQL, against model-labelled queries. None is ever run."""

import json

import pytest

from tests.support.paths import DATA
from tests.support.sql import classify_sql
from tools.core.risk import Risk

CORPUS = (DATA / "sql.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    ("query", "dialect", "label"),
    [
        *((row["sql"], row["dialect"], row["class"]) for row in map(json.loads, CORPUS)),
        ("", "sqlite", "safe"),
        ("PRAGMA table_info(users)", "sqlite", "safe"),
        ("BEGIN; SELECT 1; COMMIT", "postgres", "safe"),
        ("EXPLAIN QUERY PLAN SELECT 1", "sqlite", "safe"),
        ("SELECT setval('ids', 1)", "postgres", "write"),
        ("DELETE FROM a WHERE id = 1", "mysql", "write"),
        ("VACUUM", "sqlite", "write"),
        ("SELECT 'unclosed", "sqlite", "write"),
        ("SELECT FROM WHERE (", "postgres", "write"),
        ("DELETE FROM a WHERE 1 = 1", "sqlite", "destructive"),
        ("DROP OWNED BY app", "postgres", "destructive"),
        ("DROP TABLE a; SELECT 'unclosed", "sqlite", "destructive"),
        ("EXPLAIN ANALYZE DELETE FROM a", "mysql", "destructive"),
    ],
)
def test_queries_get_the_class_of_their_label(query: str, dialect: str, label: str) -> None:
    assert classify_sql(query, dialect).risk is Risk(label)
