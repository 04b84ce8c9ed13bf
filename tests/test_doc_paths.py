"""The pages for contributors name many files, and must follow them when they move."""

import re

import pytest

from tests.support.paths import ROOT

# A word in backticks with a slash in it, or one that ends like a file's name.
PATH = re.compile(r"`(\w[\w.-]*/[\w./-]*|[\w-]+\.(?:py|md|toml|txt))`")
NOT_OURS = {"app.py"}  # the workspace's file in the architecture's example


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_every_path_that_the_page_names_exists(page):
    paths = set(PATH.findall((ROOT / page).read_text())) - NOT_OURS
    assert paths
    assert sorted(path for path in paths if not (ROOT / path).exists()) == []
