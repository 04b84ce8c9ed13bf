import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.errors import Invalid
from runs.planners.runbook import reader, templates
from tests.support.api import runbook, sh
from tools.classifier.bash.quoting import interpolate
from tools.registry import find_tool

TASK = "tasks:\n  - id: a\n    tool: shell\n    args: {command: ls}\n"
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def refusal(text, inputs=None):
    with pytest.raises(Invalid) as raised:
        reader.check_with_inputs(text, inputs or {})
    return raised.value.message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "a runbook is a mapping"),
        ("tasks: [", "not valid YAML"),
        ("name: x\n", "tasks: is required"),
        ("tasks: []", "line 1: tasks: List should have at least 1 item"),
        ("tasks:\n\t- id: a", "line 2: this is not valid YAML: it is indented with a tab"),
        (
            TASK + "    retrys: 1\n",
            "line 5: tasks[0].retrys: is not known. Did you mean 'retries'?",
        ),
        (TASK + "    id: b\n", "line 5: the key 'id' is already given on line 2"),
        (TASK + "    retries: -1\n", "line 5: tasks[0].retries"),
        (TASK + "    goal: Also this\n", "either `tool` or `goal`"),
        (
            TASK + "    needs: [b]\n",
            "line 5: tasks[0].needs: Task 'a' needs 'b', which is not a task",
        ),
        (TASK + "    needs: a\n", "cycle of needs: a needs a"),
        (TASK + TASK[7:], "line 5: tasks[1].id: 'a' is a duplicate id"),
        (
            TASK.replace("shell", "shel"),
            "line 3: tasks[0].tool: There is no tool named 'shel'. Did you mean 'shell'?",
        ),
        (
            TASK.replace("command", "comand"),
            "line 4: tasks[0].args.comand: is not known. Did you mean 'command'?",
        ),
        (TASK.replace("ls}", "ls, timeout: 4000}"), "tasks[0].args.timeout"),
        (TASK + "---\n" + TASK, "a second document"),
        ("tasks: !!python/object:os.system x", "tag"),
        ("tasks: &loop [*loop]", "no anchor"),
        ('tasks: "\\0"', "NUL"),
        ("tasks: " + "[" * 100_000, "nested more than 20"),
        (LAUGHS, "100,000 nodes"),
        (runbook(*[sh("ls")] * 2001), "more than 2,000 tasks"),
        (runbook(sh("echo ${{ inputs.v }}")), "there is no input 'v'"),
        (runbook(sh("echo ${{ env.HOME }}")), "is neither"),
        (runbook(sh("echo ${{ tasks.t2.output }}"), sh("ls")), "no task 't2' has run by then"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_runbook_names_the_place_and_the_cause(db, text, said):
    assert said in refusal(text)


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("cat <<EOF\nV\nEOF", "heredoc"),
        ("cat <<'EOF'\nV\nEOF", "heredoc"),
        ("V --help", "program's name"),
        ('ls && "V"', "program's name"),
        ("timeout 5 env A=1 V", "program's name"),
        ("bash -c 'echo V'", "script for `bash`"),
        ("eval echo V", "`eval`"),
        ("echo $((V + 1))", "arithmetic"),
        ("[[ V -eq 1 ]]", "arithmetic"),
        ("echo `echo V`", "backticks"),
        ("echo ${x:-V}", "expansion"),
        ("echo # V", "comment"),
        ("echo \\V", "backslash"),
        ("echo 'V", "not valid bash"),
    ],
)
def test_a_value_is_refused_where_it_could_become_code(command, place):
    text = runbook(sh(command.replace("V", "${{ inputs.v }}")), inputs={"v": {}})
    assert place in refusal(text, {"v": "x"})


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("ab1 \n\t'\"\\$`{},;&|<>*?~#!=()é", max_size=12))
def test_any_value_comes_out_of_bash_as_it_went_in(value):
    texts = ["printf '[%s]' ", " x", "y '(", ")' \"<", '>" "$(printf %s. ', ')"']
    printed = subprocess.run(["bash", "-c", interpolate(texts, [value] * 5)], capture_output=True)
    assert printed.stdout.decode() == f"[{value}][x{value}y][({value})][<{value}>][{value}.]"


@pytest.mark.parametrize("typed", ["no", "1.10", "08", "true", "42", "1e3", "2024-01-02", "12:30"])
def test_a_plain_value_stays_the_text_that_was_typed(typed):
    text = f"tasks:\n- id: 1\n  tool: write_file\n  args:\n    path: a\n    content: {typed}\n"
    (step,) = reader.read(text).tasks
    assert templates.render_args(find_tool(step.tool), step.args, None)["content"] == typed


def test_inputs_are_typed_and_complete():
    declared = {"n": {"type": "integer"}, "dry": {"type": "boolean", "default": False}, "s": {}}
    text = runbook(sh("ls"), inputs=declared)
    assert reader.check_with_inputs(text, {"n": "3", "s": 7})[1] == {"n": 3, "dry": False, "s": "7"}
    assert refusal(text, {"s": ""}) == "inputs: The input n is required."
    assert "n must be of type integer" in refusal(text, {"n": "many", "s": ""})
    assert "Did you mean 'dry'?" in refusal(text, {"n": 1, "s": "", "dyr": True})


def test_a_doubled_dollar_gives_the_braces_themselves():
    assert templates.render_text("$${{ github.sha }}", None) == "${{ github.sha }}"


def test_an_input_that_is_used_until_it_would_fill_the_memory_is_refused():
    step = "{id: step%d, goal: '${{ inputs.text }}'}"
    runbook = f"inputs: {{text: {{}}}}\ntasks: [{', '.join(step % n for n in range(100))}]"
    with pytest.raises(Invalid, match="over 8,000,000 characters"):
        reader.check_with_inputs(runbook, {"text": "a" * 90_000})


def test_a_runbook_that_takes_too_long_to_check_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "_SECONDS_FOR_CHECKS", 0)
    with pytest.raises(Invalid, match="too long to check"):
        reader.check_with_inputs(TASK, {})
