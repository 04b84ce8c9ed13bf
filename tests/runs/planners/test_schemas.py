"""Other people's schemas: a model sees the rules that its arguments are checked against."""

import json

import pytest
from jsonschema import Draft202012Validator

from runs.planners.model.request import Function
from runs.planners.model.schemas import portable
from tests.support.asking import ask, choice_of
from tests.support.model import FORMATS, use
from tools.core.json_schema import problems_of

POINT = {"type": "object", "properties": {"x": {"type": "integer", "minimum": 0}}}
TREE = {"type": "object", "properties": {"kids": {"items": {"$ref": "#/$defs/Tree"}}}}
DEFINITIONS = {"definitions": {"Point": POINT}, "$defs": {"Tree": TREE}}
# Each shape, with a value that it takes and one that it refuses.
SHAPES = {
    "either": ({"oneOf": [{"type": "string"}, POINT]}, {"x": 1}, 3),
    "referred": ({"$ref": "#/definitions/Point"}, {"x": 1}, {"x": -1}),
    "both": ({"allOf": [{"$ref": "#/definitions/Point"}, {"required": ["x"]}]}, {"x": 1}, {}),
    "pair": ({"type": "array", "items": [{"type": "string"}, POINT]}, ["a", {}], [{}, "a"]),
    "tree": ({"$ref": "#/$defs/Tree"}, {"kids": [{"kids": []}]}, {"kids": [1]}),
    "counts": ({"additionalProperties": {"type": "integer"}}, {"a": 1}, {"a": "b"}),
    "optional": ({"anyOf": [{"type": "string"}, {"type": "null"}]}, None, 1),
}


def holding(**properties):
    return {"type": "object", "properties": properties, **DEFINITIONS}


@pytest.mark.parametrize(("shape", "good", "bad"), SHAPES.values(), ids=SHAPES)
def test_the_schema_that_is_shown_agrees_with_the_check(shape, good, bad):
    schema = holding(value=shape)
    shown = Draft202012Validator(portable(schema, brief=False))
    assert not problems_of({"value": good}, schema)
    assert shown.is_valid({"value": good})
    assert problems_of({"value": bad}, schema)
    assert not shown.is_valid({"value": bad})


@pytest.mark.parametrize("format", FORMATS)
def test_every_server_takes_an_unusual_schema(model_server, format):
    shapes = {name: each[0] for name, each in SHAPES.items()}
    schema = holding(**shapes, value=True, code={"type": "string", "pattern": "[A-Z]+"})
    schema["oneOf"] = [{"required": ["value"]}, {"properties": {"instead": POINT}}]
    function = Function("odd", "Odd.", portable(schema, brief=False))
    model_server.script(use("odd"))
    ask(choice_of(model_server, format), functions=[function])
    seen = model_server.requests[0].schemas["odd"]["properties"]
    assert set(seen) == {*shapes, "value", "code", "instead"}
    assert "[A-Z]+" in seen["code"]["description"]


def test_references_that_multiply_give_a_schema_of_bounded_size():
    levels = {
        str(level): {"properties": {key: {"$ref": f"#/$defs/{level + 1}"} for key in "abcdefgh"}}
        for level in range(30)
    }
    assert len(json.dumps(portable({"$ref": "#/$defs/0", "$defs": levels}, brief=False))) < 100_000
