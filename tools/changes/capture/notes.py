"""Large notes in a run's scratch folder, where no command can write.

They are not JSON, which is several times slower for the numbers of 100,000 files.
"""

import marshal
from pathlib import Path
from typing import Any

from tools.core.tree import replace_file

_FORMAT = 2  # later ones spend time on finding repeated values


def write_note(path: Path, value: Any) -> None:
    replace_file(path, marshal.dumps(value, _FORMAT))


def read_note(path: Path) -> Any:
    """Raises FileNotFoundError, or ValueError if a power cut has damaged the note."""
    try:
        return marshal.loads(path.read_bytes())
    except (EOFError, TypeError) as error:
        raise ValueError(f"The note {path.name} is damaged.") from error
