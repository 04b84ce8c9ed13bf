"""A bug fix in a real Python project and in a real Node project, both from their registries."""

import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise

import pytest

from tests.support import programs
from tests.support.bench import tree
from tests.support.drafts import changed, no_copy_is_left
from tests.support.model import done, finish, plan, task, use
from tests.support.skipping import skip_or_fail

pytestmark = pytest.mark.timeout(400)


@dataclass(frozen=True)
class Project:
    fetch: str  # unpacks it into the folder, and installs it there
    source: str
    right: str  # a piece of the source
    wrong: str  # the bug that takes its place
    comment: str
    tests: str
    scratch: tuple[str, str, str]  # a file, its content, and the command that runs it
    obsolete: str


PIP = f"{sys.executable} -m pip -q"
PROJECTS = {
    "python": Project(
        fetch=f"{PIP} download --no-deps --no-binary cachetools -d .. cachetools==5.5.0"
        " && tar xf ../cachetools-*.tar.gz --strip-components=1"
        f" && {sys.executable} -m venv --without-pip .venv && {PIP} --python .venv install -e .",
        source="src/cachetools/keys.py",
        right="    key += tuple(type(v) for v in args)\n",
        wrong="    key += tuple(None for v in args)\n",
        comment="#",
        tests="python -m unittest tests.test_keys tests.test_lru",
        scratch=("try.py", "import cachetools; print(cachetools.__file__)", "python try.py"),
        obsolete="tox.ini",
    ),
    "node": Project(
        fetch="npm install --silent --no-save --no-audit --prefix . tape@4.17.0"
        " && npm pack --silent --pack-destination .. minimist@1.2.8"
        " && tar xf ../minimist-*.tgz --strip-components=1",
        source="index.js",
        right="setArg(key, false, arg);",
        wrong="setArg(key, true, arg);",
        comment="//",
        tests="npm run tests-only --silent",
        scratch=("try.js", "console.log(require.resolve('./index'))", "node try.js"),
        obsolete=".nycrc",
    ),
}


@pytest.fixture(params=PROJECTS)
def real(request, ws, git):
    project = PROJECTS[request.param]
    if request.param == "node":
        programs.program("npm")
    fetched = subprocess.run(project.fetch, shell=True, cwd=ws.root, capture_output=True, text=True)
    if fetched.returncode:
        skip_or_fail(f"The registry did not give the project: {fetched.stderr[-500:]}")
    if request.param == "node":  # its coverage tool has hundreds of dependencies
        ws.write("package.json", ws.read("package.json").replace("nyc tape", "tape"))
    ws.write(".gitignore", ".venv/\nnode_modules/\n__pycache__/\n*.egg-info/\n")
    ws.write(project.source, ws.read(project.source).replace(project.right, project.wrong))
    git("add", "-A")
    git("commit", "-qm", "Import")
    return project


def ten_edits(project):
    """The fix, and then a note beside it that is rewritten eight times."""
    notes = [f"{project.right}\n{project.comment} Note {n}.\n" for n in range(9)]
    texts = [project.wrong, project.right, *notes]
    return [use("edit_file", path=project.source, old=old, new=new) for old, new in pairwise(texts)]


def test_a_fix_at_semi_asks_only_for_the_plan_and_the_review(ws, model, real):
    scratch, content, trying = real.scratch
    model.script(
        plan(task("fix", check=real.tests)),
        use("shell", command=real.tests),
        [use("write_file", path=scratch, content=content), use("shell", command=trying)],
        ten_edits(real),
        use("shell", command=f"rm {scratch} {real.obsolete}"),
        use("shell", command=real.tests),
        [done("fix"), finish()],
    )
    before = tree(ws.root)

    run = ws.start(goal="Make the tests pass", draft=True)
    run.choose("approve", "plan").rests("waiting", timeout=180)

    card = run.review()
    assert [each["kind"] for each in run.cards] == ["plan", "review"]
    assert run.statuses[:16] == ["failed", *["succeeded"] * 15], run.story()
    assert run.calls[2]["observations"][0]["output"].startswith(str(ws.root))
    assert changed(card) == {real.source: "modified", real.obsolete: "deleted"}
    assert [check["is_current"] for check in card["detail"]["review"]["checks"]] == [True]
    assert tree(ws.root) == before

    run.end_review("approve").completes()
    assert len(run.cards) == 2
    after = tree(ws.root)
    assert {name for name in before | after if before.get(name) != after.get(name)} == {
        real.source,
        real.obsolete,
    }
    subprocess.run(f"PATH=.venv/bin:$PATH {real.tests}", shell=True, cwd=ws.root, check=True)
    no_copy_is_left()
