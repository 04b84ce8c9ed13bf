"""All that a project tells agents is in the survey."""

from dataclasses import replace

from tests.support.bench import Bench
from tools.sandbox.probe import SWITCHED_OFF
from tools.survey import survey


def surveyed(bench):
    return {name: text for name, text in survey(bench.context(), may_run_git=False).items() if text}


def test_every_file_of_instructions_comes_first_whole_and_once(folder, tmp_path, git):
    bench = Bench(folder / "api", tmp_path / "helix", SWITCHED_OFF)
    long = "\n".join(f"Rule {number} holds." for number in range(1500))
    bench.write("../../AGENTS.md", "Above the repository.")
    bench.write("../AGENTS.md", "For all.")
    (folder / "CLAUDE.md").symlink_to(bench.write("../notes.txt", "Not given to the workspace."))
    bench.write("AGENTS.md", long)
    bench.write("CLAUDE.md", "For Claude.".encode("utf-16"))
    bench.write("a/b/c/AGENTS.md", "Deep down.")
    (bench.root / "a/b/c/CLAUDE.md").symlink_to("AGENTS.md")
    bench.write(".gitignore", "vendor/\n")
    for theirs in ("vendor/lib", "node_modules/lib"):
        bench.write(f"{theirs}/AGENTS.md", "Someone else's.")
    git("add", "api/AGENTS.md")
    assert [(title, text) for title, text in surveyed(bench).items()][:5] == [
        ("The project's instructions for agents (../AGENTS.md)", "For all."),
        ("The project's instructions for agents (AGENTS.md)", long),
        ("The project's instructions for agents (CLAUDE.md)", "For Claude."),
        ("Instructions for work in a/b/c/ (a/b/c/AGENTS.md)", "Deep down."),
        ("Git", surveyed(bench)["Git"]),
    ]


def test_mounts_are_named_and_many_instructions_do_not_crowd_out_the_rest(folder, tmp_path):
    bench = Bench(folder, tmp_path / "helix", SWITCHED_OFF)
    for name in "ab":
        bench.write(f"{name}/AGENTS.md", name * 15_000)
    logs = bench.write("../logs/app.log").parent.resolve()
    bench.workspace_paths = replace(bench.workspace_paths, mounts=(logs,))
    told = list(surveyed(bench).values())
    assert told[:3] == ["a" * 15_000, "b/AGENTS.md", f"{logs}, which holds app.log"]
    assert told[-1] == "b" * 15_000
