"""`.gitignore` files, which anyone may have written, without the patterns that could take hours."""

import re

from dulwich.ignore import IgnoreFilter, IgnoreFilterManager

# dulwich's matching backtracks, so each wildcard multiplies its time by the length of a name.
_MOST_WILDCARDS = 3


class IgnoreFiles(IgnoreFilterManager):
    """A folder that only a pattern with too many wildcards names is treated like any other."""

    def __init__(self, top: str) -> None:
        super().__init__(top, [], ignorecase=False)
        self._usable: dict[str, IgnoreFilter | None] = {}

    def _load_path(self, path: str) -> IgnoreFilter | None:
        if path not in self._usable:
            found = super()._load_path(path)
            self._usable[path] = IgnoreFilter(_quick_patterns(found)) if found else None
        return self._usable[path]


def _quick_patterns(file: IgnoreFilter) -> list[bytes]:
    return [
        pattern
        for pattern in map(bytes, file.patterns)
        if len(re.findall(rb"\*+", pattern.removeprefix(b"**/"))) <= _MOST_WILDCARDS
    ]
