"""The public names of `helix_operator`. Run as a script, it prints those that Python finds."""

import ast
import dataclasses
import importlib
import inspect
import json
import pkgutil

PACKAGE = "helix_operator"
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def public_names():
    """Descriptions by name, such as `helix_operator.client:Client`."""
    package = importlib.import_module(PACKAGE)
    modules = [each.name for each in pkgutil.walk_packages(package.__path__, f"{PACKAGE}.")]
    modules = [name for name in modules if "._" not in name]
    found = {}
    for module in map(importlib.import_module, [PACKAGE, *modules]):
        for name in _exported_by(module):
            found[f"{module.__name__}:{name}"] = describe(getattr(module, name))
    return found


def _exported_by(module):
    if hasattr(module, "__all__"):
        return module.__all__
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign):
            names += [name for name in map(ast.unparse, node.targets) if name.isupper()]
    return [name for name in names if not name.startswith("_")]


def describe(thing):
    if not callable(thing):
        return {"value": _plain(thing)}
    description = {"parameters": _parameters(thing), "async": inspect.iscoroutinefunction(thing)}
    if inspect.isclass(thing):
        description["members"] = {name: {} for name in _fields(thing)} | _own_members(thing)
    return description


def _fields(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]
    return list(getattr(cls, "model_fields", ()))


def _own_members(cls):
    """Its methods and properties, without those that it inherits from a library."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] != cls.__module__.partition(".")[0]:
            continue
        for name, member in vars(base).items():
            if name.startswith("_") and name not in ("__enter__", "__exit__"):
                continue
            if isinstance(member, property):
                members[name] = {}
            elif inspect.isroutine(member):
                members[name] = describe(getattr(cls, name))
    return members


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception that has the built-in constructor
        return [{"name": "args", "kind": "VAR_POSITIONAL"}]
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": _plain(each.default)})
        for each in parameters
        if each.kind.name in _VARIADIC or not each.name.startswith("_")
    ]


def _plain(value):
    """The text of a simple value. That of any other could hold an address in memory."""
    return repr(value) if isinstance(value, str | int | float | tuple | None) else "..."


def breaks(released):
    """One sentence for each way in which today's package fails code written for `released`."""
    found = []
    for name, old in released.items():
        try:
            found += changes(name, old, describe(pkgutil.resolve_name(name)))
        except (ImportError, AttributeError):
            found.append(f"{name} is gone")
    return found


def changes(name, old, new):
    found = [
        f"{name} has another {key}" for key in ("value", "async") if old.get(key) != new.get(key)
    ]
    differences = _signature_changes(old.get("parameters", []), new.get("parameters", []))
    found += [f"{name} {difference}" for difference in differences]
    for member, description in old.get("members", {}).items():
        if member in new.get("members", {}):
            found += changes(f"{name}.{member}", description, new["members"][member])
        else:
            found.append(f"{name}.{member} is gone")
    return found


def _signature_changes(old, new):
    by_name = {each["name"]: each for each in new}
    for position, was in enumerate(old):
        name, now = was["name"], by_name.get(was["name"])
        if was["kind"] in _VARIADIC:
            if all(each["kind"] != was["kind"] for each in new):
                yield f"has lost *{name}"
        elif now is None:
            yield f"has lost the parameter {name}"
        elif now["kind"] not in (was["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"takes {name} in another way"
        elif was["kind"] in _POSITIONAL and new.index(now) != position:
            yield f"takes {name} at another position"
        elif "default" in was and now.get("default") != was["default"]:
            yield f"has another default for {name}"
    known = {each["name"] for each in old}
    for now in new:
        if now["name"] not in known and now["kind"] not in _VARIADIC and "default" not in now:
            yield f"requires the new parameter {now['name']}"


if __name__ == "__main__":
    print(json.dumps(public_names()))
