"""Runbooks, helix.env and scenarios, as people's editors save them."""

import io
import os

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from helixsite import environment, keys
from helixsite.cli.run import _text
from helixsite.evaluation import scenario
from runs.errors import Invalid
from runs.planners.runbook import reader, templates
from runs.shapes import yaml_reader
from tests.support.sql import classify_sql
from tools.core.risk import Risk

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "tabs": lambda text: text.replace(": ", ":\t").replace("=", "\t=\t").encode(),
}
RUNBOOK = """name: Café
tasks:
  - id: 08
    tool: write_file
    args:
      content: |
        déjà
        vu
      path: 1.10
    check: no
"""
saved = pytest.mark.parametrize("save", WAYS.values(), ids=WAYS)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HELIX_HOME": str(tmp_path)})
    monkeypatch.setattr(environment, "_places", {})
    return lambda data: (
        (tmp_path / "helix.env").write_bytes(data),
        environment.load_file(tmp_path),
    )


@saved
def test_a_runbook_is_read_however_it_was_saved(save):
    found = reader.read(_text(io.BytesIO(save(RUNBOOK))))
    (step,) = found.tasks
    assert (found.name, step.id, step.check) == ("Café", "08", "no")
    assert step.args == {"content": "déjà\nvu\n", "path": "1.10"}


@saved
def test_settings_are_read_however_they_were_saved(load, save):
    load(save("# Réglages\nHELIX_OIDC_NAME=Société\nHELIX_LEASE_SECONDS=08\nHELIX_MODEL=a:1.10\n"))
    assert (environment.text("HELIX_OIDC_NAME"), environment.text("HELIX_MODEL")) == (
        "Société",
        "a:1.10",
    )
    assert environment.number("HELIX_LEASE_SECONDS", 10) == 8


@saved
def test_a_scenario_is_read_however_it_was_saved(tmp_path, save):
    (tmp_path / "scenario.yaml").write_bytes(save("goal: Réparer la 1.10\ncheck: true\n"))
    (found,) = scenario.find(tmp_path)
    assert (found.goal, found.check) == ("Réparer la 1.10", "true")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("HELIX_MODLE=a:b", "Did you mean 'HELIX_MODEL'"),
        ("helix_url=http://a", "Did you mean 'HELIX_URL'"),
        ("HELX_SANDBOX=off", "Did you mean 'HELIX_SANDBOX'"),
        ("OTHER_KEY=again", "already set on line 1"),
        ("HELIX_MODEL: a:b", "expected NAME=value"),
        ("HELIX_SANDBOX=no", "must be auto or off"),
        ("HELIX_HOME=/elsewhere", "Set it in the environment"),
        ("PATH=/opt/node/bin", "Set it in the environment"),
        ("ANTROPIC_API_KEY=a", "Did you mean 'ANTHROPIC_API_KEY'"),
        ("\ufeffOPENAI_API_KEY=a", "is not a name"),
        ("HELIX_WORKERS=3", "is not a setting. See"),
        ("HELIX_MODEL_API_KEY=${KEY}", "not expanded"),
        ("HELIX_MODEL=\u201ca:b\u201d", "curly quotes"),
        ("HELIX_DATABASE_URL=postgres://u:p[a@localhost/d", "percent-encode"),
        ("HELIX_URL=https://a.example:80x", "Check its port"),
        ("HELIX_URL=https://a.example/helix", "cannot have a path"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(load, line, said):
    def read():
        load(f"OTHER_KEY=fine\n\n{line}\n".encode())
        environment.one_of("HELIX_SANDBOX", "auto", "off")
        environment.site("HELIX_URL")
        keys.own_secrets()

    with pytest.raises(environment.BadSetting, match=f"line 3: .*{said}"):
        read()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("goal: a\nchek: b\n", "line 2: chek: .*Did you mean 'check'"),
        ("goal: a\ngoal: b\n", "line 2: .*already given on line 1"),
        ("goal: a\ncheck: b\nbudget:\n\tturns: 1\n", "line 4: .*tab"),
        ("goal: a\ncheck: b\nbudget:\n  turn: 1\n", "line 4: .*Did you mean 'turns'"),
        ("", "goal: is required"),
        ("goal: a\ncheck: ''\n", "line 2: check: is empty"),
    ],
)
def test_a_wrong_scenario_is_named_with_its_line(tmp_path, text, said):
    (tmp_path / "scenario.yaml").write_text(text)
    with pytest.raises(Invalid, match=said):
        scenario.find(tmp_path)


def test_a_slip_in_the_environment_is_pointed_out(load):
    os.environ.update(HELIX_DATABSE_URL="a", HELIX_SERVICE_HOST="b", HELIX_MODEL="a:b")
    assert environment.misspelt() == [
        "HELIX_DATABSE_URL is not a setting. Did you mean 'HELIX_DATABASE_URL'?"
    ]


@pytest.mark.parametrize("name", ["créée", "Ação", "Ações", "Configuração e validação", "Größe"])
def test_adjacent_accents_in_windows_1252_are_read_correctly(name):
    assert (
        reader.read(_text(io.BytesIO(RUNBOOK.replace("Café", name).encode("cp1252")))).name == name
    )


TASK = "tasks:\n  - id: a\n    tool: list_files\n    "


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("check: ! grep -q TODO a", "begins with ! in quotes"),
        ("title: &more things", "no alias uses &more"),
        ("check: grep -q fix #12 log", "a comment begins"),
        ("check:", "is empty"),
        ("\xa0 title: a: b", "no-break space"),
        ("check: [ -f VERSION ]", "in quotes"),
        ("title: Step 1: test", "a colon in quotes"),
        ('title: "Open\n\n\n', "never closed"),
        ('title: "\\0"', "NUL"),
        ("title: caf\udce9", "as UTF-8"),
        (
            "promotion: {outcome: {after: 1, check: a}}",
            "Did you mean 'after_seconds'|Choose from: after",
        ),
    ],
)
def test_what_yaml_would_misread_is_refused_at_its_line(line, said):
    with pytest.raises(Invalid, match=f"line 4: .*({said})"):
        reader.read(TASK + line)


def test_a_capitalised_keyword_is_refused_only_where_it_is_unclear():
    request = "tasks: [{id: a, tool: http_request, args: {url: 'http://a', method: POST, %s}}]"
    with pytest.raises(Invalid, match="False is unclear here"):
        reader.read(request % "body: {force: False}")
    assert reader.read(request % "body: {force: 'False', all: false}, headers: {X-All: True}")


def test_numbers_with_zeros_count_where_numbers_are_wanted(tmp_path):
    inputs = """inputs:
  a: {type: number, choices: [1.10, 1.20], default: 1.10}
  b: {type: integer, choices: [08, 09], default: 08}
  c: {type: boolean, choices: [yes, no], default: no}
"""
    found, values = reader.check_with_inputs(f"{inputs}{TASK}retries: 08", {})
    assert (values, found.tasks[0].retries) == ({"a": 1.1, "b": 8, "c": False}, 8)
    (tmp_path / "scenario.yaml").write_text("{goal: a, check: b, budget: {cost_usd: 0.50}}")
    assert scenario.find(tmp_path)[0].budget == {"cost_usd": 0.5}


VALUES = st.recursive(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"))
    | st.booleans()
    | st.integers(-(10**9), 10**9),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text("abé 1", min_size=1), inner, max_size=3)
    ),
    max_leaves=8,
)


@SEEDED
@given(VALUES)
def test_what_yaml_writes_is_read_back(value):
    assert yaml_reader.read(yaml.safe_dump(value)).value == value


@pytest.mark.django_db
@SEEDED
@given(
    st.integers(0, len(RUNBOOK)),
    st.integers(0, 6),
    st.text(":-[]{}&*!|>'\"#%\t\n $é\0", max_size=3),
)
def test_a_damaged_runbook_is_read_or_refused_with_a_line(at, cut, put):
    try:
        assert reader.read(RUNBOOK[:at] + put + RUNBOOK[at + cut :]).tasks
    except Invalid as error:
        said = str(error)
    else:
        return
    assert said.startswith("runbook: Correct line ")


@SEEDED
@given(st.text(), st.sampled_from(["", "${{ inputs.v }}", "$${{"]))
def test_a_value_is_never_read_as_a_template(text, planted):
    assert (
        templates.render_text("<${{ inputs.v }}>", lambda _: text + planted) == f"<{text}{planted}>"
    )


SQL = [
    "SELECT",
    "DELETE",
    "FROM",
    "t",
    "WHERE",
    "(",
    ")",
    "'",
    ";",
    "--",
    "/*",
    "$$",
    "1",
    "WITH",
    "AS",
    ",",
    "\n",
]
DIALECTS = st.sampled_from(["sqlite", "postgres"])


@SEEDED
@given(st.text() | st.lists(st.sampled_from(SQL), max_size=15).map(" ".join), DIALECTS)
def test_no_sql_makes_its_classifier_raise_or_hides_a_drop_before_it(text, dialect):
    classify_sql(text, dialect)
    assert classify_sql(f"DROP TABLE t; {text}", dialect).risk >= Risk.DESTRUCTIVE


@SEEDED
@given(st.text(st.characters(codec="utf-8", exclude_characters="'\0")), DIALECTS)
def test_a_string_in_sql_is_only_data(text, dialect):
    assert classify_sql(f"SELECT '{text}; DROP TABLE t'", dialect).risk is Risk.SAFE
