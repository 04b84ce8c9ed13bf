"""Texts and patterns on which a careless match takes hours get the right answer."""

import json

import pytest

from runs.engine.state.stuck import mark_of
from runs.planners.model.text_calls import whole_call
from runs.policy.rules import glob
from tools.classifier.bash.quoting import interpolate
from tools.core.errors import Refused
from tools.core.validation import InvalidArguments, require_storable
from tools.external import mcp
from tools.secrets.redaction import Redactor
from tools.workspace.ignored import ignored_folders

MANY_WILDCARDS = "*a" * 12 + "b"


def test_a_rule_with_many_wildcards_is_matched():
    assert not glob(MANY_WILDCARDS).match_file("a" * 200)
    assert glob(MANY_WILDCARDS).match_file("a" * 200 + "b")


def test_a_costly_ignore_pattern_is_left_out_and_the_others_hold(bench):
    bench.write(".gitignore", f"{MANY_WILDCARDS}\n**/*.gen*/\n!kept.gen/\n")
    ignored = ignored_folders(bench.root)
    assert not ignored("a" * 200)
    assert ignored("src/api.gen")
    assert not ignored("kept.gen")


def test_a_schema_that_takes_too_long_refuses_only_that_call():
    parse = mcp.parser_for({"properties": {"name": {"pattern": "^(a+)+$"}}})
    with pytest.raises(InvalidArguments, match="too long to check"):
        parse({"name": "a" * 60 + "!"})
    assert parse({"name": "aaa"}) == {"name": "aaa"}


def test_deeply_nested_arguments_are_refused():
    with pytest.raises(InvalidArguments, match="nested"):
        require_storable({"value": json.loads("[" * 600 + "]" * 600)})


def test_a_fence_with_a_long_gap_is_no_call():
    assert whole_call("```json" + " " * 100_000 + "x", ["shell"]) is None


def test_ids_are_passed_over_after_a_long_name():
    name = "id-" * 13_000
    assert mark_of("ls", f"{name} pid 12") == mark_of("ls", f"{name} pid 34")


def test_each_of_very_many_values_is_redacted():
    values = {f"value-{number}-é\udc80": "KEY" for number in range(30_000)}
    assert Redactor(values).redact(" ".join(values)).split() == ["[redacted:KEY]"] * 30_000


def test_the_pieces_of_a_long_value_are_dropped_from_a_fragment():
    value = "".join(map(str, range(100_000)))
    fragment = f"{value[-5000:]} between {value[:5000]}"
    assert Redactor({value: "KEY"}).redact_fragment(fragment) == " between "


def test_very_many_values_are_placed_in_a_command():
    command = interpolate(["echo ", *[" "] * 5000, ""], ["a b"] * 5001)
    assert command == "echo " + " ".join(["'a b'"] * 5001)


def test_a_value_is_placed_before_a_long_list_of_commands():
    rest = " && ls" * 1000
    assert interpolate(["echo ", rest], ["a b"]) == f"echo 'a b'{rest}"


@pytest.mark.parametrize(
    "texts",
    [["echo $(" * 1000 + "echo ", ")" * 1000], ["echo ", "|ls" * 40_000 + "|"]],
    ids=["nested", "pipeline"],
)
def test_no_value_is_placed_in_a_command_that_is_too_complex(texts):
    with pytest.raises(Refused, match="too complex"):
        interpolate(texts, ["a"])


def test_a_long_passage_is_found_among_repeated_lines(bench):
    file = bench.write("rows.txt", "a\r\n" * 300_000 + "b\r\nc\r\n")
    bench.call("edit_file", path="rows.txt", old="a\n" * 50_000 + "b", new="d").apply()
    assert file.read_bytes() == b"a\r\n" * 250_000 + b"d\r\nc\r\n"


def test_a_search_that_would_fill_the_memory_is_refused(bench):
    assert "too many times" in bench.call("search", pattern="((a{1000}){1000}){1000}").output


def test_a_search_with_a_counted_repeat_finds_its_lines(bench):
    bench.write("years.txt", "2026\n26\n")
    assert bench.call("search", pattern=r"\d{4}").output == "years.txt:1:2026"


def test_a_malformed_search_with_a_brace_says_what_is_wrong(bench):
    assert "not a valid regular expression" in bench.call("search", pattern="(a{2}").output
