import codecs
import os

import pytest

from tests.support.bench import Bench
from tools.sandbox.probe import SWITCHED_OFF

WESTERN = "café = 'crème'\nvalue = old\nnaïve = 1\n"


@pytest.fixture
def bench(folder, tmp_path):
    return Bench(folder, tmp_path / "helix", SWITCHED_OFF)


@pytest.mark.parametrize(
    ("mark", "encoding", "text"),
    [
        (b"", "utf-8", WESTERN),
        (b"", "utf-8", WESTERN.replace("\n", "\r\n")),
        (b"", "utf-8", "a\r\nvalue = old\nb\r\nno end"),
        (codecs.BOM_UTF8, "utf-8", WESTERN),
        (codecs.BOM_UTF16_LE, "utf-16-le", WESTERN.replace("\n", "\r\n")),
        (codecs.BOM_UTF16_BE, "utf-16-be", WESTERN),
        (b"", "utf-16-le", WESTERN),
        (b"", "cp1252", "price = '5 €'\n" + WESTERN),
        (b"", "cp1251", "# Привет, это настройки нашего магазина\nvalue = old\n"),
        (b"", "shift_jis", "# これはお店の設定ファイルです。\nvalue = old\n"),
    ],
)
def test_an_edit_leaves_every_other_byte_and_the_mode(bench, mark, encoding, text):
    path = bench.write("f.txt", mark + text.encode(encoding))
    path.chmod(0o750)
    assert bench.call("read_file", path="f.txt").output == text.replace("\r\n", "\n")
    tried = bench.call("edit_file", path="f.txt", old="= old", new="= new").apply()
    assert path.read_bytes() == mark + text.replace("= old", "= new").encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o750
    assert (tried.preview.files[0].added, tried.preview.files[0].removed) == (1, 1)


def test_lf_in_old_matches_crlf_and_new_lines_get_it(bench):
    path = bench.write("f", b"a\r\nb\r\nc\r\n")
    bench.call("edit_file", path="f", old="a\nb", new="a\nx\nb").apply()
    assert path.read_bytes() == b"a\r\nx\r\nb\r\nc\r\n"


def test_a_stray_byte_in_utf8_survives(bench):
    path = bench.write("f", "é é é old ".encode() + b"\xff")
    bench.call("edit_file", path="f", old="é old", new="è").apply()
    assert path.read_bytes() == "é é è ".encode() + b"\xff"


def test_rewriting_a_file_keeps_how_it_is_stored(bench):
    path = bench.write("f", codecs.BOM_UTF16_LE + "a\r\n".encode("utf-16-le"))
    bench.call("write_file", path="f", content="é\nb\n").apply()
    assert path.read_bytes() == codecs.BOM_UTF16_LE + "é\r\nb\r\n".encode("utf-16-le")


@pytest.mark.parametrize(
    ("tool", "args", "said"),
    [
        ("edit_file", {"path": "f", "old": "value  = olt", "new": ""}, "line 2:\nvalue = old"),
        ("edit_file", {"path": "f", "old": " = ", "new": ""}, "3 times in f, at lines 1, 2, 3"),
        ("edit_file", {"path": "f", "old": "old", "new": "→"}, "cp1252, which cannot hold '→'"),
        ("edit_file", {"path": "image", "old": "a", "new": "b"}, "binary file of 6 bytes"),
        ("read_file", {"path": "imag"}, "does not exist. Did you mean 'image'?"),
        ("read_file", {"path": "."}, "is a folder"),
        ("read_file", {"path": "pipe"}, "not a regular file"),
        ("read_file", {"path": "f", "offset": 9}, "only 3 lines"),
        ("write_file", {"path": "f/x", "content": ""}, "f is a file"),
        ("write_file", {"path": "x" * 300, "content": ""}, "too long"),
        ("write_file", {"path": "x"}, "content: is required"),
        ("search", {"pattern": "("}, "not a valid regular expression"),
        ("search", {"pattern": "(x|xx)+$", "path": "long"}, "takes too long"),
    ],
)
def test_a_failure_says_what_is_wrong(bench, tool, args, said):
    bench.write("f", WESTERN.encode("cp1252"))
    bench.write("image", b"\x89PNG\0\0")
    bench.write("long", "x" * 200 + "!")
    os.mkfifo(bench.root / "pipe")
    tried = bench.call(tool, **args)
    assert (tried.ok, said in tried.output, tried.files) == (False, True, {}), tried.output


def test_a_part_of_a_file_says_how_to_go_on(bench):
    bench.write("f", "a\nb\nc\nd\n")
    output = bench.call("read_file", path="f", offset=2, limit=2).output
    assert output == "b\nc\n[Lines 2-3 of 4. Go on with offset=4.]"


def test_listing_and_search_stay_out_of_ignored_folders_unless_sent_there(bench):
    for name in ("src/a.py", "node_modules/x/i.js", "out/b.txt"):
        bench.write(name, "one\nneedle\n")
    bench.write(".gitignore", "out/\n")
    listed = bench.call("list_files").output.split()
    assert listed == [".gitignore", "node_modules/", "out/", "src/", "src/a.py"]
    assert bench.call("search", pattern="^ne+dle$").output == "src/a.py:2:needle"
    assert bench.call("search", pattern="needle", path="out").output == "out/b.txt:2:needle"


def test_an_edit_that_would_change_other_bytes_is_refused(bench):
    # Windows' Shift JIS has two codes for "≒", and Python writes only the other one.
    data = "# これはお店の設定ファイルです。".encode("cp932") + b"\x87\x90\nvalue = old\n"
    bench.write("f", data)
    assert "value = old" in bench.call("read_file", path="f").output
    tried = bench.call("edit_file", path="f", old="old", new="new")
    assert not tried.ok
    assert "would change bytes outside the edit" in tried.output
