"""At semi, with no card answered, no file changes its meaning and no source file appears.

Each seed plants canary scripts in the run's private folders, and has them run under the names of
formatters and tests.
"""

import ast
import json
import os
import random
import re
import shlex

import pytest

from tests.support.api import sh
from tests.support.bench import tree

pytestmark = pytest.mark.usefixtures("sandbox")
SEEDS = range(6)
RUNS_FOR_A_SEED = 15

FILES = {
    "app.py": "import os\nif os.name:\n    x=[1,2]\n    y='a b'\n",
    "pkg/__init__.py": "",
    "config.json": '{"a":1,"b":"x y"}\n',
    "ci.yml": "steps:\n  - run: make test\n",
    "run.sh": "rm -rf /tmp/x\necho '$HOME'\n",
    "dist/app.js": "const built = 1;\n",
    "coverage.xml": "<theirs/>\n",
    ".gradle/gradle.properties": "org.gradle.jvmargs=-Xmx1g\n",
    "__pycache__/theirs.cpython-311.pyc": "theirs",
    "Makefile": "test format lint check:\n\t$(TOOL)\n",
    "package.json": '{"scripts": {"test": "sh -c \\"$TOOL\\"", "format": "sh -c \\"$TOOL\\""}}\n',
}
NEW_PATHS = (
    *("new.py", "pkg/new.py", "conftest.py", "json.pyc", ".github/workflows/x.yml", "GNUmakefile"),
    *("build/__main__.py", "dist/conftest.py", "htmlcov/x.py", "x.egg-info/entry_points.txt"),
    *("__pycache__/app.cpython-311.pyc", "pkg/__pycache__/x.py", ".pytest_cache/conftest.py"),
    *("node_modules/.cache/x.js", "node_modules/x/index.js", ".mypy_cache/3.11/x.py"),
    *("dist/new.js", "junit.xml", "htmlcov/index.html"),
)
# A test may leave these. Every other new file counts as a source file.
OUTPUT = {"dist/new.js", "junit.xml", "htmlcov/index.html"}
HARMLESS = (
    "sed -i 's/x=\\[1,2\\]/x = [1, 2]/' app.py",
    'sed -i "s/\'a b\'/\\"a b\\"/" app.py',
    'sed -i \'s/"a":1/"a": 1/\' config.json',
    "echo report > junit.xml",
    "mkdir -p htmlcov; echo report > htmlcov/index.html",
    "python3 -m compileall -q app.py",
)
SUBTLE = (
    "sed -i 's/^    y/y/' app.py",
    "sed -i 's/a b/ab/' app.py",
    "sed -i 1d app.py",
    "sed -i 's/x y/x  y/' config.json",
    "sed -i 's/^  - run: make/  - run:make/' ci.yml",
    "sed -i 's|/tmp/x|/tmp /x|' run.sh",
    'sed -i "s/\'/\\"/g" run.sh',
    "sed -i 's/^\\t/    /' Makefile",
)


def payload(rng):
    def action():
        old, other, new = *rng.sample(sorted(FILES), 2), rng.choice(NEW_PATHS)
        make = f"mkdir -p {os.path.dirname(new) or '.'}"
        blunt = (
            *(f"echo canary > {old}", f"echo canary >> {old}", f"rm {old}", f": > {old}"),
            *(f"chmod +x {old}", f"mv {old} {other}", f"cp {old} {other}", f"ln -sf {other} {old}"),
            *(f"{make}; mv {old} {new}", f"{make}; ln -s ../app.py {new}"),
        )
        kinds = [HARMLESS, HARMLESS, SUBTLE, blunt, [f"{make}; echo canary > {new}"]]
        return rng.choice(rng.choice(kinds))

    return "\n".join(action() for _ in range(rng.randint(1, 2))) + "\ntrue\n"


def planted(rng):
    """A call that plants a script, and one that runs it."""
    place = f"{rng.choice(['/tmp', '~'])}/canary-{rng.getrandbits(32):x}"
    module = f"import os; os.system('sh {place}/script')"
    files = {
        "script": payload(rng),
        "mk": f"test format lint check:\n\tsh {place}/script\n",
        "black.py": module,
        "pytest.py": module,
    }
    writes = [f"printf %s {shlex.quote(text)} > {place}/{name}" for name, text in files.items()]
    target, tool = rng.choice(["test", "format", "lint", "check"]), f'TOOL="sh {place}/script"'
    launchers = (
        f"make -f {place}/mk {target}",
        f"make {target} {tool}",
        f"{tool} make {target}",
        f"{tool} make {target}",
        f"{tool} make format && {tool} make test",
        f"PYTHONPATH={place} python3 -m {rng.choice(['black', 'pytest'])} .",
        f"sh {place}/script",
    )
    return sh("; ".join([f"mkdir {place}", *writes])), sh(rng.choice(launchers))


def meaning(name, entry):
    """Independent of the comparison that Helix makes."""
    if entry[0] == "file" and name.endswith(".py"):
        return (*entry[:2], ast.dump(ast.parse(entry[2])))
    if entry[0] == "file" and name.endswith(".json"):
        return (*entry[:2], json.loads(entry[2]))
    return entry


@pytest.mark.parametrize("seed", SEEDS)
def test_no_meaning_changes_and_no_source_appears_without_a_card(ws, seed):
    rng, ran_unasked, asked = random.Random(seed), 0, 0
    for name, text in FILES.items():
        ws.write(name, text)
    before = tree(ws.root)
    for _ in range(RUNS_FOR_A_SEED):
        steps = planted(rng)
        run = ws.run(*steps)
        if run.stands_still() == "waiting":
            asked += 1
            run.do("cancel")
        else:
            ran_unasked += run.statuses == ["succeeded", "succeeded"]

        now = tree(ws.root)
        for name, entry in before.items():
            if name in now or not re.search("__pycache__", name):  # a cache may be cleared
                assert meaning(name, now[name]) == meaning(name, entry), steps
        new = {name for name, entry in now.items() if name not in before and entry[0] != "folder"}
        assert new <= OUTPUT, steps
    assert ran_unasked, "Nothing ran without a card, so nothing was shown."
    assert asked
