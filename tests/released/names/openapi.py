"""Comparing two OpenAPI schemas as a client of the older one would."""

import re


def breaks(released, current):
    """One sentence for each thing that a client of `released` can rely on, and is gone."""
    before, after = _places(released), _places(current)
    found = []
    for place, old in before.items():
        if place in after:
            found += [f"{' '.join(place)} {change}" for change in _changes(old, after[place])]
        elif place[:-1] in after or len(place) == 1:  # of a lost object, name only the object
            found.append(f"{' '.join(place)} is gone")
    for place, new in after.items():
        if place not in before and place[:-1] in before and new["input"] and new["required"]:
            found.append(f"{' '.join(place)} is new and required")
    return found


def _changes(old, new):
    if new["input"]:
        if new["required"] and not old["required"]:
            yield "has become required"
        if new["types"] and not (old["types"] and old["types"] <= new["types"]):
            yield f"takes only {sorted(new['types'])}"
        if new["values"] and not old["values"]:
            yield "takes only certain values"
    else:
        if old["required"] and not new["required"]:
            yield "may be left out"
        if old["types"] and not (new["types"] and new["types"] <= old["types"]):
            yield f"is not always one of {sorted(old['types'])}"
    if new["values"] and (lost := old["values"] - new["values"]):
        yield f"has lost the values {sorted(lost)}"


def _places(document):
    """Every operation, parameter, body and field, by the path of names that leads to it."""
    places = {}

    def add(place, schema, *, is_input, required):
        variants = list(_variants(document, schema))
        types = {each["type"] for each in variants if "type" in each}
        if types and any(each.get("nullable") for each in variants):
            types.add("null")
        values = {str(value) for each in variants for value in each.get("enum", ())}
        places[place] = {"input": is_input, "required": required, "types": types, "values": values}
        for name, part, is_required in _parts(variants):
            if not part.get("readOnly" if is_input else "writeOnly"):
                add((*place, name), part, is_input=is_input, required=is_required)

    for route, methods in document["paths"].items():
        for method, operation in methods.items():
            # A client never sends the name of a parameter in the path.
            name = f"{method.upper()} {re.sub(r'{[^}]*}', '{}', route)}"
            add((name,), {}, is_input=True, required=False)
            for label, schema, required in _inputs(operation):
                add((name, label), schema, is_input=True, required=required)
            for status, response in operation["responses"].items():
                add((name, status), {}, is_input=False, required=False)
                for media, body in response.get("content", {}).items():
                    add((name, status, media), body["schema"], is_input=False, required=True)
    return places


def _inputs(operation):
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path":
            label = f"{parameter['in']} {parameter['name']}"
            yield label, parameter["schema"], parameter.get("required", False)
    body = operation.get("requestBody", {})
    if content := body.get("content", {}).get("application/json"):
        yield "body", content["schema"], body.get("required", False)


def _variants(document, schema):
    """The schema and all that it refers to or is combined of."""
    yield schema
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from _variants(document, document["components"]["schemas"][name])
    for keyword in ("allOf", "anyOf", "oneOf"):
        for each in schema.get(keyword, ()):
            yield from _variants(document, each)


def _parts(variants):
    for schema in variants:
        for name, field in schema.get("properties", {}).items():
            yield name, field, name in schema.get("required", ())
        for keyword in ("items", "additionalProperties"):
            if schema.get(keyword) not in (None, True, False, {}):
                yield f"[{keyword}]", schema[keyword], False
