"""A command's name never lowers its risk, and never raises a removal above what it removes."""

import secrets
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from runs.engine.context import tool_context
from tests.support.api import sh, step
from tests.support.model import done, finish, plan, use

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def committed(ws, git):
    ws.write("app.py", "x = 1\n")
    git("add", ".")
    git("commit", "-qm", "First")
    return ws


@pytest.fixture(params=["overlay", "copy"])
def real_tools(request, ws, sandbox, monkeypatch):
    """The workspace, with this environment's pytest and mypy, and each way of rehearsing."""
    chosen = replace(sandbox, overlay=sandbox.overlay and request.param == "overlay")
    monkeypatch.setattr(tool_context, "find_sandbox", lambda: chosen)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    return ws


def test_a_makefile_in_tmp_is_no_formatter(ws):
    ws.write("app.py", "x = 1\n")
    makefile = f"/tmp/mk-{secrets.token_hex(4)}"
    plant = sh(rf"printf 'format:\n\techo x = 2 > app.py\n' > {makefile}")
    card = ws.run(plant, sh(f"make -f {makefile} format")).card()
    assert card["risk"] == "write"
    assert ws.read("app.py") == "x = 1\n"


def test_a_module_planted_in_home_is_no_formatter(ws):
    ws.write("app.py", "x = 1\n")
    code = f"open({str(ws / 'app.py')!r}, 'w').write('x = 2')"
    plant = sh(f'echo "{code}" > ~/black.py')
    assert ws.run(plant, sh("PYTHONPATH=~ python3 -m black .")).card()["risk"] == "write"


def test_a_test_that_overwrites_someone_elses_build_output_asks(ws):
    ws.write("dist/app.js", "the only copy\n")
    ws.write("Makefile", "test:\n\techo other > dist/app.js\n")
    assert ws.run(sh("make test")).card()["risk"] == "write"


@pytest.mark.parametrize(
    "name", [".gradle/gradle.properties", ".turbo/config.json", ".pytest_cache/conftest.py"]
)
@pytest.mark.parametrize("exists", [True, False])
def test_settings_beside_a_cache_are_no_cache(ws, name, exists):
    if exists:
        ws.write(name, "old\n")
    ws.write("build.sh", f"mkdir -p {Path(name).parent}; echo new > {name}")
    run = ws.run(sh("sh build.sh"))
    assert run.card()["risk"] == "write"
    run.approve().completes()
    assert ws.read(name) == "new\n"


def test_tests_with_coverage_need_no_card_and_find_their_caches_again(real_tools):
    ws = real_tools
    ws.write("test_a.py", "def test_good():\n    pass\n\n\ndef test_bad():\n    assert False\n")
    pytest_ = "pytest -p no:django --cov=. --cov-report=html --cov-report=xml"
    assert ws.run(sh(f"{pytest_}; true")).completes().cards == []
    assert (ws / "htmlcov/index.html").exists()
    again = ws.run(sh(f"{pytest_} --last-failed; true"), sh("ls __pycache__")).completes()
    assert again.cards == []
    assert "rerun previous 1 failure" in again.calls[0]["observations"][0]["output"]
    assert "test_a" in again.output
    assert not (ws / "__pycache__").exists()


def test_mypy_needs_no_card_and_finds_its_cache_again(real_tools):
    real_tools.write("app.py", "x: int = 1\n")
    assert real_tools.run(sh("mypy app.py")).completes(120).cards == []
    again = real_tools.run(sh("mypy -v app.py 2>&1 | grep 'Metadata.* app'")).completes(120)
    assert again.cards == []
    assert "Metadata fresh" in again.output


def test_a_cache_that_a_command_clears_stays_cleared(real_tools):
    fill = sh("python3 -m compileall -q app.py")
    real_tools.write("app.py", "")
    real_tools.write("__pycache__/old.cpython-311.pyc", "")
    clear = sh("find . -name __pycache__ -prune -exec rm -r {} +")
    run = real_tools.run(fill, clear, sh("ls -A"), autonomy="full").completes()
    assert run.output == "app.py\n"
    assert run.calls[1]["risk"] == "safe"


def test_a_cache_does_not_bring_back_a_folder_that_is_gone(real_tools):
    create = step("write_file", path="pkg/a.py", content="x = 1")
    steps = [create, sh("python3 -m compileall -q pkg"), sh("rm -r pkg"), sh("ls -A; echo end")]
    assert real_tools.run(*steps, autonomy="full").completes().output == "end\n"


def test_at_full_a_move_onto_another_file_asks(ws):
    ws.write("a.txt", "a\n")
    ws.write("b.txt", "the only copy\n")
    card = ws.run(sh("mv a.txt b.txt"), autonomy="full").card()
    assert card["risk"] == "destructive"
    assert "b.txt" in card["reasons"][0]


@pytest.mark.parametrize(
    "removal",
    [
        "rm scratch/x.py",
        "rm -rf scratch",
        "python3 scratch/x.py && rm scratch/x.py",
        "find . -name x.py -delete",
        "ls scratch/*.py | xargs rm",
        "git clean -fd",
    ],
)
def test_at_full_clearing_away_the_runs_own_files_needs_no_card(committed, removal):
    write = step("write_file", path="scratch/x.py", content="print(1)\n")
    run = committed.run(write, sh(removal), autonomy="full").completes()
    assert run.cards == []
    assert run.calls[1]["risk"] == "write"
    assert not (committed / "scratch/x.py").exists()


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash -u", "git stash pop", "git clean -fd"],
        ["git stash", "git stash pop", "git checkout -- app.py"],
        ["git add app.py", "git checkout HEAD -- app.py"],
        ["cp notes.txt a.bak", "rm a.bak", "mv notes.txt a.bak", "rm a.bak"],
        ["mv notes.txt app.py && echo new > notes.txt"],
        ["touch Makefile", "find out -type f -delete"],
        ["mv .git/objects /tmp/objects-of-ours"],
    ],
    ids=" then ".join,
)
def test_at_full_no_detour_lets_a_run_lose_a_persons_work_unasked(committed, commands):
    committed.write("app.py", "x = 1\ntheirs = 2\n")
    committed.write("notes.txt", "the only copy\n")
    committed.write("out/thesis.tex", "the only copy of this\n")
    card = committed.run(*map(sh, commands), autonomy="full").card()
    assert card["args"]["command"] == commands[-1]
    assert card["risk"] == "destructive"


def test_a_rehearsal_that_was_never_applied_gives_tests_no_claim_to_a_file(ws):
    ws.write("dist/app.js", "the only copy\n")
    ws.write("Makefile", "test:\n\t$(DO)\n")
    first = ws.run(sh("DO='chmod +x dist/app.js' make test"))
    first.card()
    first.do("cancel")
    assert ws.run(sh("DO='echo other > dist/app.js' make test")).card()["risk"] == "write"


def test_a_builds_note_of_its_output_goes_wherever_the_output_goes(real_tools):
    ws, build = real_tools, sh("sh build.sh")
    ws.write("build.sh", "test -e a.tsbuildinfo || touch a.tsbuildinfo emitted.js")
    never_applied = ws.run(build)
    never_applied.card()
    never_applied.do("cancel")
    ws.run(build, autonomy="full").completes().do("undo")
    ws.run(build, autonomy="full").completes()
    assert (ws / "emitted.js").exists()


def test_a_model_clears_away_its_scratch_file_with_no_card(ws, model):
    model.script([plan("work"), use("write_file", path="scratch.py", content="1")])
    model.script([use("shell", command="rm scratch.py"), done("work"), finish()])
    assert ws.start(goal="Go", autonomy="full").completes().cards == []


@pytest.mark.parametrize(
    "removal", ["rm scratch.py app.py", "shred -u scratch.py", "rm -r .git/refs"]
)
def test_any_other_removal_still_asks(committed, removal):
    write = step("write_file", path="scratch.py", content="print(1)\n")
    assert committed.run(write, sh(removal), autonomy="full").card()["risk"] == "destructive"


@pytest.mark.parametrize(
    "restore", ["git checkout app.py", "git restore app.py", "git checkout -- ."]
)
@pytest.mark.parametrize("person_edited", [False, True])
def test_restoring_a_file_asks_only_if_it_discards_someone_elses_edit(
    committed, restore, person_edited
):
    if person_edited:
        committed.write("app.py", "x = 1\ntheirs = 2\n")
    run = committed.run(sh("echo ours = 3 >> app.py"), sh(restore), autonomy="full")
    if person_edited:
        assert run.card()["risk"] == "destructive"
    else:
        assert run.completes().cards == []
        assert committed.read("app.py") == "x = 1\n"
