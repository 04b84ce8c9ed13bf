"""A call that cannot be read in time gets an ordinary card."""

import pytest

from tests.support.api import sh
from tests.support.complex_input import JOINS


@pytest.mark.slow
def test_a_command_whose_sql_was_given_up_asks_though_it_changes_nothing(ws):
    run = ws.run(sh(f"sqlite3 :memory: '{JOINS}'"))
    assert run.card("call")["risk"] == "write"
