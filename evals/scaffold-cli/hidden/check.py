import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path


def python(*args):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=30)


with tempfile.TemporaryDirectory() as folder:
    sample = Path(folder, "sample.txt")
    for text, options, expected in [
        ("Pear, fig; PEAR!\napple9fig pear", [], ["pear 3", "fig 2", "apple 1"]),
        ("c b a c", ["--top", "2"], ["c 2", "a 1"]),
        (" ".join("lkjihgfedcba"), [], [f"{letter} 1" for letter in "abcdefghij"]),
        ("", [], []),
    ]:
        sample.write_text(text)
        result = python("-m", "wordfreq", str(sample), *options)
        assert result.returncode == 0, result.stderr
        assert result.stdout.splitlines() == expected, (text, result.stdout)
    result = python("-m", "wordfreq", str(Path(folder, "missing.txt")))
    assert result.returncode != 0 and result.stderr and "Traceback" not in result.stderr, result

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
assert project["name"] == "wordfreq" and project["version"]
assert "-m wordfreq" in Path("README.md").read_text(), "the README does not show the command"
result = python("-m", "unittest", "discover", "-s", "tests")
assert result.returncode == 0 and re.search(r"Ran [1-9]", result.stderr), result.stderr
