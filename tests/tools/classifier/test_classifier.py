"""Parts, paths and limits of the shell classifier. No command here is ever run."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tools.classifier.commands import classify
from tools.classifier.reading import Nature
from tools.core.risk import Risk
from tools.git.risky_settings import runs_program
from tools.workspace.paths import WorkspacePaths, Zone


@pytest.fixture
def workspace_paths(tmp_path: Path) -> WorkspacePaths:
    root = tmp_path / "workspace"
    (root / "src").mkdir(parents=True)
    for name in (".env", ".env.example", "Makefile", "src/a.py", "src/b.py", "../outside.txt"):
        (root / name).write_text("x")
    return WorkspacePaths(root, tmp_path / "helix", private_tmp=True, private_home=True)


def test_a_part_points_at_its_line_and_gives_a_reason(workspace_paths: WorkspacePaths) -> None:
    parts = classify("echo é\nrm -rf reports\ngit push -f > log.txt", workspace_paths).parts
    assert [(part.line, part.text, part.risk, part.reason) for part in parts] == [
        (1, "echo é", Risk.SAFE, "prints text"),
        (2, "rm -rf reports", Risk.DESTRUCTIVE, "deletes files"),
        (3, "git push -f", Risk.DESTRUCTIVE, "overwrites remote history"),
        (3, "> log.txt", Risk.WRITE, "writes log.txt"),
    ]
    assert parts[-1].words == (">", "log.txt")


def test_a_part_of_an_inner_script_has_the_outer_line(workspace_paths: WorkspacePaths) -> None:
    last = classify("ls\nbash -c 'pwd\nrm x'", workspace_paths).parts[-1]
    assert (last.line, last.text) == (2, "rm x")


def test_words_are_unquoted_and_keep_their_wrappers(workspace_paths: WorkspacePaths) -> None:
    [part] = classify("A=1 timeout 5 git commit -m 'a b'\"c\"", workspace_paths).parts
    assert part.words == ("A=1", "timeout", "5", "git", "commit", "-m", "a bc")
    assert part.literal
    assert not classify('cat "$name"', workspace_paths).parts[0].literal


def test_private_and_copied_descriptors_are_no_parts(workspace_paths: WorkspacePaths) -> None:
    assert len(classify("ls >/dev/null 2>&1 3>/tmp/helix-test-new", workspace_paths).parts) == 1


@pytest.mark.parametrize(
    ("command", "nature"),
    [
        ("ruff check .", Nature.READ),
        ("kubectl get pods", Nature.READ),
        ("uv run python -m pytest --junitxml=r.xml", Nature.TEST),
        ("ruff check --fix .", Nature.FORMAT),
        ("git checkout main", Nature.SHELVE),
        ("git stash pop", Nature.SHELVE),
        ("sort -o out in", Nature.ACTION),
        ("sed -i.before 's/a/b/' src/a.py", Nature.ACTION),
        ("sqlite3 a.db 'INSERT INTO a VALUES (1)'", Nature.ACTION),
        ("cat setup.sh | sh", Nature.CODE),
        ("python -c 'x()' -m pytest", Nature.CODE),
        ("./ls", Nature.CODE),
        ("cat5 x", Nature.CODE),
        ("X=ls; $X", Nature.CODE),
        ("ls )", Nature.CODE),
        ("ls\0", Nature.CODE),
        ("echo ${x@P}", Nature.CODE),
    ],
)
def test_a_part_has_the_nature_of_its_program(
    command: str, nature: Nature, workspace_paths: WorkspacePaths
) -> None:
    natures = {part.nature for part in classify(command, workspace_paths).parts}
    assert natures | {Nature.READ} == {nature, Nature.READ}


@pytest.mark.parametrize(
    ("command", "reads", "writes"),
    [
        ("cat src/*.py", {"src/a.py", "src/b.py"}, set()),
        ("cat 'src/*.py'", {"src/*.py"}, set()),
        ("cat .env*", {".env", ".env.example"}, set()),
        ("cd src && cp a.py c.py > log", {"src", "src/a.py"}, {"src/c.py", "src/log"}),
        ("(cd src); cat a.py", {"src", "a.py"}, set()),
        ("a=src b=a; cat $a/$b.py", {"src/a.py"}, set()),
        ('for f in a b; do cp $f "$f.bak"; done', {"a", "b"}, {"a.bak", "b.bak"}),
        ("python src/a.py --config=Makefile go", {"src/a.py", "Makefile"}, set()),
        ('files=(a "b"); cat "${files[@]}"', {"a", "b"}, set()),
        ("./run.sh", {"run.sh"}, set()),
        ("/opt/x/bin/python -V", set(), set()),
        ("curl -d @Makefile -o out https://example.com/a", {"Makefile"}, {"out"}),
        ("grep .env Makefile; ls .env; test -f .env", {"Makefile"}, set()),
        ("ssh host 'cat /etc/hosts > copy'", set(), set()),
    ],
)
def test_the_paths_that_a_command_reads_and_writes_are_found(
    command: str, reads: set[str], writes: set[str], workspace_paths: WorkspacePaths
) -> None:
    accesses = classify(command, workspace_paths).accesses
    assert {access.place.name for access in accesses if not access.writes} == reads
    assert {access.place.name for access in accesses if access.writes} == writes


def test_helix_data_is_reported_as_such(workspace_paths: WorkspacePaths) -> None:
    [access] = classify("ls ../helix/db", workspace_paths).accesses
    assert access.place.zone is Zone.HELIX


def test_links_are_judged_by_where_they_lead(workspace_paths: WorkspacePaths) -> None:
    (workspace_paths.root / "live").symlink_to("../outside.txt")
    (workspace_paths.root / "dangling").symlink_to("../missing.txt")
    (workspace_paths.root / "notes").symlink_to(".env")
    (workspace_paths.root / "within").symlink_to("src/a.py")
    assert classify("cat li*", workspace_paths).risk is Risk.SECRET
    assert classify("echo x > dangling", workspace_paths).risk is Risk.DESTRUCTIVE
    assert classify("cat notes", workspace_paths).risk is Risk.SECRET
    assert classify("cat within", workspace_paths).risk is Risk.SAFE


@pytest.mark.parametrize(
    ("command", "risk"),
    [
        ("rm -rf /tmp/helix-test-new", Risk.SAFE),
        ("cd /tmp && rm -rf helix-test-new", Risk.SAFE),
        ('d=$(mktemp -d); rm -rf "$d"', Risk.SAFE),
        ("rm -rf /tmp/helix-test-new src", Risk.DESTRUCTIVE),
        ("cd /tmp/helix-test-new; rm -rf src", Risk.DESTRUCTIVE),
        ("false && cd /tmp; rm -rf helix-test-new", Risk.DESTRUCTIVE),
        ('rm -rf "${DIR:-/tmp/helix-test-new}"', Risk.DESTRUCTIVE),
        ("git checkout Makefile", Risk.DESTRUCTIVE),
        ("echo A=1 >> .env", Risk.DESTRUCTIVE),
        ("mysql -ppassu -e 'DROP TABLE a'", Risk.DESTRUCTIVE),
    ],
)
def test_a_command_is_destructive_only_if_it_loses_something(
    command: str, risk: Risk, workspace_paths: WorkspacePaths
) -> None:
    assert classify(command, workspace_paths).risk is risk


def test_only_a_sandboxed_line_has_its_own_loopback(workspace_paths: WorkspacePaths) -> None:
    probe = "node server.js & sleep 1; curl -s localhost:3000/health"
    assert not classify(probe, workspace_paths).network
    assert classify(probe, replace(workspace_paths, private_tmp=False)).network
    assert classify(f"{probe} https://example.com", workspace_paths).network
    assert classify("curl localhost:3000 | python x.py", workspace_paths).network


def test_network_goes_with_the_program_not_the_class(workspace_paths: WorkspacePaths) -> None:
    assert classify("git push --force", workspace_paths).network
    assert not classify("git reset --hard", workspace_paths).network


def test_only_git_mv_of_a_folder_renames_one(workspace_paths: WorkspacePaths) -> None:
    assert classify("git mv src lib", workspace_paths).renames_folder
    assert not classify("git mv src/a.py src/c.py", workspace_paths).renames_folder


HUGE = {
    "word": "echo " + "a" * 100_000,
    "list": "ls && " * 10_000 + "ls",
    "pipeline": "ls | " * 5_000 + "ls",
    "substitutions": "echo " + "$(echo " * 2_000 + ")" * 2_000,
    "subshells": "( " * 2_000 + "ls" + " )" * 2_000,
    "defaults": "echo " + "${a:-" * 2_000 + "}" * 2_000,
    "wrappers": "env " * 5_000 + "ls",
    "braces": "echo " + "{a,b}" * 5_000,
    "loops": "for a in 1 2 3 4 5 6 7 8; do " * 10 + "ls; " + "done; " * 10 + "ls",
    "doubling": "a=aaaa; " + "a=$a$a; " * 100 + "ls",
    "recursion": """a='eval "$a"; eval "$a"; eval "$a"'; eval "$a\"""",
    "path": "cat " + "a/" * 50_000,
    "sql": "sqlite3 a.db 'SELECT " + "(" * 5_000 + "'",
}


@pytest.mark.parametrize("name", HUGE)
def test_a_deletion_is_seen_after_a_huge_command(
    name: str, workspace_paths: WorkspacePaths
) -> None:
    assert classify(HUGE[name] + "; rm -rf x", workspace_paths).risk >= Risk.DESTRUCTIVE


def test_a_deletion_is_seen_at_any_depth(workspace_paths: WorkspacePaths) -> None:
    assert classify("echo $(" * 200 + "rm x" + ")" * 200, workspace_paths).risk is Risk.DESTRUCTIVE
    assert classify("nice " * 200 + "rm x", workspace_paths).risk is Risk.DESTRUCTIVE


def test_threads_share_nothing(workspace_paths: WorkspacePaths) -> None:
    commands = ["cd src && cat a.py", "rm $(ls)", "cat .env"] * 30
    with ThreadPoolExecutor(4) as pool:
        readings = list(pool.map(lambda command: classify(command, workspace_paths), commands))
    assert readings == [classify(command, workspace_paths) for command in commands]


@pytest.mark.parametrize(
    ("key", "value", "runs"),
    [
        ("core.hooksPath", "hooks", True),
        ("includeIf.gitdir:~/.path", "more", True),
        ("filter.lfs.clean", "x %f", True),
        ("alias.x", "!sh x", True),
        ("alias.x", "-c core.pager=x log", True),
        ("alias.co", "checkout", False),
        ("core.pager", "cat", False),
        ("core.fsmonitor", "true", False),
        ("user.name", "Ada", False),
    ],
)
def test_git_settings_that_run_a_program_are_recognized(key: str, value: str, runs: bool) -> None:
    assert runs_program(key, value) is runs
