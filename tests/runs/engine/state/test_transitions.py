"""The state of runs and calls has one writer, and only the transitions that its tables allow."""

import ast
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import runs
from runs.engine.state.journal import Journal
from runs.models import Call, CallStatus, statements
from tests.support.api import step

WRITERS = {"call_fields.py", "journal.py"}


@pytest.fixture
def call(ws):
    run = ws.run(step("wait", seconds=0)).completes()
    return Call.objects.get(run=run.id, tool="wait")


def assigned_fields_of_calls(path):
    for node in ast.walk(ast.parse(path.read_text())):
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and ast.unparse(node.value).rpartition(".")[2] == "call":
            yield f"{path.name}: {ast.unparse(node)}"


def test_only_the_journal_and_call_fields_assign_to_a_call():
    modules = list(Path(runs.__file__).parent.rglob("*.py"))
    writers = {path.name for path in modules if list(assigned_fields_of_calls(path))}
    assert writers == WRITERS


@pytest.mark.parametrize("status", [CallStatus.RUNNING, CallStatus.WAITING, CallStatus.FAILED])
def test_a_call_that_has_ended_cannot_go_on(call, status):
    with Journal.open(call.run_id) as journal, pytest.raises(ValueError, match="cannot go from"):
        journal.set_call(call, status)


def test_saving_writes_json_that_was_changed_in_place(call):
    statements.save(call)
    call.reasons.append("added in place")
    statements.save(call)
    assert Call.objects.get(pk=call.pk).reasons[-1] == "added in place"


def test_prepared_statements_show_in_query_counts(call):
    statements.save(call)
    call.note = "changed"
    with CaptureQueriesContext(connection) as queries:
        statements.save(call)
    (query,) = queries
    assert query["sql"].startswith('UPDATE "runs_call" SET "note"')
