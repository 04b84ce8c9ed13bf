#!/usr/bin/env bash
set -euo pipefail

mkdir wordfreq tests
printf '[project]\nname = "wordfreq"\nversion = "0.1.0"\n' > pyproject.toml
printf '# wordfreq\n\n    python3 -m wordfreq FILE [--top N]\n' > README.md
cat > wordfreq/__init__.py <<'PY'
import re
from collections import Counter


def rank(text):
    counts = Counter(word.lower() for word in re.findall("[A-Za-z]+", text))
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
PY
cat > wordfreq/__main__.py <<'PY'
import argparse
from pathlib import Path

from wordfreq import rank

parser = argparse.ArgumentParser(prog="wordfreq")
parser.add_argument("file", type=Path)
parser.add_argument("--top", type=int, default=10)
args = parser.parse_args()
try:
    text = args.file.read_text()
except OSError as error:
    parser.error(str(error))
for word, count in rank(text)[: args.top]:
    print(word, count)
PY
cat > tests/test_rank.py <<'PY'
import unittest

from wordfreq import rank


class RankTest(unittest.TestCase):
    def test_order(self):
        self.assertEqual(rank("c B a C"), [("c", 2), ("a", 1), ("b", 1)])
PY
