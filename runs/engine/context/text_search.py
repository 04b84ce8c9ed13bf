"""Ranking texts against a query, by BM25.

The index is built for each search, from only the given texts. It therefore ranks the same on every
database, cannot go stale, and cannot leak another user's texts.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import closing

_MOST_WORDS = 200
_SHORTEST_PREFIX = 3
_FILLER = frozenset(
    {"a", "an", "and", "are", "as", "at", "be", "by", "do", "for", "from", "how", "i", "in", "is"}
    | {"it", "of", "on", "or", "the", "this", "to", "we", "what", "with"}
)
# Scripts in which spaces do not mark where each word ends.
_UNSPACED = re.compile(
    "["
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
    "\u3040-\u30ff\uac00-\ud7af"  # kana and Hangul
    "\u3400-\u9fff\U00020000-\U0003134f"  # Chinese characters
    "]+"
)


def best_matches(texts: Sequence[str], query: str, limit: int) -> list[int]:
    """Return the positions of the texts that match, best first.

    Texts that have a word of the query, in any English form, come first. They are followed by
    texts with a word that only begins like one, as "Wednesday" begins like "Wed".
    """
    words = _words_of(query)
    if not words or not texts:
        return []
    indexed = [_UNSPACED.sub(_characters_and_pairs, _normal(text)) for text in texts]
    found = _search(indexed, "porter unicode61", [f'"{word}"' for word in words], limit)
    prefixes = [f'"{word}"*' for word in words if len(word) >= _SHORTEST_PREFIX]
    if prefixes and len(found) < limit:
        found += _search(indexed, "unicode61", prefixes, limit)
    return list(dict.fromkeys(found))[:limit]


def _words_of(query: str) -> list[str]:
    words = list(dict.fromkeys(re.findall(r"\w+", _UNSPACED.sub(_pairs, _normal(query)))))
    telling = [word for word in words if word not in _FILLER]
    return (telling or words)[:_MOST_WORDS]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _pairs(unspaced: re.Match[str]) -> str:
    """Where the words are not marked, each pair of neighbouring characters counts as one."""
    text = unspaced[0]
    pairs = [text[start : start + 2] for start in range(len(text) - 1)]
    return f" {' '.join(pairs or [text])} "


def _characters_and_pairs(unspaced: re.Match[str]) -> str:
    """A text also gets its single characters, so that a query of one character finds it."""
    return f"{_pairs(unspaced)}{' '.join(unspaced[0])} "


def _search(texts: Sequence[str], tokenizer: str, terms: list[str], limit: int) -> list[int]:
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f"CREATE VIRTUAL TABLE t USING fts5(text, tokenize='{tokenizer}')")
        index.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(texts))
        found = index.execute(
            "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank, rowid LIMIT ?",
            (" OR ".join(terms), limit),
        )
        return [position for (position,) in found]
