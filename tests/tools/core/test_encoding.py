import zlib

import pytest

from tools.core.encoding import TextFile, decode

ODD_TEXTS = ["", "€", "½", "✓ ok\n", "ÄÖÜäöüß", "a\u200bb", "\x1b[31m!", "# coding: cp1251\né"]


@pytest.mark.parametrize("text", ODD_TEXTS)
def test_valid_utf8_is_read_as_utf8_however_short_or_odd(text):
    assert decode(text.encode()) == TextFile(text, "utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "€", "name: Café\r\n"])
def test_a_byte_order_mark_and_its_byte_order_are_kept(encoding, text):
    mark = "\ufeff".encode(encoding)
    assert decode(mark + text.encode(encoding)) == TextFile(text, encoding, mark)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_english_in_utf16_without_a_mark_is_text(encoding):
    assert decode("TOKEN=abc123\r\n".encode(encoding)) == TextFile("TOKEN=abc123\r\n", encoding)


@pytest.mark.parametrize("symbol", "©£°€")
def test_a_lone_western_symbol_is_read_as_windows_1252(symbol):
    text = f"# Prices {symbol} 2020\nvalue = 1\n"
    assert decode(text.encode("cp1252")) == TextFile(text, "cp1252")


@pytest.mark.parametrize("data", [bytes(100), b"\x89PNG\0\0", zlib.compress(b"a short text")])
def test_a_binary_file_is_not_text(data):
    assert decode(data) is None


@pytest.mark.parametrize("data", [b"\0\xff", b"\0\xffword", b"\x8bN\0\x7f\x91e\xd2k"])
def test_a_few_binary_bytes_are_not_taken_for_utf16(data):
    assert decode(data) is None
