import pytest

from tests.support.clones import Cloned, Remote
from tests.support.drafts import LINES


@pytest.fixture
def remote(tmp_path):
    files = {"a.txt": LINES, "src/b.txt": "b\n", ".gitignore": ".env\nnode_modules/\n"}
    return Remote(tmp_path / "remotes/shop", files)


@pytest.fixture
def clone(api, remote):
    return Cloned.of(api, remote.url)
