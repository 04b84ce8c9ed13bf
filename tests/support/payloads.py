"""Payloads of GitHub's and GitLab's webhooks.

GitHub's are filled in from its published schemas, and validated against them. GitLab publishes no
schema, so its payloads have the fields that its manual's page "Webhook events" shows.
"""

from functools import cache

REPOSITORY = "acme/shop"
SHA = "5f2c" * 10
WHEN = "2026-03-01T02:00:00Z"
_PLACEHOLDERS = {
    "string": "x",
    "integer": 1,
    "number": 1,
    "boolean": False,
    "array": [],
    "null": None,
}


def github(model, person="writer", address="https://github.com", **fields):
    """`model` names the event in githubkit-schemas. A field that it does not have is an error."""
    shape, schema = _github_event(model)
    repository = {"html_url": f"{address}/{REPOSITORY}", "default_branch": "main", "id": 7}
    common = {"repository": repository | {"owner": {"login": "acme"}}, "sender": {"login": person}}
    payload = _completed(schema, common | fields, schema["$defs"])
    shape.model_validate(payload)
    return payload


@cache
def _github_event(model):
    from githubkit_schemas.latest import models  # it is large, and few tests need it

    shape = getattr(models, f"Webhook{model}")
    return shape, shape.model_json_schema()


def _completed(schema, given, definitions):
    """Add each required field that `given` lacks. `...` stands for a value that is not given."""
    if "$ref" in schema:
        return _completed(definitions[schema["$ref"].rpartition("/")[2]], given, definitions)
    if "anyOf" in schema:
        options = [each for each in schema["anyOf"] if each.get("const") != "<UNSET>"]
        return _completed(options[0], given, definitions)
    if isinstance(given, list):
        return [_completed(schema["items"], item, definitions) for item in given]
    if given is not ... and not isinstance(given, dict):
        return given
    if schema.get("type") != "object":
        return _placeholder(schema)
    fields = dict.fromkeys(schema.get("required", ()), ...) | ({} if given is ... else given)
    return {
        name: _completed(schema["properties"][name], value, definitions)
        for name, value in fields.items()
    }


def _placeholder(schema):
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    return (
        WHEN if schema.get("format") == "date-time" else _PLACEHOLDERS[schema.get("type", "null")]
    )


def gitlab(kind, attributes, person="writer", address="https://gitlab.com", **fields):
    return {
        "object_kind": kind,
        "user": {"id": 3, "name": person.title(), "username": person},
        "project": {
            "id": 7,
            "web_url": f"{address}/{REPOSITORY}",
            "path_with_namespace": REPOSITORY,
            "default_branch": "main",
        },
        "object_attributes": attributes,
        **fields,
    }
