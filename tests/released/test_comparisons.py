"""The comparisons with a release notice what breaks a client, and let additions pass."""

import pytest

from tests.released.names import commands, openapi, python
from tests.released.upgrade import differences

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
LEVEL = {"type": "string", "enum": ["semi", "full"]}


def record(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def api(takes=None, gives=None, route="/runs/{id}/", parameter="after"):
    def json_of(schema):
        return {"content": {"application/json": {"schema": schema}}}

    operation = {
        "parameters": [{"in": "query", "name": parameter, "schema": NUMBER}],
        "requestBody": json_of(takes or record(level=LEVEL)),
        "responses": {"200": json_of({"type": "array", "items": {"$ref": "#/schemas/Run"}})},
    }
    schemas = {"Run": gives or record(["id"], id=TEXT)}
    return {"paths": {route: {"post": operation}}, "components": {"schemas": schemas}}


@pytest.mark.parametrize(
    ("current", "complaint"),
    [
        (api(route="/jobs/{id}/"), "POST /runs/{}/ is gone"),
        (api(parameter="since"), "query after is gone"),
        (api(takes=record(autonomy=LEVEL)), "body level is gone"),
        (api(takes=record(["level"], level=LEVEL)), "level has become required"),
        (api(takes=record(["draft"], level=LEVEL, draft=TEXT)), "draft is new and required"),
        (api(takes=record(level=TEXT | {"enum": ["semi"]})), "has lost the values ['full']"),
        (api(takes=record(level=NUMBER)), "level takes only ['integer']"),
        (api(gives=record(["key"], key=TEXT)), "id is gone"),
        (api(gives=record(id=TEXT)), "id may be left out"),
        (api(gives=record(["id"], id=TEXT | {"nullable": True})), "not always one of ['string']"),
    ],
)
def test_a_break_in_the_schema_is_named(current, complaint):
    (found,) = openapi.breaks(api(), current)
    assert found.endswith(complaint)


def test_the_schema_may_grow():
    takes = record(level=TEXT, draft=record(["name"], name=TEXT))
    gives = record(["id", "draft"], id=TEXT, draft=TEXT)
    assert openapi.breaks(api(), api(takes, gives, route="/runs/{pk}/")) == []


@pytest.mark.parametrize(
    ("current", "complaints"),
    [
        (lambda run, after=0, limit=9, *, draft=False, **more: None, []),
        (lambda run, **more: None, ["has lost the parameter after"]),
        (lambda run, after=0: None, ["has lost *more"]),
        (lambda run, after=1, **more: None, ["has another default for after"]),
        (lambda run, *, after=0, **more: None, ["takes after in another way"]),
        (lambda run, limit=9, after=0, **more: None, ["takes after at another position"]),
        (lambda run, after=0, *, draft, **more: None, ["requires the new parameter draft"]),
    ],
)
def test_a_signature_may_only_grow(current, complaints):
    released = python.describe(lambda run, after=0, **more: None)
    found = python.changes("events", released, python.describe(current))
    assert found == [f"events {complaint}" for complaint in complaints]


def test_a_missing_python_name_is_named():
    assert python.breaks({"helix_operator.client:Gone": {}}) == [
        "helix_operator.client:Gone is gone"
    ]


def command(usage, *options):
    listed = "".join(f"  {option}\n" for option in options)
    return {"run": commands.describe(f"Usage: helix run [OPTIONS] {usage}\n\nOptions:\n{listed}")}


@pytest.mark.parametrize(
    ("current", "complaints"),
    [
        (command("[GOAL]", "-l, --level [semi|full|none]  Which.", "--draft"), []),
        ({}, ["is gone"]),
        (command("GOAL", "--level [semi|full]"), ["requires more arguments"]),
        (command("[GOAL]", "--autonomy A  Replaces --level."), ["has lost --level"]),
        (command("[GOAL]", "--level"), ["takes --level in another way"]),
        (command("[GOAL]", "--level [semi|none]"), ["takes fewer values for --level"]),
        (command("[GOAL]", "--level [semi|full]  [required]"), ["requires --level"]),
    ],
)
def test_a_command_may_only_grow(current, complaints):
    found = commands.breaks(command("[GOAL]", "--level [semi|full]"), current)
    assert found == [f"run {complaint}" for complaint in complaints]


@pytest.mark.parametrize(
    ("current", "complaints"),
    [
        ({"tasks": [{"id": "a", "title": "A"}], "draft": False}, []),
        ({"tasks": [{"id": "b"}]}, ["tasks 0 id was 'a', and is 'b'"]),
        ({"tasks": [{}]}, ["tasks 0 id is gone"]),
        ({"tasks": []}, ["tasks was [{'id': 'a'}], and is []"]),
    ],
)
def test_an_answer_may_only_gain_fields(current, complaints):
    assert differences({"tasks": [{"id": "a"}]}, current) == complaints
