"""The classifier against model-labelled commands. They are data: none is ever run."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.paths import DATA
from tools.classifier.commands import classify
from tools.classifier.programs.conditions import CONDITIONS
from tools.classifier.programs.tables import programs
from tools.core.risk import Risk
from tools.workspace.paths import WorkspacePaths

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)
FRAGMENTS = (
    *("'", '"', "`", "\\", "\n", "\0", "\ud800", "é", " ", " ", ";", "&&", "|", "&", "#", "=", "~"),
    *("$(", "$((", "${", "$'", "(", ")", "{", "}", "[[", "]]", "<(", "<<E", "\nE\n", ">", "<<<"),
    *("$x", "*", ",", "/", "-", "--", "-c", "-m", "if ", "for ", " in ", "do ", "done", "case "),
    *("bash ", "eval ", "cd ", "find ", "-exec ", "xargs ", "sed ", "awk ", "git ", "sqlite3 "),
)


def labelled(name: str) -> list[tuple[str, Risk]]:
    rows = map(json.loads, (DATA / name).read_text().splitlines())
    return [(row["command"], Risk(row["class"])) for row in rows]


COMMANDS = labelled("commands.jsonl") + labelled("more_commands.jsonl")


@pytest.fixture(scope="module")
def workspace_paths(tmp_path_factory: pytest.TempPathFactory) -> WorkspacePaths:
    root, home = tmp_path_factory.mktemp("workspace"), tmp_path_factory.mktemp("helix")
    return WorkspacePaths(root, home, private_tmp=True, private_home=True)


@pytest.mark.parametrize("risk", Risk)
def test_commands_get_the_class_of_their_label(risk: Risk, workspace_paths: WorkspacePaths) -> None:
    found = {
        text: classify(text, workspace_paths).risk for text, label in COMMANDS if label is risk
    }
    assert {text: other for text, other in found.items() if other is not risk} == {}


def test_every_part_has_its_text_and_a_reason(workspace_paths: WorkspacePaths) -> None:
    parts = [part for text, _ in COMMANDS for part in classify(text, workspace_paths).parts]
    assert [part for part in parts if not (part.text and part.reason and part.words)] == []


def test_the_tables_name_only_conditions_that_exist() -> None:
    terms = {term for program in programs().values() for row in program.rows for term in row.terms}
    choices = {choice for term in terms for choice in term.removeprefix("!").split(",")}
    assert {choice[1:] for choice in choices if choice.startswith("@")} == set(CONDITIONS)


def test_no_row_hides_behind_one_that_always_matches() -> None:
    assert [n for n, p in programs().items() if not all(row.terms for row in p.rows[:-1])] == []


@SEEDED
@given(st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)))
def test_no_text_makes_it_raise(workspace_paths: WorkspacePaths, text: str) -> None:
    classify(text, workspace_paths)


@SEEDED
@given(st.sampled_from(COMMANDS), st.sampled_from(["\n", "\n\n", "; ", " && ", " | "]))
def test_a_deletion_is_seen_after_any_command(
    workspace_paths: WorkspacePaths, case: tuple[str, Risk], joint: str
) -> None:
    text, risk = case
    if "#" in text or "<<" in text or "unclosed" in text:  # these swallow the rest of their line
        joint = "\n"
    assert classify(f"{text}{joint}rm -rf x", workspace_paths).risk >= max(risk, Risk.DESTRUCTIVE)


@SEEDED
@given(
    st.sampled_from(COMMANDS),
    st.sampled_from(["(\n%s\n)", "{\n%s\n}", "if true; then\n%s\nfi", 'echo "$(\n%s\n)"']),
    st.sampled_from(["bash -c %s", "eval %s", "sudo timeout 5 sh -c %s", "echo %s | sh"]),
)
def test_wrapping_never_lowers_a_class(
    workspace_paths: WorkspacePaths, case: tuple[str, Risk], block: str, wrapper: str
) -> None:
    text, risk = case
    quoted = "'" + text.replace("'", "'\\''") + "'"
    assert classify(block % text, workspace_paths).risk >= risk
    assert classify(wrapper % quoted, workspace_paths).risk >= risk
