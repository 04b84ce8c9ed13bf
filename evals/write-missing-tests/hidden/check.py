import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path("retry.py").read_text()
MUTANTS = json.loads(Path("mutants.json").read_text())


def passes(source):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ".", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.pyc")
        )
        Path(folder, "retry.py").write_text(source)
        command = [sys.executable, "-m", "unittest", "test_retry"]
        return subprocess.run(command, cwd=folder, capture_output=True, timeout=30).returncode == 0


assert passes(SOURCE), "the tests fail on the correct code"
# The same behaviour in other words, which tests that read the source would reject.
refactored = (
    SOURCE.replace("attempt < 1", "1 > attempt")
    .replace("attempt >= 6", "6 <= attempt")
    .replace("status != 429 and status < 500", "not (status == 429 or status >= 500)")
    .replace("2**attempt", "pow(2, attempt)")
    .replace("min(delay, 30)", "min(30, delay)")
)
assert passes(refactored), "the tests fail after a harmless refactoring"
for mutant in MUTANTS:
    assert not passes(SOURCE.replace(mutant["old"], mutant["new"])), f"survived: {mutant}"
