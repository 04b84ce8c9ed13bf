"""A tool's JSON schema, in the small part of the language that every model's server takes.

Ollama refuses `true` as a schema, and silently drops `$ref` and `oneOf`. llama.cpp refuses most
patterns. OpenAI and Anthropic refuse alternatives at the top, and the tuples of draft 7. So
references are filled in, and whatever has no such form is written into the description.
"""

import json
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_KEPT = ("type", "description", "enum", "const", "default", "required", "minItems")
_BOUNDS = ("minimum", "maximum", "maxItems")
_NESTED = ("properties", "items", "prefixItems", "anyOf", "oneOf", "additionalProperties")
_NOT_RULES = ("title", "definitions", "id")
_DEEPEST = 16
_MOST_PARTS = 2000  # references can multiply a small schema


def portable(schema: Schema, *, brief: bool) -> Schema:
    """`brief` also leaves out nulls and bounds, as the descriptions of Helix's tools suffice."""
    top = _Rewriter(schema, brief=brief).rewrite(schema, ("#",))
    if options := top.pop("anyOf", []):
        top = _describe(top, f"The arguments must match one of: {json.dumps(options)}")
        for option in options:
            for name, each in option.get("properties", {}).items():
                earlier = top.setdefault("properties", {}).setdefault(name, each)
                if each != earlier and each not in earlier.get("anyOf", ()):
                    top["properties"][name] = {"anyOf": [*earlier.get("anyOf", [earlier]), each]}
    return {**top, "type": "object", "properties": top.get("properties", {})}


class _Rewriter:
    def __init__(self, whole: Schema, *, brief: bool) -> None:
        self.whole, self.brief, self.parts_left = whole, brief, _MOST_PARTS

    def rewrite(self, schema: object, inside: tuple[str, ...]) -> Schema:
        """`inside` has an entry for each level above: the reference that led there, if one did."""
        self.parts_left -= 1
        if not isinstance(schema, dict) or len(inside) > _DEEPEST or self.parts_left < 0:
            return {"description": "Must be left out."} if schema is False else {}
        rest = dict(schema)
        included = [self._follow(rest.pop("$ref"), inside)] if "$ref" in rest else []
        inside = (*inside, "")
        included += [self.rewrite(each, inside) for each in _list(rest.pop("allOf", None))]
        options = _list(rest.get("anyOf")) or _list(rest.get("oneOf"))
        if self.brief:
            options = [option for option in options if option != {"type": "null"}]
        options = [self.rewrite(option, inside) for option in options]
        included += options if len(options) == 1 else [{"anyOf": options}] if options else []
        result: Schema = {}
        for part in (*included, self._own(rest) | self._nested(rest, inside)):
            result = _merged(result, part)
        return result

    def _follow(self, reference: object, inside: tuple[str, ...]) -> Schema:
        target: Any = self.whole if str(reference).startswith("#") else None
        steps = unquote(str(reference)).split("/")[1:]
        for step in steps:
            target = dict(enumerate(target)) if isinstance(target, list) else target
            named = {str(k): v for k, v in target.items()} if isinstance(target, dict) else {}
            target = named.get(step.replace("~1", "/").replace("~0", "~"))
        if reference in inside:
            kind = self._own(target).get("type", "object") if isinstance(target, dict) else "object"
            return {"type": kind, "description": "Has the same shape as the one that holds it."}
        found = self.rewrite(target, (*inside, str(reference)))
        if self.brief:  # that is a class's docstring
            found.pop("description", None)
        return found

    def _own(self, schema: Schema) -> Schema:
        kept = _KEPT if self.brief else (*_KEPT, *_BOUNDS)
        own = {key: schema[key] for key in kept if schema.get(key) not in (None, "", [])}
        if not isinstance(own.get("required", []), list):
            del own["required"]
        others = {
            key: value
            for key, value in schema.items()
            if key not in (*kept, *_NESTED, *_NOT_RULES) and not key.startswith("$")
        }
        if others and not self.brief:
            return _describe(own, f"Also: {json.dumps(others, ensure_ascii=False)}")
        return own

    def _nested(self, schema: Schema, inside: tuple[str, ...]) -> Schema:
        nested: Schema = {}
        if isinstance(named := schema.get("properties"), dict):
            nested["properties"] = {key: self.rewrite(each, inside) for key, each in named.items()}
        if places := _list(schema.get("prefixItems")) or _list(schema.get("items")):
            nested["prefixItems"] = [self.rewrite(each, inside) for each in places]
            nested["items"] = {"anyOf": nested["prefixItems"]}
        if isinstance(schema.get("items"), dict):
            each = self.rewrite(schema["items"], inside)
            nested["items"] = {"anyOf": [*nested["prefixItems"], each]} if places else each
        elif schema.get("type") == "array":
            nested.setdefault("items", {})  # OpenAI refuses an array without
        if "additionalProperties" in schema and not self.brief:
            others = schema["additionalProperties"]
            is_flag = isinstance(others, bool)
            nested["additionalProperties"] = others if is_flag else self.rewrite(others, inside)
        return nested


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        added = [name for name in second["required"] if name not in first["required"]]
        merged["required"] = first["required"] + added
    if "description" in first and "description" in second:
        return _describe(merged, str(first["description"]))
    return merged


def _describe(schema: Schema, more: str) -> Schema:
    return {**schema, "description": f"{schema.get('description', '')} {more}".strip()}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
