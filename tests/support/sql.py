"""Judging one query by itself."""

from tools.classifier.sql.parsing import sql_allowance
from tools.classifier.sql.risk import read_sql


def classify_sql(query, dialect):
    """The finding on its riskiest statement."""
    return read_sql(query, dialect, sql_allowance()).riskiest
