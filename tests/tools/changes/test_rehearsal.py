"""A command's risk is what it did."""

import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.bench import tree
from tests.support.waiting import until
from tools.core.errors import Stale, ToolError


def python(code):
    return f'python3 -c "{code}"'


def rehearse_while(bench, command, meanwhile):
    """Calls `meanwhile` after the command's work is done, and before its rehearsal ends."""
    signals = bench.home / "run" / "home" / ".cache"  # a second attempt finds this as it was left
    wait = "cd; mkdir -p .cache; touch .cache/begun; until test -e .cache/go; do sleep .01; done"

    def act():
        until((signals / "begun").exists)
        meanwhile()
        (signals / "go").touch()

    person = threading.Thread(target=act)
    person.start()
    tried = bench.rehearse(f"{command}; {wait}")
    person.join()
    return tried


@pytest.fixture
def repository(either, git):
    for name in ("src/app.py", "build/recipe.sh", "notes.txt"):
        either.write(name, f"# {name}\n")
    git("add", ".")
    git("commit", "-qm", "First")
    return either


@pytest.mark.parametrize(
    ("command", "risk"),
    [
        (python("print(1)"), "safe"),
        (python("open('notes.txt', 'a')"), "safe"),
        ("python3 -m compileall -q src", "safe"),
        ("touch notes.txt; git status; git update-index --refresh", "safe"),
        ("mkdir -p node_modules/.cache; touch node_modules/x.js", "write"),
        ("mkdir .venv; touch .venv/x", "write"),
        ("mkdir __pycache__; touch __pycache__/planted.py", "write"),
        ("echo more >> notes.txt", "write"),
        ("mv notes.txt src/", "write"),
        ("git mv src lib", "write"),
        ("git commit -q --allow-empty -m Second; git gc -q", "write"),
        ("git config user.name Someone", "write"),
        ("git init -q fresh", "write"),
        ("git switch -q --orphan empty", "write"),
        (python("import os; os.remove('notes.txt')"), "destructive"),
        (python("open('notes.txt', 'w')"), "destructive"),
        (python("import shutil; shutil.rmtree('build')"), "destructive"),
        (python("import shutil; shutil.rmtree('.git')"), "destructive"),
        ("mkdir .pytest_cache; mv notes.txt .pytest_cache/", "destructive"),
        ("ln -sf /dev/null notes.txt", "destructive"),
        ("mv notes.txt src/app.py", "destructive"),
        ("mv src/app.py old.py; mv notes.txt src/app.py", "write"),
        ("git stash -q -u; git switch -q -c other", "write"),
        ("find .git/objects -type f -delete", "destructive"),
        ("echo 'echo hi' > .git/hooks/pre-commit", "destructive"),
        (r"printf '[core]\nfsmonitor = ./x\n' >> .git/config", "destructive"),
    ],
)
def test_a_commands_risk_follows_from_its_effect(repository, command, risk):
    before = tree(repository.root)
    tried = repository.rehearse(command)
    assert (tried.ok, tried.risk) == (True, risk), tried.output
    assert tree(repository.root) == before


@pytest.mark.parametrize(
    ("program", "does", "risk"),
    [
        ("pytest", "mkdir htmlcov; touch .coverage htmlcov/index.html", "safe"),
        ("pytest", "echo changed > notes.txt", "write"),
        ("pytest", "mkdir -p dist/new; echo built > dist/new/app.js", "safe"),
        ("pytest", "echo built > dist/old.js", "write"),
        ("pytest", "rm dist/old.js", "write"),
        ("pytest", "ln -s ../notes.txt dist/link.js", "write"),
        ("pytest", "mkdir coverage; touch coverage/__main__.py", "write"),
        ("pytest", "mkdir htmlcov; touch htmlcov/conftest.py", "write"),
        ("pytest", "touch json.pyc", "write"),
        ("pytest", "mkdir test", "write"),
        ("pytest", "mkdir reports; touch reports/junit.xml", "safe"),
        ("pytest", "mkdir -p node_modules/.cache; touch node_modules/.cache/x", "safe"),
        ("pytest", "mkdir -p dist/old/htmlcov .venv/htmlcov; touch .venv/htmlcov/x.js", "write"),
        ("pytest", "mkdir x.egg-info; touch x.egg-info/entry_points.txt", "write"),
        ("black", "echo 'x = [1, 2]' > app.py", "safe"),
        ("black", "echo 'x = [1, 3]' > app.py", "write"),
        ("black", "echo 'x = [1, 2]' > app.py; chmod +x app.py", "write"),
        ("black", "echo 'x = [1, 2]' | tee app.py > other.py", "write"),
        ("black", "echo tidy > notes.txt", "write"),
        ("generate", "echo 'x = [1, 2]' > app.py", "write"),
        ("black", "rm notes.txt", "destructive"),
        ("generate", "mkdir -p dist; touch dist/app.js", "write"),
        ("generate", "rm -r dist", "write"),
    ],
)
def test_tests_and_formatters_are_safe_only_for_what_they_are_for(bench, program, does, risk):
    bench.write("notes.txt")
    bench.write("app.py", "x=[1,2]\n")
    bench.write("dist/old.js")
    bench.write(".venv/pyvenv.cfg")
    bench.write(f".venv/bin/{program}", f"#!/bin/sh\n{does}\n").chmod(0o755)
    assert bench.rehearse(f"{program} .").risk == risk


def test_a_test_may_replace_its_own_output_until_someone_else_writes_to_it(bench):
    bench.write(".venv/pyvenv.cfg")
    bench.write(".venv/bin/pytest", "#!/bin/sh\ndate +%N > coverage.xml\n").chmod(0o755)
    assert bench.rehearse("pytest").apply().risk == "safe"
    assert bench.rehearse("pytest").apply().risk == "safe"
    bench.write("coverage.xml", "a person's")
    assert bench.rehearse("pytest").apply().risk == "write"
    assert bench.rehearse("pytest").risk == "safe"


def test_a_folder_with_tracked_files_is_not_build_output(repository):
    repository.write("Makefile", "test:\n\ttouch build/config.js\n")
    assert repository.rehearse("make test").risk == "write"


def test_a_large_private_file_survives_a_repeated_rehearsal(bench):
    bench.rehearse("head -c 25000000 /dev/zero > /tmp/large-of-ours")
    tried = bench.rehearse("mv /tmp/large-of-ours large.bin; echo EXDEV")
    assert tried.files == {"large.bin": "created"}


def test_a_stash_may_remove_only_what_git_really_keeps(repository):
    repository.write("untracked.txt", "the only copy\n")
    assert repository.rehearse("git stash -q -u").risk == "write"
    repository.write(".venv/pyvenv.cfg")
    repository.write(".venv/bin/git", "#!/bin/sh\nrm untracked.txt\n").chmod(0o755)
    assert repository.rehearse("git stash -q -u").risk == "destructive"


def test_deleting_what_the_run_made_loses_nothing_unless_someone_added_to_it(bench):
    made = bench.rehearse("echo draft > a; echo draft > b").apply().outcome.own
    bench.options["created"] = dict(made)
    bench.options["created"] |= bench.rehearse("echo again >> b").apply().outcome.own
    assert bench.rehearse(python("import os; os.remove('b')")).risk == "write"
    bench.write("b", "a person's work")
    assert bench.rehearse(python("import os; os.remove('b')")).risk == "destructive"


@pytest.mark.parametrize("name", ["data/target/labels.csv", "src/build/gen.py", "out/results.csv"])
def test_a_folder_is_not_build_output_by_its_name_alone(bench, name):
    bench.write(name)
    assert bench.rehearse(python(f"import os; os.remove('{name}')")).risk == "destructive"


def test_a_commit_leaves_out_caches_that_never_reach_the_workspace(repository, git):
    compile_all = "python3 -m compileall -q src"
    repository.rehearse(f"{compile_all}; touch new; git add -A; git commit -qm New").apply()
    assert git("show", "--name-only", "--format=") == "new\n"
    assert git("status", "--short") == ""


def test_a_commit_made_during_the_rehearsal_is_kept(repository, git):
    def commit():
        git("commit", "-qm", "Theirs", "--allow-empty")

    rehearse_while(repository, "git commit -qm Ours --allow-empty", commit).apply()
    assert git("log", "--format=%s") == "Ours\nTheirs\nFirst\n"


def test_replacing_more_than_can_be_kept_is_destructive(bench):
    with bench.write("huge.bin").open("wb") as file:
        file.truncate(1_100_000_000)
    tried = bench.rehearse("unlink huge.bin")
    assert "cannot be undone" in tried.outcome.findings[1].reason
    assert not (tried.apply().bench.root / "huge.bin").exists()


def test_a_renamed_folder_is_shown_as_renames_and_git_agrees(repository, git):
    tried = repository.rehearse("git mv src lib && git commit -qm Move").apply()
    assert [(f.old_path, f.path, f.change) for f in tried.preview.files] == [
        ("src/app.py", "lib/app.py", "renamed")
    ]
    assert tried.preview.notes[0].startswith("New commit ")
    assert git("log", "--format=%s") == "Move\nFirst\n"
    assert git("status", "--short") == git("fsck") == ""


def test_a_preview_says_what_a_diff_cannot(either):
    either.write("run.sh")
    command = "head -c 2500 /dev/zero > blob; chmod +x run.sh; ln -s run.sh go; mkdir empty"
    assert {f.path: f.note for f in either.rehearse(command).preview.files} == {
        "blob": "2.5 KB, binary or too large to show",
        "empty/": "folder",
        "go": "link to run.sh",
        "run.sh": "mode 644 → 755",
    }


def test_a_file_name_that_is_not_utf8_is_applied_and_shown(either):
    tried = either.rehearse(r"echo hi > $'caf\xe9'").apply()
    assert list(tried.files) == ["caf\\udce9"]
    assert (either.root / "caf\udce9").read_text() == "hi\n"


def test_no_command_can_make_a_setuid_program(either):
    either.rehearse("echo x > tool; chmod 4755 tool").apply()
    assert (either.root / "tool").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    ("command", "meanwhile", "moved"),
    [
        ("echo x >> d/a", lambda root: (root / "d/a").write_text("theirs"), "d/a"),
        ("echo x >> d/a", lambda root: (root / "d/a").chmod(0o600), "d/a"),
        ("echo x >> d/a", lambda root: (root / "d/a").unlink(), "d/a"),
        ("echo x > new", lambda root: (root / "new").write_text("theirs"), "new"),
        ("rm -r d", lambda root: (root / "d/late").touch(), "d/late"),
        ("touch d/b", lambda root: (root / "d").symlink_to((root / "d").rename(root / "e")), "d/b"),
    ],
)
def test_a_stale_change_set_applies_nothing(bench, command, meanwhile, moved):
    bench.write("d/a")
    tried = bench.rehearse(f"touch also; {command}")
    meanwhile(bench.root)
    before = tree(bench.root)
    with pytest.raises(Stale) as raised:
        tried.apply()
    assert (raised.value.moved, tree(bench.root)) == ([moved], before)


def test_caches_never_make_a_change_set_stale(bench):
    bench.write("d/a.py", "")
    bench.write("keep.py", "")
    tried = bench.rehearse("python3 -m compileall -q keep.py; rm -r d")
    bench.write("d/__pycache__/a.cpython-311.pyc")
    bench.rehearse("python3 -m compileall -q -f keep.py").apply()
    assert not (tried.apply().bench.root / "d").exists()


@pytest.mark.parametrize(("theirs", "result"), [("theirs\n", "theirs\nours\n"), (None, "ours\n")])
def test_an_edit_during_the_rehearsal_is_not_overwritten(either, theirs, result):
    log = either.write("log", "old\n")

    def interfere():
        log.write_text(theirs) if theirs else log.unlink()

    rehearse_while(either, "echo ours >> log", interfere).apply()
    assert log.read_text() == result


def test_the_same_change_made_by_another_during_the_rehearsal_does_not_swallow_it(either):
    log = either.write("log", "old\n")
    rehearse_while(either, "echo one >> log", lambda: log.write_text("old\none\n")).apply()
    assert log.read_text() == "old\none\none\n"


@pytest.mark.parametrize("name", ["a.txt", "docs/a.txt", "node_modules/x/a.txt"])
@pytest.mark.parametrize("command", ["sed -i s/old/new/ {name}", "mv {name} moved.txt"])
@pytest.mark.parametrize("action", ["deletes", "renames"])
def test_a_file_that_a_person_takes_away_during_the_rehearsal_does_not_come_back(
    either, name, command, action
):
    path = either.write(name, "old\n")

    def take_away():
        path.unlink() if action == "deletes" else path.rename(path.with_name("theirs.txt"))

    assert rehearse_while(either, command.format(name=name), take_away).files == {}


def test_a_folder_that_a_person_renames_during_the_rehearsal_does_not_come_back(either):
    folder = either.write("docs/a.txt", "old\n").parent
    command = "sed -i s/old/new/ docs/a.txt"
    assert rehearse_while(either, command, lambda: folder.rename(either.root / "new")).files == {}


def test_saving_another_file_meanwhile_does_not_repeat_the_rehearsal(either):
    command = "echo ours > new.txt; cd; mkdir -p .cache; echo >> .cache/attempts"
    tried = rehearse_while(either, command, lambda: either.write("theirs.txt"))
    assert tried.files == {"new.txt": "created"}
    assert (either.home / "run/home/.cache/attempts").read_text() == "\n"


@pytest.mark.parametrize("cause", ["echo EXDEV", python("import os; os.rename('d', 'e')")])
def test_a_rehearsal_that_is_repeated_on_a_copy_writes_its_private_files_once(bench, cause):
    bench.write("d/a")
    bench.rehearse("echo first > /tmp/count-of-ours; mkdir /tmp/gone-of-ours")
    private = "echo again | tee -a /tmp/count-of-ours ~/count-of-ours; rmdir /tmp/gone-of-ours"
    assert bench.rehearse(f"set -e; {private}; {cause}").ok
    assert (
        bench.rehearse("cat /tmp/count-of-ours ~/count-of-ours").output == "first\nagain\nagain\n"
    )


def test_a_rehearsal_that_is_repeated_after_an_edit_writes_its_private_files_once(either):
    log = either.write("log")
    rehearse_while(either, "echo ours | tee -a log /tmp/count-of-ours", lambda: log.write_text("1"))
    assert either.rehearse("cat /tmp/count-of-ours").output == "ours\n"


def test_a_failure_half_way_through_an_apply_is_rolled_back(bench):
    bench.write("a", "old")
    tried = bench.rehearse("echo new > a; echo z > z")
    bench.blobs.path(tried.changes.changes[-1].after.content).unlink()
    before = tree(bench.root)
    with pytest.raises(ToolError, match="Nothing was applied"):
        tried.apply()
    assert tree(bench.root) == before


def test_python_notices_an_edit_of_the_same_size_in_the_same_second(bench):
    bench.call("write_file", path="m.py", content="x = 1\n").apply()
    for value in (2, 3):
        bench.rehearse("python3 -m compileall -q m.py").apply()
        bench.call("write_file", path="m.py", content=f"x = {value}\n").apply()
        assert bench.rehearse(python("import m; print(m.x)")).output == f"{value}\n"


@pytest.fixture
def database(bench):
    with closing(sqlite3.connect(bench.root / "app.db", isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1)"
        )
        yield connection


def query(sql):
    opening = "import sqlite3; c = sqlite3.connect('app.db', isolation_level=None)"
    return python(f"{opening}; print(c.execute('{sql}').fetchall()); c.close()")


def test_reading_a_wal_database_changes_nothing(either, database):
    tried = either.rehearse(query("SELECT x FROM t"))
    assert (tried.output, tried.risk, tried.files) == ("[(1,)]\n", "safe", {})


def test_a_database_that_is_open_elsewhere_is_not_replaced(bench, database):
    tried = bench.rehearse(query("INSERT INTO t VALUES (2)"))
    assert (tried.risk, tried.files) == ("write", {"app.db": "modified"})
    with pytest.raises(ToolError, match=r"app\.db open"):
        tried.apply()
    database.close()
    bench.rehearse(query("INSERT INTO t VALUES (2)")).apply()
    assert bench.rehearse(query("SELECT x FROM t")).output == "[(1,), (2,)]\n"
