"""The values of a connection are secret unless they are marked plain."""

import json

import pytest

from runs.data import vault
from runs.engine.context.tool_context import keyring_of
from runs.models import Event, SavedConnection, Workspace
from tests.support.api import sh, step
from tools.external import mcp
from tools.secrets.connections import Connection
from tools.secrets.redaction import Redactor

SETTINGS = {"PGHOST": "localhost", "PGPORT": "5432", "PGUSER": "postgres", "DEBUG": "1"}


def listed(ws):
    (connection,) = ws.api.all(f"workspaces/{ws.id}/connections/")
    return connection


def stored():
    return keyring_of(Workspace.objects.get()).connections["db"]


def redacted(text, **fields):
    return Redactor(Connection(name="db", **fields).secret_values()).redact(text)


def test_an_unmarked_value_is_shown_nowhere(ws, ada):
    ws.connect(
        "db",
        hosts=["db.example"],
        variables={"DB_PW": "sunshine", "MAGIC": "marigold"},
        headers={"X-Code": "daffodil"},
        contents={"CONFIG": "db_pw: orchid"},
    )
    ws.write("notes", "sunshine marigold daffodil orchid")
    seen = [
        ws.run(step("read_file", path="notes")).completes().output,
        ada.get(f"/workspaces/{ws.id}/connections/").text,
        listed(ws),
        *Event.objects.values(),
    ]
    assert [word for word in ws.read("notes").split() if word in str(seen)] == []


def test_a_short_value_is_redacted_where_it_is_used_and_garbles_no_other_output(ws, sandbox):
    probe = ws.write("../bin/probe", '#!/bin/sh\necho "$WORD on $PGHOST:$PGPORT as $PGUSER $DEBUG"')
    probe.chmod(0o755)
    ws.connect("db", programs=[str(probe)], variables={"WORD": "prod", **SETTINGS})
    ws.write("notes", "products")
    run = ws.run(sh(str(probe), connections=["db"]))
    run.card()
    run.approve_all()
    assert run.output == "[redacted:WORD] on localhost:5432 as postgres 1\n"
    assert ws.run(step("read_file", path="notes")).completes().output == "products"


def test_a_plain_value_is_shown_to_admins_and_left_in_outputs(ws, member):
    ws.connect("db", variables={"SHOP": "orders"}, plain=["SHOP"])
    ws.write("notes", "orders")
    assert listed(ws)["variables"] == {"SHOP": "orders"}
    assert listed(ws.seen_by(member("bob")))["variables"] == {"SHOP": "(stored)"}
    assert ws.run(step("read_file", path="notes")).completes().output == "orders"


def test_marking_a_stored_secret_as_plain_does_not_reveal_it(idle_ws):
    idle_ws.connect("db", variables={"DB_PW": "sunshine"})
    refused = idle_ws.connect("db", 400, variables={"DB_PW": "(stored)"}, plain=["DB_PW"])
    assert "Enter its value again" in refused["detail"]
    assert listed(idle_ws)["variables"] == {"DB_PW": "(stored)"}


def test_a_client_that_sends_no_marks_changes_none(idle_ws):
    variables = {"SHOP": "orders", "PGUSER": "hidden"}
    idle_ws.connect("db", variables=variables, plain=["SHOP"])
    idle_ws.connect("db", variables=listed(idle_ws)["variables"])
    assert listed(idle_ws)["variables"] == {"SHOP": "orders", "PGUSER": "(stored)"}
    assert stored().variables == variables


def test_emptying_the_list_on_the_page_makes_every_value_secret(idle_ws, ada):
    idle_ws.connect("db", variables={"PGHOST": "db.example"})
    form = {"field.name": "db", "field.variables": "PGHOST=db.example", "field.plain": ""}
    ada.post(f"/workspaces/{idle_ws.id}/connections/", form)
    assert listed(idle_ws)["variables"] == {"PGHOST": "(stored)"}


def test_a_connection_that_was_stored_without_marks_shows_only_standard_settings(idle_ws):
    variables = {"PGHOST": "localhost", "DB_PW": "sunshine"}
    sealed = vault.seal(json.dumps({"name": "db", "variables": variables}))
    SavedConnection.objects.create(workspace_id=idle_ws.id, name="db", sealed=sealed)
    shown = listed(idle_ws)
    assert shown["variables"] == {"PGHOST": "localhost", "DB_PW": "(stored)"}
    idle_ws.connect("db", variables=shown["variables"], plain=shown["plain"])
    assert stored().variables == variables


def test_ordinary_settings_leave_output_readable_even_if_unmarked(tmp_path):
    variables = SETTINGS | {"NAMESPACE": "monitoring", "DATA": str(tmp_path), "RETRIES": "3"}
    text = f"postgres on localhost:5432 in monitoring, 13 rows in {tmp_path}, DEBUG=1 PGPORT=5432"
    assert redacted(text, variables=variables) == text


@pytest.mark.parametrize(
    ("name", "value", "text", "expected"),
    [
        ("PIN", "4821", "It is 4821", "It is [redacted:PIN]"),
        ("CODE", "abc", "CODE=abc abcdef", "[redacted:CODE] abcdef"),
        ("DB_PW", "postgres", "DB_PW=postgres postgres", "[redacted:DB_PW] postgres"),
        ("API_USER", "Xk29fjQ81a", "Xk29fjQ81a", "[redacted:API_USER]"),
        ("GHOST", "casper", "casper", "[redacted:GHOST]"),
    ],
)
def test_a_short_or_oddly_named_secret_is_redacted(name, value, text, expected):
    assert redacted(text, variables={name: value}) == expected


def test_an_mcp_servers_variables_are_secret_unless_marked_plain():
    variables = {"MAGIC": "tulip", "SHOP": "orders"}
    server = mcp.Server(name="a", command=["a"], variables=variables, plain=["SHOP"])
    assert mcp._secrets(server) == {"tulip": "MAGIC"}
