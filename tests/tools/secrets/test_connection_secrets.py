"""The values of a connection are secret unless they are marked plain."""

import json

import pytest

from runs.data import vault
from runs.engine.context.tool_context import keyring_of
from runs.models import Event, SavedConnection, Workspace
from tests.support.api import sh, step
from tests.support.forms import submit
from tools.external import mcp
from tools.secrets.connections import Connection, Keyring
from tools.secrets.redaction import Redactor

SETTINGS = {"PGHOST": "localhost", "PGPORT": "5432", "PGUSER": "postgres", "DEBUG": "1"}


def listed(ws):
    (connection,) = ws.api.all(f"workspaces/{ws.id}/connections/")
    return connection


def stored():
    return keyring_of(Workspace.objects.get()).connections["db"]


def redacted(text, **fields):
    return Redactor(Connection(name="db", plain=[], **fields).secret_values()).redact(text)


def test_an_unmarked_value_is_shown_nowhere(ws, ada):
    ws.connect(
        "db",
        hosts=["db.example"],
        variables={"DB_PW": "sunshine", "MAGIC": "marigold"},
        headers={"X-Code": "daffodil"},
        contents={"CONFIG": "db_pw: orchid"},
    )
    ws.write("notes", "sunshine daffodil orchid")
    seen = [
        ws.run(step("read_file", path="notes")).completes().output,
        ada.get(f"/workspaces/{ws.id}/connections/").text,
        listed(ws),
        *Event.objects.values(),
    ]
    values = ["sunshine", "marigold", "daffodil", "orchid"]
    assert [value for value in values if value in str(seen)] == []


def test_an_ordinary_word_is_left_in_the_calls_that_do_not_get_the_connection(ws):
    variables = {"SERVICE": "payments", "BRANCH": "production", "API_URL": "https://api.example/v1"}
    ws.connect("db", variables=variables)
    text = " ".join(variables.values())
    ws.write("notes", text)
    run = ws.run(
        step("read_file", path="notes"),
        step("write_file", path="copy", content=text),
        autonomy="full",
    ).completes()
    assert "[redacted:" not in str(run.calls)
    assert ws.read("copy") == text


@pytest.mark.parametrize("name", ["DB_PW", "DBPW", "ADMIN_PIN"])
def test_a_word_under_the_name_of_a_password_is_redacted_in_the_whole_workspace(name):
    keyring = Keyring({"db": Connection(name="db", variables={name: "sunshine"})})
    assert keyring.hidden == {"sunshine": name}


def store_without_marks(ws, **fields):
    sealed = vault.seal(json.dumps({"name": "db", **fields}))
    SavedConnection.objects.create(workspace_id=ws.id, name="db", sealed=sealed)


def test_a_connection_that_was_stored_without_marks_prints_its_settings(ws, sandbox):
    probe = ws.write("../bin/probe", '#!/bin/sh\necho "$BRANCH $DB_PW"')
    probe.chmod(0o755)
    variables = {"BRANCH": "production", "DB_PW": "sunshine"}
    store_without_marks(ws, programs=[str(probe)], variables=variables)
    run = ws.run(sh(str(probe), connections=["db"]))
    run.card()
    run.approve_all()
    assert run.output == "production [redacted:DB_PW]\n"


def test_a_connection_stays_without_marks_until_some_are_sent(idle_ws):
    store_without_marks(idle_ws, variables={"BRANCH": "production"})
    idle_ws.connect("db", variables={"BRANCH": "production"})
    assert stored().secret_values() == {}
    idle_ws.connect("db", variables={"BRANCH": "production"}, plain=[])
    assert stored().secret_values() == {"production": "BRANCH"}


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
    assert "Enter it again" in refused["detail"]
    assert listed(idle_ws)["variables"] == {"DB_PW": "(stored)"}


def test_a_client_that_sends_no_marks_changes_none(idle_ws):
    variables = {"SHOP": "orders", "PGUSER": "hidden"}
    idle_ws.connect("db", variables=variables, plain=["SHOP"])
    idle_ws.connect("db", variables=listed(idle_ws)["variables"])
    assert listed(idle_ws)["variables"] == {"SHOP": "orders", "PGUSER": "(stored)"}
    assert stored().variables == variables


def test_emptying_the_list_on_the_page_makes_every_value_secret(idle_ws, ada):
    idle_ws.connect("db", variables={"PGHOST": "db.example"})
    submit(ada, f"/connections/{listed(idle_ws)['id']}/edit/", "Save", plain="")
    assert listed(idle_ws)["variables"] == {"PGHOST": "(stored)"}


def test_a_connection_that_was_stored_without_marks_shows_only_standard_settings(idle_ws):
    variables = {"PGHOST": "localhost", "DB_PW": "sunshine"}
    store_without_marks(idle_ws, variables=variables)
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


def test_an_mcp_server_that_was_stored_without_marks_prints_its_settings():
    server = mcp.Server(name="a", command=["a"], variables={"SHOP": "orders", "KEY": "tulip"})
    assert mcp._secrets(server) == {"tulip": "KEY"}
