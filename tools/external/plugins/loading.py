"""Finding plug-ins, and importing one."""

import hashlib
import sys
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType

GROUP = "helix.plugins"


def sources(folder: Path) -> list[str]:
    """The plug-ins: module names from entry points, and the paths of the files in `folder`."""
    files = sorted(str(path) for path in folder.glob("[!_.]*.py"))
    return [*sorted({point.module for point in metadata.entry_points(group=GROUP)}), *files]


@cache
def load(source: str) -> ModuleType:
    if not source.startswith("/"):
        return import_module(source)
    name = f"helix_plugin_{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:12]}"
    spec = util.spec_from_file_location(name, source)
    assert spec
    assert spec.loader
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
