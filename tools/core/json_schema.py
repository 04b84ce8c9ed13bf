"""Checking a value against a JSON schema that someone else wrote."""

import json
from itertools import islice
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from tools.core.text import shorten

_MOST_PROBLEMS = 5


def problems_of(value: dict[str, Any], schema: dict[str, Any]) -> list[tuple[str, str]]:
    """The first few problems, each with its place. A `pattern` or `$ref` can make this slow."""
    try:  # with an empty registry, no $ref is fetched
        validator = _draft_of(schema)(schema, registry=Registry())
        errors = list(islice(validator.iter_errors(value), _MOST_PROBLEMS))
    except Exception as error:
        return [("arguments", f"the tool's schema is broken: {shorten(str(error), 200)}")]
    return [
        (".".join(map(str, error.path)) or "arguments", shorten(error.message, 300) + ".")
        for error in errors
    ]


def _draft_of(schema: dict[str, Any]) -> Any:
    """The draft that a schema names. If it names none, a list of `items` shows an older one."""
    has_old_tuples = '"items": [' in json.dumps(schema)
    return validator_for(schema, Draft7Validator if has_old_tuples else Draft202012Validator)
